package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/workflow/expr"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// recipe is what one variant of a job does, up to the last of its tests.
type recipe struct {
	variant
	toolchain string            // of the tests, or ""
	versions  map[string]string // as written, by toolchain
	packages  []string
	compose   spec.Settings // Compose and Services, from `docker compose up`
	// before holds the steps before the tests, and tests those from the first test to the last.
	before, tests []block
	// obstacle, if set, says why gsd cannot follow the install or the tests.
	obstacle spec.Omission
	leftOut  []spec.Omission
	origins  map[string]string

	carried []string // the exports that earlier steps leave to later ones
}

// block is the statements of one step that gsd runs.
type block struct {
	flatStep
	carried    []string
	statements []statement
	// whole says that these are all of the step's statements, so that its script can stay as it is written.
	whole bool
}

func (b block) has(wanted role) bool {
	return slices.ContainsFunc(b.statements, func(s statement) bool { return s.role == wanted })
}

// forgivesTests reports whether a block has tests, and ignores the failure of them all, as `pytest || true` does.
func (b block) forgivesTests() bool {
	counts := func(s statement) bool { return s.role == runsTests && !strings.HasSuffix(s.text, "|| true") }
	return b.has(runsTests) && !slices.ContainsFunc(b.statements, counts)
}

// readRecipe returns the recipe of a variant, or nil if it starts no test runner that gsd knows.
// If it then runs a task such as test:cypress, the omission names that step.
func (s *scripts) readRecipe(v variant) (*recipe, spec.Omission) {
	var blocks []block
	for _, step := range v.steps {
		name, _ := actionName(step.action)
		step.script = cmp.Or(step.script, actionScript(name, step.with))
		b := block{flatStep: step, statements: s.statements(step), whole: true}
		b.mayFail = b.mayFail || b.forgivesTests()
		blocks = append(blocks, b)
	}
	testsAndCounts := func(b block) bool { return b.has(runsTests) && !b.mayFail }
	if !slices.ContainsFunc(blocks, testsAndCounts) {
		return nil, unknownTests(blocks)
	}
	for i := range blocks {
		blocks[i].countTasksAsTests()
	}
	first := slices.IndexFunc(blocks, testsAndCounts)
	for !testsAndCounts(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	blocks = slices.Concat(blocks[:first], splitAtTests(blocks[first]), blocks[first+1:])

	v.env = maps.Clone(v.env)
	r := &recipe{variant: v, versions: map[string]string{}, origins: map[string]string{}}
	r.useContainer()
	if version := v.env["UV_PYTHON"]; strings.HasPrefix(version, "3.") {
		r.setVersion("python", version, v.place)
	}
	for i, b := range blocks {
		if b.script == "" {
			r.useAction(s.files, b.flatStep, blocks[i:])
		} else if b, ok := r.useScript(b); ok && i <= first {
			r.before = append(r.before, b)
		} else if ok {
			r.tests = append(r.tests, b)
		}
	}
	r.toolchain = r.findToolchain()
	return r, spec.Omission{}
}

// unknownTests names the first step that runs a task which is named for tests, if there is one.
func unknownTests(blocks []block) spec.Omission {
	for _, b := range blocks {
		if b.has(runsTestTask) && !b.mayFail {
			return spec.Omission{What: b.place, Why: "this step may run tests, but starts no runner that gsd knows"}
		}
	}
	return spec.Omission{}
}

// countTasksAsTests makes each task that is named for tests a test step. A failure of it then fails the run.
func (b *block) countTasksAsTests() {
	b.statements = slices.Clone(b.statements) // other combinations of the matrix share them
	for i, s := range b.statements {
		if s.role == runsTestTask {
			b.statements[i].role = runsTests
		}
	}
}

// splitAtTests splits a step in two: what prepares its tests, and the rest. Both have its cd and its exports.
func splitAtTests(b block) []block {
	at := slices.IndexFunc(b.statements, func(s statement) bool { return s.role == runsTests })
	before, rest := b, b
	before.statements, before.whole = b.statements[:at], false
	isWork := func(s statement) bool { return s.role != setsState }
	if strings.Contains(b.script, "trap ") { // which must stay in one shell with the tests
		before.statements = nil
	} else if slices.ContainsFunc(before.statements, isWork) {
		state := slices.DeleteFunc(slices.Clone(before.statements), isWork)
		rest.statements, rest.whole = slices.Concat(state, b.statements[at:]), false
	}
	return []block{before, rest}
}

func (r *recipe) useContainer() {
	if match := officialImage().FindStringSubmatch(r.container); match != nil {
		r.setVersion(strings.TrimSuffix(match[1], "lang"), match[2], r.place)
	} else if r.container != "" {
		r.obstruct(r.place, "it runs as root in an image of its own")
	}
}

func (r *recipe) setVersion(toolchain, version, place string) {
	if _, set := r.versions[toolchain]; version != "" || !set {
		r.versions[toolchain], r.origins["toolchains."+toolchain] = version, place
	}
}

func (r *recipe) obstruct(place, why string) {
	r.obstacle = cmp.Or(r.obstacle, spec.Omission{What: place, Why: why})
}

func (r *recipe) leaveOut(place, why string) {
	r.leftOut = append(r.leftOut, spec.Omission{What: place, Why: "gsd leaves this step out: " + why})
}

// useAction takes the facts that an action gives. Gsd runs no action.
func (r *recipe) useAction(files toolchain.Source, step flatStep, later []block) {
	name, _ := actionName(step.action)
	if action, ok := setupActions[name]; ok {
		r.setVersion(action.toolchain, versionOf(files, step, action), step.place)
		return
	}
	switch {
	case name == "" || needlessActions().MatchString(name):
	case name == "actions/download-artifact":
		r.obstruct(step.place, "it needs another job's artifact")
	case slices.ContainsFunc(later, func(b block) bool { return b.callsToolOf(step) }):
		r.obstruct(step.place, "its steps need a tool that the action "+name+" installs")
	default:
		r.leaveOut(step.place, "it is the action "+name)
	}
}

// callsToolOf reports whether a block calls a program that an action names, and that no Tester Image has.
func (b block) callsToolOf(action flatStep) bool {
	named := strings.FieldsFunc(strings.ToLower(action.action+" "+action.with["tool"]+" "+action.with["crate"]),
		func(r rune) bool { return strings.ContainsRune("/@-, \n", r) })
	for _, s := range b.statements {
		for _, call := range s.calls {
			program := call.Words[0]
			if program == "cargo" && len(call.Words) > 1 && call.Words[1] != "test" {
				program = call.Words[1]
			}
			if s.role != needless && slices.Contains(named, program) && !catalog.ImageHas(program) {
				return true
			}
		}
	}
	return false
}

// useScript takes the facts of a step's statements. It returns those that are to run, if there are any.
func (r *recipe) useScript(b block) (kept block, ok bool) {
	kept = b
	kept.carried, kept.statements = slices.Clone(r.carried), nil
	obstacle := ""
	if !has("bash sh", strings.Fields(b.shell + " bash")[0]) {
		obstacle = "its shell is " + b.shell
	}
	for _, s := range b.statements {
		obstacle = cmp.Or(obstacle, s.obstacle)
		if s.obstacle == "" && r.takeFacts(s, b.place) {
			kept.whole = false
			continue
		}
		kept.statements = append(kept.statements, s)
		kept.whole = kept.whole && !s.isChanged
		ok = ok || s.role != setsState
	}
	switch {
	case !ok:
	case b.mayFail && b.has(runsTests):
		r.leaveOut(b.place, "its tests may fail")
	case obstacle != "" && (b.has(runsTests) || b.has(installsPackages)):
		r.obstruct(b.place, obstacle)
		return kept, true
	case obstacle != "":
		r.leaveOut(b.place, obstacle)
	default:
		return kept, true
	}
	return kept, false
}

// takeFacts notes what a statement says of the environment, and reports whether that was all of its work.
func (r *recipe) takeFacts(s statement, place string) bool {
	switch s.role {
	case needless:
		r.takeVersion(operands(s.words), place)
	case addsPackages:
		for _, name := range operands(s.words[slices.Index(s.words, "install")+1:]) {
			// The name is Ubuntu's, and Debian may lack it.
			if name, _, _ = strings.Cut(name, "="); spec.IsPackageName(name) && name != expr.Placeholder {
				r.addPackages(place, name+"?")
			}
		}
	case addsServices:
		r.useCompose(s, place)
	case setsForLater:
		r.carry(s)
	default:
		for _, words := range s.commands {
			r.addPackages(place, runnerPackages[words[0]]...)
		}
		for _, call := range s.calls {
			r.addPackages(place, runnerPackages[call.Words[0]]...)
			if version := pythonOf(call.Words); version != "" {
				r.setVersion("python", version, place)
			}
		}
		return false
	}
	return true
}

// takeVersion notes the version that a command of a version manager asks for.
func (r *recipe) takeVersion(words []string, place string) {
	switch {
	case len(words) < 3:
	case begins(words, "uv python install, uv python pin") && len(words) > 3:
		r.setVersion("python", words[3], place)
	case begins(words, "nvm install, nvm use"):
		r.setVersion("node", words[2], place)
	case begins(words, "rustup default, rustup override set, rustup update, rustup toolchain install"):
		r.setVersion("rust", words[len(words)-1], place)
	}
}

// pythonOf returns the version that a command such as `uv sync --python 3.12` asks for, or "".
func pythonOf(words []string) string {
	if words[0] != "uv" {
		return ""
	}
	match := uvPython().FindStringSubmatch(strings.Join(words, " "))
	if match == nil {
		return ""
	}
	return match[1]
}

var uvPython = lazy.Regexp(` (?:--python|-p)[ =](?:python)?(3\.\d+)`)

func (r *recipe) addPackages(place string, names ...string) {
	for _, name := range names {
		if !slices.Contains(r.packages, name) {
			r.packages, r.origins["packages"] = append(r.packages, name), cmp.Or(r.origins["packages"], place)
		}
	}
}

// useCompose takes the file and the services that `docker compose up` names. Any others start when they are used.
func (r *recipe) useCompose(s statement, place string) {
	up := slices.Index(s.words, "up")
	if i := slices.IndexFunc(s.words[:up], func(word string) bool { return has("-f --file", word) }); i >= 0 {
		r.compose.Compose, r.origins["compose"] = joinFolder(s.dir, s.words[i+1]), place
	}
	if r.compose.Services == nil {
		r.compose.Services = map[string]spec.ServiceConfig{}
	}
	for i := up + 1; i < len(s.words); i++ {
		isValue := has("--wait-timeout --timeout -t --pull --scale --exit-code-from", s.words[i-1])
		if name := s.words[i]; !isValue && name[0] != '-' && spec.IsHostName(name) {
			r.compose.Services[name], r.origins["services"] = spec.ServiceConfig{}, place
		}
	}
}

// carry gives the later steps the variable, or the folder on PATH, that a statement such as `echo A=b` sends them.
func (r *recipe) carry(s statement) {
	word := strings.TrimSpace(strings.TrimPrefix(sendsToLaterSteps().ReplaceAllString(s.text, ""), "echo"))
	name, value, _ := strings.Cut(s.words[1], "=")
	switch {
	case strings.Contains(s.text, "GITHUB_PATH"):
		r.carried = append(r.carried, "export PATH="+word+`:"$PATH"`)
	case strings.ContainsAny(word, "$`\\") || strings.Count(word, `"`)+strings.Count(word, "'") > 2:
		r.carried = append(r.carried, "export "+word)
	default:
		r.env[name] = value
	}
}
