// Package doctor checks what a run relies on, and says how to fix each fault.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"gsd/internal/agent"
	"gsd/internal/plan"
	"gsd/internal/plan/project"
	"gsd/internal/run/upkeep"
	"gsd/internal/runtime/docker"
	"gsd/internal/runtime/kube"
	"gsd/internal/runtime/pool"
	"gsd/internal/sys/home"
	"gsd/internal/sys/userconfig"
	"gsd/spec"
)

// Status is how a check went.
type Status string

// The statuses. A Fault makes runs fail; a Warning makes them worse.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fault   Status = "fault"
)

// Check is one finding.
type Check struct {
	Subject string `json:"subject"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"mend,omitempty"`
}

// findings gathers the checks of one subject.
type findings struct {
	subject string
	checks  []Check
}

func (c *findings) ok(name, format string, args ...any) {
	c.checks = append(c.checks, Check{c.subject, name, OK, fmt.Sprintf(format, args...), ""})
}

func (c *findings) warn(name, detail, fix string) {
	c.checks = append(c.checks, Check{c.subject, name, Warning, detail, fix})
}

func (c *findings) fault(name string, err error) {
	fix := cmp.Or(spec.HintOf(err), "fix what the message names")
	c.checks = append(c.checks, Check{c.subject, name, Fault, err.Error(), fix})
}

// Examine checks this machine, the project that folder is in, and every bench.
func Examine(ctx context.Context, configFile, folder string) []Check {
	machine := &findings{subject: "this machine"}
	config, err := userconfig.Load(configFile)
	if err != nil {
		machine.fault("config", err)
	} else {
		machine.config(cmp.Or(configFile, home.ConfigFile()), config)
	}
	machine.tools()
	project := &findings{subject: "this project"}
	project.project(ctx, folder)

	subjects := []*findings{machine, project}
	cacheDir, _ := home.Cache() // without one, the images of a cluster are looked up afresh
	benches := pool.New(ctx, pool.Options{CacheDir: cacheDir, Policy: upkeep.SweepPolicy()})
	defer benches.Close()
	var examining sync.WaitGroup
	for _, wanted := range config.Benches {
		c := &findings{subject: fmt.Sprintf("bench %s (%s)", wanted.Name, wanted.Host)}
		subjects = append(subjects, c)
		examining.Go(func() {
			connection, err := benches.Get(wanted)
			switch connection := connection.(type) {
			case *docker.Runtime:
				c.bench(ctx, connection.Bench, config, folder)
			case *kube.Cluster:
				c.cluster(ctx, connection, config, folder)
			default:
				c.fault("engine", err)
			}
		})
	}
	examining.Wait()

	var checks []Check
	for _, c := range subjects {
		checks = append(checks, c.checks...)
	}
	return checks
}

func (c *findings) config(name string, config spec.Config) {
	if _, err := os.Stat(name); err != nil {
		c.ok("config", "none at %s, so the defaults apply", name)
	} else {
		c.ok("config", "%s", name)
	}
	for _, target := range config.TargetsFor(spec.Spec{Check: true}) {
		if _, err := config.BenchesFor(spec.Spec{}, target); err != nil {
			c.fault("targets", err)
		}
	}
}

func (c *findings) tools() {
	if git, err := exec.LookPath("git"); err != nil {
		c.warn("git", "not installed, so tests get no repository and nothing can be merged", "install git")
	} else {
		c.ok("git", "%s", git)
	}
	switch state, err := home.State(); {
	case err != nil:
		c.fault("store", spec.WithHint(err, "point XDG_STATE_HOME at a folder that can be written"))
	case state != home.UsualState():
		c.warn("store", "runs are kept in the temporary folder "+state, "let gsd write "+home.UsualState())
	default:
		c.ok("store", "%s", state)
	}
}

func (c *findings) project(ctx context.Context, folder string) {
	p, err := project.Open(ctx, folder)
	if err != nil {
		c.fault("files", err)
		return
	}
	c.ok("files", "%d in %s", len(p.Tree.Paths()), p.Tree.Root)
	found, err := plan.Describe(p.Input(spec.Spec{}, spec.Config{}))
	if err != nil {
		c.warn("tests", err.Error(), spec.HintOf(err))
	}
	for _, s := range found.Suites {
		c.ok("tests", "`%s` (%s)", strings.Join(s.Command, " "), s.Reason)
	}

	user, _ := os.UserHomeDir() // without one there are no hooks of the user's
	hooks := agent.Inspect(p.Tree.Root, user)
	if len(hooks) == 0 {
		c.ok("hooks", "none; `gsd install-agent-hooks` routes a coding agent's tests to gsd")
	}
	for _, status := range hooks {
		who := status.Agent
		if status.Global {
			who += ", in every project"
		}
		if len(status.Faults) == 0 {
			c.ok("hooks", "%s", who)
		}
		for _, fault := range status.Faults {
			c.warn("hooks", strings.TrimPrefix(who+": "+fault.Problem, ": "), fault.Fix)
		}
	}
}
