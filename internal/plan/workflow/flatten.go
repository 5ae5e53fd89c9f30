package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/workflow/expr"
	"gsd/internal/sys/lazy"
	"gsd/reaper/watchdog/wire"
)

// Limits on what a workflow may call, which may be itself.
const (
	maxDepth = 8
	maxSteps = 50_000 // in all the combinations of all the jobs of one file
)

var errTooDeep = fmt.Errorf("it calls workflows or actions more than %d deep, or calls itself", maxDepth)

// variant is a job with one combination of its matrix. Its expressions are evaluated and its local actions inlined.
type variant struct {
	id, place string
	matrix    combination
	// mayFail says that the workflow passes even if this variant fails.
	mayFail   bool
	container string
	services  map[string]service
	env       map[string]string
	steps     []flatStep
	// skipped says why GitHub would not run the variant for a fork's change on Linux, or is "".
	skipped string
	// secondary, if set, says why the variant runs only if no other job tests its project.
	secondary string
}

// flatStep is a step that runs a script, or an action that is not the project's own.
type flatStep struct {
	place          string
	script, action string // one of these is set

	shell, dir string
	with, env  map[string]string // less the values that are unknown
	mayFail    bool
}

// flattener turns the jobs of one workflow into variants.
type flattener struct {
	files toolchain.Source
	read  map[string]*file
	steps int
}

// eventContexts returns what is known of a run for a fork's pull request, or else for a push to a branch.
func eventContexts(f *file) (expr.Contexts, bool) {
	// The tests' repository has the commit as HEAD. Its number would change every command on each commit.
	github := expr.Partial{"workspace": wire.ProjectDir, "sha": "HEAD", "token": "", "run_id": "1", "run_attempt": "1"}
	_, onPull := f.trigger("pull_request")
	push, onPush := f.trigger("push")
	switch {
	case onPull:
		pull := expr.Partial{"draft": false, "labels": []any{}, "head": expr.Partial{"repo": expr.Partial{"fork": true}}}
		github["event_name"], github["ref"] = "pull_request", "refs/pull/1/merge"
		github["event"] = expr.Partial{"pull_request": pull, "inputs": nil}
	case onPush && (push["tags"] == nil || push["branches"] != nil):
		github["event_name"], github["event"] = "push", expr.Partial{"pull_request": nil, "inputs": nil}
	default:
		return nil, false
	}
	none := map[string]any{}
	return expr.Contexts{
		"github": github, "secrets": none, "vars": none, "inputs": none, "env": none,
		"runner": expr.Partial{"os": "Linux", "arch": "X64", "temp": "/tmp", "debug": ""},
	}, true
}

// whySecondary says why a job is not the usual check of a change, or returns "".
// Such a job deploys, publishes or measures, and its tests often aim at a live site.
func whySecondary(f *file, j job) string {
	_, onPull := f.trigger("pull_request")
	push, _ := f.trigger("push")
	if !onPull && push["branches"] != nil && !strings.Contains(fmt.Sprint(push["branches"]), "*") {
		return "runs only after a merge"
	}
	if !liveTestName().MatchString(j.id + " " + j.Name) {
		return ""
	}
	given := []tree{j.Env}
	for _, s := range j.Steps {
		given = append(given, s.Env, s.With)
	}
	if credential().MatchString(fmt.Sprint(given)) {
		return "tests against a service, with a key that only GitHub has"
	}
	return ""
}

var (
	liveTestName = lazy.Regexp(`(?i)integration|e2e|end.to.end|eval|live|smoke`)
	credential   = lazy.Regexp(`secrets\[|secrets\.\w*(KEY|SECRET|PASSWORD|CREDENTIAL)`)
)

// whySkipped says why a job is no check of a fork's change, or returns "". Others are the jobs of its workflow.
func whySkipped(j job, others []job, contexts expr.Contexts) string {
	if !contexts.MayHold(j.If) {
		return "its condition is false for a change from a fork"
	}
	if runsAnyway().MatchString(j.If) {
		return ""
	}
	for _, other := range others {
		if slices.Contains(j.needs(), any(other.id)) && !contexts.MayHold(other.If) {
			return "it waits for the job " + other.id + ", which does not run for a change from a fork"
		}
	}
	return ""
}

