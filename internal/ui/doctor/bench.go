package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gsd/images"
	"gsd/internal/plan"
	"gsd/internal/plan/project"
	"gsd/internal/runtime/bench"
	"gsd/internal/runtime/docker"
	"gsd/spec"
)

const (
	tolerableSkew = time.Minute
	lowMemory     = 3 << 30
	lowDisk       = 5 << 30
)

func (c *findings) bench(ctx context.Context, b *bench.Bench, config spec.Config, folder string) {
	info := b.Info
	c.ok("engine", "%s, API %s, %d CPUs, %s, capacity %d",
		info.ServerVersion, b.Docker.ClientVersion(), info.NCPU, spec.Size(info.MemTotal), b.Capacity)
	if b.OS == spec.MacOS {
		c.ok("os", "Linux containers on a Mac (%s); they do not test Darwin", info.Architecture)
	} else {
		c.ok("os", "%s containers on %s (%s)", info.OSType, info.OperatingSystem, info.Architecture)
	}

	skew := b.ClockOffset.Round(time.Second)
	if skew.Abs() > tolerableSkew {
		c.warn("clock", fmt.Sprintf("%s from this machine's; deadlines are kept, but TLS may fail", skew),
			"set the clock that is wrong, or restart Docker Desktop's VM")
	} else {
		c.ok("clock", "agrees with this machine's")
	}

	if info.MemTotal < lowMemory {
		c.warn("memory", fmt.Sprintf("%s, which a large install or compiler may exceed", spec.Size(info.MemTotal)),
			"give the engine's VM 4 GiB or more, as with `colima start --memory 4`")
	}

	var missing []string
	canCap := map[string]bool{
		"memory": info.MemoryLimit, "swap": info.SwapLimit, "processes": info.PidsLimit, "CPUs": info.CPUCfsQuota,
	}
	for name, kept := range canCap {
		if !kept {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	switch {
	case info.OSType == spec.Windows:
		c.ok("caps", "memory and CPUs")
	case len(missing) > 0:
		c.warn("caps", "the engine cannot cap "+strings.Join(missing, ", "),
			"use cgroup v2 and, for a rootless engine, have systemd delegate the cpu, memory and pids controllers")
	default:
		c.ok("caps", "memory, swap, processes and CPUs (cgroup v%s)", info.CgroupVersion)
	}
	c.images(ctx, b, config, folder)
}

// images checks the images that the project needs, and looks at the disk from a container of one.
func (c *findings) images(ctx context.Context, b *bench.Bench, config spec.Config, folder string) {
	open := project.Opener(ctx, folder)
	recipes, _ := plan.Recipes(open, config, b.Bench, plan.ImageChoice{}) // a fault in the project has its own check
	store := &images.Store{Bench: b, Log: io.Discard}
	current := ""
	for _, recipe := range recipes {
		switch image, flaw, err := store.Check(ctx, recipe); {
		case err != nil:
			c.fault("image", err)
		case flaw != "":
			c.warn("image", image.Ref+": "+flaw, "the next run builds or pulls it; `gsd images build` does so now")
		default:
			current = image.ID
			c.ok("image", "%s is current", image.Ref)
		}
	}
	if current == "" {
		c.warn("disk", "not measured, because the bench has no Tester Image yet", "run `gsd images build`")
		return
	}
	switch free, err := docker.FreeDisk(ctx, b, current); {
	case err != nil:
		c.fault("container", spec.WithHint(err, "check that `docker run` works on the bench, and that its disk is not full"))
	case free < lowDisk:
		c.warn("disk", fmt.Sprintf("only %s is free", spec.Size(free)), "`gsd prune --all` removes gsd's caches")
	case b.IsDockerDesktop():
		c.ok("disk", "%s free in Docker Desktop's VM; the disk that holds the VM may have less", spec.Size(free))
	default:
		c.ok("disk", "%s free", spec.Size(free))
	}
}
