package bench

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"gsd/reaper"
	"gsd/spec"
)

// Pool shares one connection to each bench among the cells of a run, and
// sweeps each bench that it reaches.
type Pool struct {
	ctx    context.Context // the life of the connections
	cancel context.CancelFunc
	policy reaper.Policy
	swept  func(*Bench, []reaper.Reaped, error)

	mu      sync.Mutex
	benches map[string]func() (*Bench, error)
	sweeps  sync.WaitGroup
}

// NewPool returns an empty pool. It calls swept with what each sweep did.
func NewPool(ctx context.Context, policy reaper.Policy, swept func(*Bench, []reaper.Reaped, error)) *Pool {
	p := &Pool{policy: policy, swept: swept, benches: map[string]func() (*Bench, error){}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// Get returns the connection to a bench. A failure to make it stands for the rest of the run.
func (p *Pool) Get(config spec.Bench) (*Bench, error) { return p.Begin(config)() }

// patience is how long the other benches are waited for once one has answered.
const patience = 3 * time.Second

// GetAny connects to benches side by side. It returns those that answer, and why the others did not.
func (p *Pool) GetAny(configs []spec.Bench) (benches []*Bench, failures []error) {
	type answer struct {
		index int
		bench *Bench
		err   error
	}
	answers := make(chan answer, len(configs))
	for i, config := range configs {
		go func() {
			b, err := p.Get(config)
			answers <- answer{i, b, err}
		}()
	}
	got := make([]answer, len(configs))
	var enough <-chan time.Time
collect:
	for range configs {
		select {
		case a := <-answers:
			if got[a.index] = a; a.err == nil && enough == nil {
				enough = time.After(patience)
			}
		case <-enough:
			break collect
		}
	}
	for i, a := range got {
		if a.bench != nil {
			benches = append(benches, a.bench)
		} else {
			failures = append(failures, cmp.Or(a.err, fmt.Errorf("bench %s is slow to answer", configs[i].Name)))
		}
	}
	return benches, failures
}

// Begin starts to connect to a bench, and returns a function that waits for the connection.
func (p *Pool) Begin(config spec.Bench) func() (*Bench, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.benches[config.Name] == nil {
		connect := sync.OnceValues(func() (*Bench, error) { return Connect(p.ctx, config) })
		p.benches[config.Name] = connect
		p.sweeps.Go(func() {
			if b, err := connect(); err == nil {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), 10*time.Second)
				defer cancel()
				reaped, err := reaper.Sweep(ctx, b.Docker, b.Now(), p.policy)
				p.swept(b, reaped, err)
			}
		})
	}
	return p.benches[config.Name]
}

// Close lets the sweeps finish and closes the connections.
func (p *Pool) Close() {
	p.cancel()
	p.sweeps.Wait()
	for _, connect := range p.benches {
		if b, err := connect(); err == nil {
			b.Close()
		}
	}
}
