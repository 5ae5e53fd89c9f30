package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"gsd/internal/lang/shell"
)

// step is a command of the line that runs tests, or that prepares a database for them.
type step struct {
	start, end int
	name       string
	isTest     bool
	obstacle   string
	forms      [][]string
	anchored   bool

	alone []edit // the edits that give it a gsd run of its own
	// canJoin says that the step can share a container with others. It then keeps its text, except for the edits in
	// paths.
	canJoin bool
	paths   []edit
	shared  []string // the flags of that run
}

// settle decides what becomes of each test, and returns the edits. In `alembic upgrade head && pytest`, the tests must
// meet the database that was migrated. So both commands go into one container, or both stay native.
func (r *router) settle(line string) (edits []edit) {
	for i, s := range r.steps {
		switch {
		case !slices.ContainsFunc(r.steps[i:], func(s step) bool { return s.isTest }):
			return edits
		case !s.isTest:
			return append(edits, r.settleTogether(line, r.steps[i:])...)
		case s.obstacle != "":
			r.Native = append(r.Native, NativeTest{s.name, s.obstacle})
		default:
			r.accept(s)
			edits = append(edits, s.alone...)
		}
	}
	return edits
}

func (r *router) accept(s step) {
	r.Routed = append(r.Routed, s.forms...)
	r.Anchored = r.Anchored || s.anchored
}

// settleTogether settles steps of which the first prepares a database for a later one.
func (r *router) settleTogether(line string, steps []step) []edit {
	first, last := steps[0], steps[len(steps)-1]
	var paths []edit
	for _, s := range steps {
		paths = append(paths, s.paths...)
	}
	if len(r.Native) > 0 || !canJoin(line, steps) {
		for _, s := range steps {
			if s.isTest {
				why := "it needs the database that " + first.name + " prepares on this machine"
				r.Native = append(r.Native, NativeTest{s.name, cmp.Or(s.obstacle, why)})
			}
		}
		return nil
	}
	for _, s := range steps {
		r.accept(s)
	}
	r.Joined = true
	script, _ := applyEdits(line, paths, first.start, last.end) // with no substitution, no edits overlap
	words := slices.Concat([]string{"command gsd run"}, last.shared, []string{"-- sh -c", shell.Quote(script)})
	return []edit{{first.start, last.end, strings.Join(words, " ")}}
}

// canJoin reports whether the steps are one chain of &&, which means the same when it is run as a single command.
func canJoin(line string, steps []step) bool {
	before := strings.TrimSpace(line[:steps[0].start])
	if strings.HasSuffix(before, "|") || strings.HasSuffix(before, "!") {
		return false
	}
	for i, s := range steps {
		if !s.canJoin {
			return false
		}
		if i > 0 && strings.Trim(line[steps[i-1].end:s.start], " \t\n\\") != "&&" {
			return false
		}
	}
	return true
}
