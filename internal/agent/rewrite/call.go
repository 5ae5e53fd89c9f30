package rewrite

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// workstationOnly are the variables that say where the workstation keeps its
// tools and caches. The container has its own.
const workstationOnly = "PATH HOME TMPDIR XDG_CACHE_HOME GOROOT GOPATH GOCACHE GOMODCACHE GOTMPDIR " +
	"CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME VIRTUAL_ENV UV_CACHE_DIR NVM_DIR npm_config_cache GSD_DISABLE"

// snapshotVariables ask a snapshot library to rewrite its files.
const snapshotVariables = "UPDATE_SNAPSHOTS UPDATE_SNAPSHOT UPDATE_SNAPS UPDATE_GOLDEN UPDATE_EXPECT SNAPSHOT_UPDATE INSTA_UPDATE"

// call routes one simple command, if it is a test run.
func (r *router) call(call *syntax.CallExpr, sh *shell, io streams) {
	if len(call.Args) == 0 {
		for _, a := range call.Assigns {
			sh.set(a.Name.Value, sh.value(a))
		}
		return
	}
	words := make([]word, len(call.Args))
	for i, arg := range call.Args {
		words[i] = sh.read(arg)
	}
	sh.builtin(words)
	c, ok := sh.unwrap(call, words)
	if !ok {
		return
	}

	argv := texts(words[c.first:])
	if among(words[c.first].name(), "sh bash zsh dash") && len(argv) == 3 && among(argv[1], "-c -lc -ec") {
		r.script(c, call, sh, io)
		return
	}
	t, ok := recognize(argv)
	if !ok || parseOptions(argv[t.args:]).has(t.runner.noRun+" --help -h --version") {
		return
	}
	r.Tests = true
	if c.disabled() || io.fed || sh.opaque {
		return
	}

	h := handoff{command: c, test: t, here: folderAt(sh.dir)}
	if !h.plan(io) {
		return
	}
	r.edits = append(r.edits, h.edits...)
	for _, w := range slices.Concat(c.folded, words[c.first:c.first+t.start]) {
		blanks := len(sh.line[w.end:]) - len(strings.TrimLeft(sh.line[w.end:], " \t"))
		r.edits = append(r.edits, edit{w.start, w.end + blanks, ""})
	}
	r.Anchored = r.Anchored || h.anchored && !sh.pinned
	r.record(c, call, sh, t.starts)
}

// script routes the tests in the script of sh -c.
func (r *router) script(c *command, call *syntax.CallExpr, sh *shell, io streams) {
	body := c.words[c.first+2]
	if !body.static() || body.usesPWD {
		return
	}
	child := sh.fork()
	for _, v := range c.env {
		child.set(v.name, v.value)
		child.export(v.name)
	}
	inner := route(body.text, child, io)
	r.Tests = r.Tests || inner.Tests
	if len(inner.Routed) > 0 {
		r.edits = append(r.edits, edit{body.start, body.end, quote(inner.Line)})
		r.Routed = append(r.Routed, inner.Routed...)
		r.Anchored = r.Anchored || inner.Anchored
		r.record(c, call, sh, []int{0})
	}
}

// record adds a command's forms to Routed. starts counts from c.first.
func (r *router) record(c *command, call *syntax.CallExpr, sh *shell, starts []int) {
	var assigns, written []string
	for _, a := range call.Assigns {
		assigns = append(assigns, sourceOf(sh.line, a))
	}
	for _, arg := range call.Args {
		written = append(written, sourceOf(sh.line, arg))
	}
	for _, words := range [][]string{spelled(c.words), written} {
		r.Routed = append(r.Routed, slices.Concat(assigns, words))
		for _, i := range c.starts {
			r.Routed = append(r.Routed, words[i:])
		}
		for _, i := range starts {
			form := words[c.first+i:]
			r.Routed = append(r.Routed, form, slices.Concat([]string{path.Base(form[0])}, form[1:]))
		}
	}
}

// handoff works out the gsd run that does the job of one test command.
type handoff struct {
	*command
	test     *test
	here     folder // where the shell stands
	there    folder // where the runner does
	anchored bool
	flags    []string
	edits    []edit
}

// plan fills h.edits, or reports that the command needs the workstation.
func (h *handoff) plan(io streams) bool {
	h.there = h.runnerFolder()
	argv, ok := h.portArguments()
	if !ok || !h.passEnv() {
		return false
	}
	if h.timeout != "" {
		h.flags = append(h.flags, "--timeout", h.timeout)
	}
	run, opts := h.test.runner, parseOptions(argv[h.test.args:])
	if io.consumed || opts.has(run.prints) || len(h.test.reports) > 0 {
		h.flags = append(h.flags, "--raw")
	}
	if opts.has(run.noTests) {
		h.flags = append(h.flags, "--allow-no-tests")
	}
	if !h.bringBack(opts) {
		return false
	}
	at := h.words[h.first+h.test.start].start
	prefix := slices.Concat([]string{"gsd", "run"}, h.flags, []string{"-- "})
	h.edits = append(h.edits, edit{at, at, strings.Join(prefix, " ")})
	return true
}

