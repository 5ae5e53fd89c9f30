package dockerapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// memoryInterval is how often the containers' memory is added up.
const memoryInterval = 2 * time.Second

// watchMemory keeps the tests and their containers together within the run's cap, by killing
// the largest container. The engine keeps each within the cap, but has no cap for a group.
func (s *Server) watchMemory() {
	for ticks := time.Tick(memoryInterval); ; {
		select {
		case <-ticks:
		case <-s.ctx.Done():
			return
		}
		all := s.containers.all()
		if len(all) == 0 {
			continue
		}
		used := make([]spec.Size, len(all))
		var measuring sync.WaitGroup
		for i, c := range all {
			measuring.Go(func() { used[i] = s.memoryOf(c.id) })
		}
		total := s.memoryOf(s.Claim.ServiceOf)
		measuring.Wait()
		for _, size := range used {
			total += size
		}
		if most := slices.Max(used); total > s.Limits.Memory && most > 0 {
			largest := all[slices.Index(used, most)].thing
			_, _ = s.news.tell(wire.DockerNews{Refusal: fmt.Sprintf(
				"the tests and their containers together used more than the run's %s of memory, "+
					"so the container of %s was killed; --memory raises the cap", s.Limits.Memory, largest.image)})
			_ = s.Bench.Docker.ContainerKill(s.ctx, largest.id, "KILL") // it may have exited
		}
	}
}

// memoryOf returns the memory of a container that the kernel cannot take back, or 0 if it is not running.
func (s *Server) memoryOf(id string) spec.Size {
	answer, err := s.Bench.Docker.ContainerStatsOneShot(s.ctx, id)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	var stats container.StatsResponse
	_ = json.NewDecoder(answer.Body).Decode(&stats)
	counters := stats.MemoryStats.Stats
	return spec.Size(counters["active_anon"] + counters["inactive_anon"] + counters["unevictable"])
}