// runsAnyway matches a condition with which a job runs even if one that it waits for has not.
var runsAnyway = lazy.Regexp(`(always|cancelled|failure)\(\)`)

// with returns the contexts with one of them replaced.
func with(contexts expr.Contexts, name string, value any) expr.Contexts {
	changed := maps.Clone(contexts)
	changed[name] = value
	return changed
}

// withEnv returns the contexts with more variables.
func withEnv(contexts expr.Contexts, more tree) expr.Contexts {
	if more.value == nil {
		return contexts
	}
	env := maps.Clone(objectOf(contexts["env"]))
	maps.Copy(env, objectOf(evaluate(more.value, contexts)))
	return with(contexts, "env", env)
}

// texts returns the known properties of an object.
func texts(object any) map[string]string {
	known := map[string]string{}
	for key, value := range objectOf(object) {
		if _, unknown := value.(expr.Unknown); !unknown {
			known[key] = expr.Text(value)
		}
	}
	return known
}

// inputsOf returns the inputs of a called workflow or action: those given, and the defaults of the others.
func inputsOf(declared map[string]any, given tree, contexts expr.Contexts) map[string]any {
	inputs := map[string]any{}
	for name, input := range declared {
		inputs[name] = evaluate(objectOf(input)["default"], contexts)
	}
	maps.Copy(inputs, objectOf(evaluate(given.value, contexts)))
	return inputs
}