func (h *handoff) runnerFolder() folder {
	t, there := h.test, h.here
	if there.dir == "" || t.anywhere {
		return folder{}
	}
	if t.chdir > 0 {
		dir := t.argv[t.chdir]
		if strings.HasPrefix(dir, "-") {
			_, dir, _ = strings.Cut(dir, "=")
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(there.dir, dir)
		}
		there.dir = filepath.Clean(dir)
	}
	if t.script != "" {
		there.dir = nearest(there.dir, "package.json")
	}
	if _, ok := h.here.relative(there.dir); !ok || strings.Contains(there.dir, hole) || !strings.HasPrefix(there.dir, there.root) {
		return folder{}
	}
	return there
}

// portArguments edits the words that name the workstation's paths, and
// returns the argv that the container will see.
func (h *handoff) portArguments() ([]string, bool) {
	t, argv := h.test, slices.Clone(h.test.argv)
	for i := t.start; i < len(argv); i++ {
		w, from := h.words[h.first+i], h.there
		if i <= t.chdir || i == t.start {
			from = h.here
		}
		if name, ok := from.onPath(w); ok && slices.Contains(t.starts, i) {
			argv[i] = name
			h.edits = append(h.edits, edit{w.start, w.end, quote(name)})
			continue
		}
		if name, _, _ := strings.Cut(w.text, "="); i >= t.args && (among(name, patternOptions) || among(argv[i-1], patternOptions)) {
			continue
		}
		text, ok := from.port(w.text)
		if !ok || w.usesPWD && from != h.here {
			return nil, false
		}
		h.anchored = h.anchored || text != w.text
		if argv[i] = text; text != w.text || w.usesPWD {
			h.edits = append(h.edits, edit{w.start, w.end, w.source(text)})
		}
	}
	return argv, true
}

// onPath returns the name that the container has on PATH for a program that
// the workstation keeps elsewhere: in a virtualenv or outside the project.
func (f folder) onPath(program word) (string, bool) {
	name, dir := program.name(), path.Dir(program.text)
	_, inProject := f.relative(program.text)
	switch {
	case isPython(name) && !among(name, "python python3"):
		return "python3", true
	case dir == ".":
		return "", false
	case isPython(name) || among(name, "pytest py.test coverage"):
		return name, path.Base(dir) == "bin" && path.Dir(dir) != "."
	}
	outside := filepath.IsAbs(program.text) && !inProject || strings.HasPrefix(program.text, hole)
	return name, outside && !strings.Contains(program.text, "vendor/") && path.Ext(name) == ""
}

func (h *handoff) passEnv() bool {
	for _, v := range h.env {
		if v.name == "PATH" && addsProjectTools(v.value.text, h.here) {
			return false
		}
		if among(v.name, workstationOnly) {
			continue
		}
		text, ok := h.there.port(v.value.text)
		moved := text != v.value.text
		h.anchored = h.anchored || moved
		switch {
		case !ok:
			return false
		case v.inherited && !moved && !v.value.usesPWD:
			h.flags = append(h.flags, "--env", v.name)
		default:
			h.flags = append(h.flags, "--env", v.value.field(v.name+"="+text))
		}
	}
	return true
}

// addsProjectTools reports whether a PATH names a folder of the project that
// the container's PATH lacks.
func addsProjectTools(list string, here folder) bool {
	return slices.ContainsFunc(strings.Split(list, ":"), func(dir string) bool {
		_, inProject := here.relative(dir)
		local := inProject || dir != "" && !filepath.IsAbs(dir) && !strings.HasPrefix(dir, hole)
		return local && !strings.HasSuffix(dir, "node_modules/.bin") && !strings.HasSuffix(dir, "venv/bin")
	})
}

// bringBack adds the flags that return the files the command is asked to
// write. It fails if one may lie outside the project.
func (h *handoff) bringBack(opts options) bool {
	t := h.test
	script := strings.ToLower(t.script)
	files := slices.Concat(opts.files(t.runner.writes), t.reports)
	if opts.has(t.runner.covers) || strings.Contains(script, ":cov") {
		files = append(files, strings.Fields(t.runner.report)...)
	}
	for _, file := range files {
		if strings.Contains(file, hole) || filepath.IsAbs(file) {
			return false
		}
		glob := escapeGlob(path.Clean(file))
		if h.there.dir != "" {
			rel, ok := h.here.relative(filepath.Join(h.there.dir, file))
			if !ok {
				return false
			}
			glob = escapeGlob(path.Clean(rel))
		} else if t.anywhere || t.chdir > 0 {
			glob = "**/" + glob
		}
		h.flags = append(h.flags, "--collect", quote(glob))
	}
	if len(files) > 0 || opts.has(t.runner.updates) || strings.Contains(script, "update") ||
		slices.ContainsFunc(h.env, func(v variable) bool { return among(v.name, snapshotVariables) }) {
		h.flags = append(h.flags, "--write-back")
	}
	return true
}
