//go:build linux || windows

package kept

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gsd/reaper/watchdog/trace"
)

// ErrUnseen means that a step may have done things that were not recorded. No later result can be trusted.
var ErrUnseen = errors.New("not all that it did could be traced")

// Recording gathers what a running step touches.
type Recording struct {
	keeper  *Keeper
	step    Step
	started time.Time

	mu      sync.Mutex
	entries map[string]*entry
	over    bool
	lost    bool
	refusal error // why the result cannot be kept
}

// entry is a path that the step has touched.
type entry struct {
	uses   trace.Use
	before state // as the step found it; outside the sources, it is read only if the step writes there
	fixed  bool  // before is complete, since the step may have changed the path
	whole  bool  // it was a folder that moved, so everything that it held has an entry
}

// Record begins the recording of a step.
func (k *Keeper) Record(step Step) *Recording {
	return &Recording{keeper: k, step: step, started: time.Now(), entries: map[string]*entry{}}
}

// Observer returns what the step's commands must run under.
func (r *Recording) Observer() trace.Observer {
	return trace.Observer{Path: r.Touch, Lost: func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lost, r.entries = true, nil
	}}
}

// Refuse keeps the result from being saved.
func (r *Recording) Refuse(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = why
}

// Touch notes a use of a path, before it takes effect.
func (r *Recording) Touch(name string, use trace.Use) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over || r.lost {
		return
	}
	if use&trace.Connect != 0 && look(name, 0).Kind == kindOther && r.entry(name).uses&trace.Write == 0 {
		r.refusal = fmt.Errorf("it connected to %s", name)
	}
	if slices.ContainsFunc(r.keeper.Unseen, func(dir string) bool { return Within(name, dir) }) {
		return
	}
	r.note(name, use)
	if use&trace.Move == 0 {
		return
	}
	// What is in a folder moves with it, by no call of its own.
	moved := []string{name}
	eachBelow(name, func(below string) {
		r.note(below, trace.Read|trace.List|trace.Write)
		moved = append(moved, below)
	})
	for _, name := range moved {
		r.entries[name].uses |= trace.List
		r.entries[name].whole = true
	}
}

func (r *Recording) note(name string, use trace.Use) {
	e := r.entry(name)
	e.uses |= use
	switch {
	case use&trace.Write != 0:
		r.fix(name)
		r.fix(path.Dir(name)) // whose names may change
	case !e.fixed:
		e.before.read(name, e.uses)
	}
}

// entry returns the entry of a path, which it makes if need be.
func (r *Recording) entry(name string) *entry {
	e := r.entries[name]
	if e != nil {
		return e
	}
	e = &entry{fixed: r.isNew(name)}
	if !e.fixed && r.keeper.Tree.IsSource(name) {
		e.before = look(name, 0)
	}
	r.entries[name] = e
	return e
}

// isNew reports whether a path that has no entry cannot have existed before the step.
func (r *Recording) isNew(name string) bool {
	if name == "/" {
		return false
	}
	folder := r.entry(path.Dir(name))
	return folder.fixed && folder.before.Kind != kindFolder || folder.whole
}

// fix reads the whole state of a path before the step changes it.
func (r *Recording) fix(name string) {
	if e := r.entry(name); !e.fixed {
		e.before, e.fixed = look(name, trace.Read|trace.List), true
	}
}

// eachBelow visits all that a folder holds. It follows no link.
func eachBelow(dir string, visit func(name string)) {
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if name != dir {
			visit(name)
		}
		return nil
	})
}

// Finish ends the recording, and keeps the result. It returns the result's file, or why there is none.
func (r *Recording) Finish() (file string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	if r.lost {
		return "", ErrUnseen
	}
	k := r.keeper
	result := k.newResult(r.step)
	result.Started = r.started.UnixNano()
	_ = k.AsUser(func() error {
		result.Outputs = r.outputs()
		return nil
	})
	result.Inputs, result.Order = r.inputs()

	private := r.privateInput(result.Inputs)
	k.register(result.Outputs, private != nil)
	if err := errors.Join(private, r.refusal); err != nil {
		return "", err
	}
	return k.save(r.step, result)
}

// outputs returns what the step has changed, in order.
func (r *Recording) outputs() (outputs []output) {
	for _, name := range slices.Collect(maps.Keys(r.entries)) {
		if r.entries[name].uses&trace.Move != 0 {
			eachBelow(name, func(below string) { r.entry(below).uses |= trace.Write })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		e := r.entries[name]
		if e.uses&trace.Write == 0 {
			continue
		}
		after := look(name, trace.Read)
		// A package manager writes most files again as the image has them, and only among the sources do times count.
		sameTime := after.Time == e.before.Time || after.Kind != kindFile || !r.keeper.Tree.IsSource(name)
		if sameTime && after.answer(trace.Read) == e.before.answer(trace.Read) {
			e.uses |= trace.Read // the step left this content as it was, so the result depends on it
		} else {
			outputs = append(outputs, output{name, after})
		}
	}
	return outputs
}

// inputs returns the answers that the step got, and the order of the times among them.
func (r *Recording) inputs() (inputs []input, order string) {
	var times timeOrder
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		e, folder := r.entries[name], r.entries[path.Dir(name)]
		switch {
		case e.uses == 0:
		case folder.fixed && folder.before.Kind != kindFolder: // the answer for the folder covers it
		case r.keeper.Tree.IsSource(name):
			inputs = append(inputs, input{name, e.uses, e.before.answer(e.uses)})
			times.add(name, e.uses, e.before)
		default:
			inputs = append(inputs, input{name, e.uses, r.keeper.installedAnswer(name, e.uses)})
		}
	}
	return inputs, times.digest()
}

// privateInput returns an error if the step was given a secret, or has read a file that may hold one.
func (r *Recording) privateInput(inputs []input) error {
	if r.step.Secret {
		return errors.New("it was given a secret")
	}
	for _, in := range inputs {
		if in.Uses&trace.Read != 0 && (r.keeper.tainted[in.Path] || slices.Contains(r.keeper.Private, in.Path)) {
			return fmt.Errorf("it read %s, which may hold a secret", r.keeper.display(in.Path))
		}
	}
	return nil
}
