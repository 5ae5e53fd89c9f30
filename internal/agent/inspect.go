package agent

import (
	"cmp"
	"slices"

	"gsd/internal/agent/settings"
	"gsd/spec"
)

// Status is the state of one agent's hooks in one scope.
type Status struct {
	// Agent is empty if the scope's manifest cannot be read.
	Agent  string  `json:"agent"`
	Global bool    `json:"global"`
	Faults []Fault `json:"faults"`
}

// Fault is something that keeps a hook from working.
type Fault struct {
	Problem string `json:"problem"`
	Fix     string `json:"mend"`
}

func faultOf(err error) *Fault {
	return &Fault{err.Error(), cmp.Or(spec.HintOf(err), "make the file readable")}
}

// Inspect lists the agents that have gsd's hooks, first in the project with
// the given root and then for the user. It changes nothing.
func Inspect(project, home string) []Status {
	var all []Status
	for _, scope := range slices.Compact([]Scope{{project, home}, {Home: home}}) {
		batch, err := scope.open()
		if err != nil {
			all = append(all, Status{Global: scope.global(), Faults: []Fault{*faultOf(err)}})
			continue
		}
		for _, a := range All() {
			if l := a.layout(scope); batch.Owns(a.Name) || l.hooked(batch) {
				all = append(all, Status{a.Name, scope.global(), a.faults(scope, batch)})
			}
		}
	}
	return all
}

func (a Agent) faults(scope Scope, batch *settings.Batch) []Fault {
	faults := []Fault{}
	add := func(f *Fault) {
		if f != nil && !slices.Contains(faults, *f) {
			faults = append(faults, *f)
		}
	}
	reinstall := "run gsd install-agent-hooks --" + a.Name
	if scope.global() {
		reinstall += " --global"
	}
	add(pathFault())
	l := a.layout(scope)
	for _, item := range l.items(false) {
		if has, err := batch.Has(item); err != nil {
			add(faultOf(err))
		} else if !has {
			add(&Fault{"gsd's entry in " + item.File() + " is missing or out of date", reinstall})
		}
	}
	if l.fault != nil {
		add(l.fault())
	}
	return faults
}