// load reads the first of some files that the project has.
func (fl *flattener) load(names ...string) (f *file, err error) {
	i := slices.IndexFunc(names, fl.files.Has)
	if i < 0 {
		return nil, fmt.Errorf("%s is missing", names[0])
	}
	if fl.read[names[i]] == nil {
		if f, err = readFile(fl.files, names[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", names[i], err)
		}
		fl.read[names[i]] = f
	}
	return fl.read[names[i]], nil
}

// variants returns a variant for each combination of a job or, if it calls a workflow, of that workflow's jobs.
func (fl *flattener) variants(f *file, j job, contexts expr.Contexts, depth int) (all []variant, err error) {
	combinations, err := expandMatrix(j.Strategy.Matrix, contexts)
	if err != nil {
		return nil, err
	}
	for _, c := range combinations {
		contexts := with(contexts, "matrix", map[string]any(c))
		if c == nil {
			contexts["matrix"] = expr.Unknown{}
		}
		var some []variant
		if strings.HasPrefix(j.Uses, "./") {
			some, err = fl.called(j, contexts, depth)
		} else if j.Uses == "" && isLinux(evaluate(j.RunsOn.value, contexts)) {
			some = make([]variant, 1)
			some[0], err = fl.variant(f, j, contexts)
		}
		if err != nil {
			return nil, err
		}
		for _, v := range some {
			v.id, v.matrix = path.Join(j.id, v.id), merged(c, v.matrix)
			v.skipped = cmp.Or(whySkipped(j, f.jobs, contexts), v.skipped)
			all = append(all, v)
		}
	}
	return all, nil
}

func merged[M ~map[string]V, V any](under, over M) M {
	all := M{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// isLinux reports whether the labels of runs-on may mean Linux on an ordinary processor.
func isLinux(runsOn any) bool {
	labels := strings.ToLower(fmt.Sprint(runsOn))
	others := []string{"windows", "macos", "-arm", "arm64", "riscv", "s390", "ppc", "gpu"}
	return !slices.ContainsFunc(others, func(other string) bool { return strings.Contains(labels, other) })
}

// called returns the variants of a reusable workflow.
func (fl *flattener) called(caller job, contexts expr.Contexts, depth int) (all []variant, err error) {
	if depth == maxDepth {
		return nil, errTooDeep
	}
	f, err := fl.load(path.Clean(caller.Uses))
	if err != nil {
		return nil, err
	}
	call, _ := f.trigger("workflow_call")
	contexts = with(contexts, "inputs", inputsOf(objectOf(call["inputs"]), caller.With, contexts))
	for _, j := range f.jobs {
		some, err := fl.variants(f, j, contexts, depth+1)
		if err = cmp.Or(err, fl.count()); err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (fl *flattener) count() error {
	if fl.steps++; fl.steps > maxSteps {
		return errors.New("it has too many steps, over all of its combinations")
	}
	return nil
}

func (fl *flattener) variant(f *file, j job, contexts expr.Contexts) (v variant, err error) {
	// A service is reached at the port that it listens on, unless the job publishes another.
	services := map[string]any{}
	v.services = map[string]service{}
	for name, written := range j.Services {
		s, ports := evaluateService(written, contexts)
		if s.Image != "" && !strings.Contains(s.Image, expr.Placeholder) {
			v.services[name], services[name] = s, expr.Partial{"ports": ports}
		}
	}
	contexts = with(contexts, "job", expr.Partial{"services": services, "status": "success"})
	contexts = withEnv(withEnv(contexts, f.Env), j.Env)

	v.place, v.env = f.place(j.line), texts(contexts["env"])
	v.mayFail = evaluate(j.ContinueOnError.value, contexts) == true
	container := evaluate(j.Container.value, contexts)
	if object := objectOf(container); object != nil {
		container = object["image"]
	}
	v.container = expr.Text(container)

	usual := j.Defaults
	usual.Run.Shell = cmp.Or(usual.Run.Shell, f.Defaults.Run.Shell)
	usual.Run.Dir = cmp.Or(usual.Run.Dir, f.Defaults.Run.Dir)
	v.steps, err = fl.flatSteps(f, j.Steps, usual, contexts, 0)
	return v, err
}

// flatSteps returns the steps whose conditions may hold, with those of local actions in their callers' places.
func (fl *flattener) flatSteps(
	f *file, steps []step, usual defaults, contexts expr.Contexts, depth int,
) (flat []flatStep, err error) {
	for _, s := range steps {
		if err := fl.count(); err != nil {
			return nil, err
		}
		contexts := withEnv(contexts, s.Env)
		if !contexts.MayHold(s.If) {
			continue
		}
		inner, isComposite, err := fl.composite(s, contexts, depth)
		if err != nil {
			return nil, err
		}
		if isComposite {
			flat = append(flat, inner...)
			continue
		}
		one := flatStep{
			place: f.place(s.line), action: s.Uses,
			with: texts(evaluate(s.With.value, contexts)), env: texts(contexts["env"]),
			mayFail: evaluate(s.ContinueOnError.value, contexts) == true,
		}
		one.script, _ = contexts.Expand(s.Run)
		one.shell, _ = contexts.Expand(cmp.Or(s.Shell, usual.Run.Shell))
		dir, _ := contexts.Expand(cmp.Or(s.Dir, usual.Run.Dir))
		one.dir = joinFolder(".", dir)
		flat = append(flat, one)
	}
	return flat, nil
}

// composite returns the steps of the local composite action that a step uses, if it uses one.
func (fl *flattener) composite(s step, contexts expr.Contexts, depth int) (steps []flatStep, ok bool, err error) {
	dir := path.Clean(s.Uses)
	names := []string{path.Join(dir, "action.yml"), path.Join(dir, "action.yaml")}
	if !strings.HasPrefix(s.Uses, "./") || !slices.ContainsFunc(names, fl.files.Has) {
		return nil, false, nil
	}
	if depth == maxDepth {
		return nil, false, errTooDeep
	}
	action, err := fl.load(names...)
	if err != nil || action.Runs.Using != "composite" {
		return nil, false, err
	}
	inputs := map[string]any{}
	for name, value := range inputsOf(action.Inputs.object(), s.With, contexts) {
		if _, isBool := value.(bool); isBool {
			value = expr.Text(value) // an action's inputs are all texts
		}
		inputs[name] = value
	}
	github := merged(contexts["github"].(expr.Partial), expr.Partial{"action_path": toolchain.InContainer(dir)})
	contexts = with(with(contexts, "inputs", inputs), "github", github)
	steps, err = fl.flatSteps(action, action.Runs.Steps, defaults{}, contexts, depth+1)
	return steps, true, err
}

// joinFolder returns the folder that a path leads to from another, from the project's root.
func joinFolder(from, name string) string {
	for _, root := range []string{wire.ProjectDir, "$GITHUB_WORKSPACE", "${GITHUB_WORKSPACE}"} {
		if rest, ok := strings.CutPrefix(name, root); ok {
			return path.Join(".", rest)
		}
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(from, name)
}
