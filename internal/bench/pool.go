package bench

import (
	"context"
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
	begun   sync.Map // the names of the benches whose sweeps have begun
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

// Dial starts to connect to a bench that may be wanted, and changes nothing there.
// It returns a function that waits for the connection.
func (p *Pool) Dial(config spec.Bench) func() (*Bench, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.benches[config.Name] == nil {
		connect := sync.OnceValues(func() (*Bench, error) { return Connect(p.ctx, config) })
		p.benches[config.Name] = connect
		go connect() //nolint:errcheck // whoever wants the bench gets the error
	}
	return p.benches[config.Name]
}

// Begin is Dial for a bench that is wanted. The first call also starts to sweep it.
func (p *Pool) Begin(config spec.Bench) func() (*Bench, error) {
	connect := p.Dial(config)
	if _, again := p.begun.LoadOrStore(config.Name, true); again {
		return connect
	}
	p.sweeps.Go(func() {
		if b, err := connect(); err == nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), 10*time.Second)
			defer cancel()
			reaped, err := reaper.Sweep(ctx, b.Docker, b.Now(), p.policy)
			p.swept(b, reaped, err)
		}
	})
	return connect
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
