package rewrite

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"

	"mvdan.cc/sh/v3/syntax"
)

// call records a simple command as a step, if it runs tests or prepares their database.
func (r *router) call(call *syntax.CallExpr, sh *shellState, io streams) {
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

	argv := unquoted(words[c.first:])
	if isOneOf(words[c.first].name(), "sh bash zsh dash") && len(argv) == 3 && isOneOf(argv[1], "-c -lc -ec") {
		r.script(c, call, sh, io)
		return
	}
	found := sh.inspect(sh.dir, argv)
	if !found.RunsTests && !found.PreparesDatabase {
		return
	}
	inv, _ := catalog.Recognize(argv)
	h := handoff{command: c, inv: inv, here: sh.folder(), serves: found.Serves}
	s := step{
		start: int(call.Pos().Offset()), end: int(call.End().Offset()), name: nameOf(inv), isTest: found.RunsTests,
		obstacle: cmp.Or(c.obstacle, sh.obstacle, found.Obstacle), forms: c.forms(call, sh.line, inv.Starts),
	}
	switch {
	case c.disabled():
		s.obstacle = "GSD_DISABLE=1 is set"
	case io.hasInput && s.obstacle == "":
		s.obstacle = "it reads its standard input"
	case s.obstacle == "":
		s.obstacle = h.translate()
	}
	if s.obstacle == "" {
		s.alone, s.paths, s.shared = h.editsAlone(sh.line, io), h.edits, h.sharedFlags(io)
		s.canJoin = !h.moved && !strings.ContainsAny(sourceOf(sh.line, call), "$`~")
		s.anchored = h.anchored && !sh.pinned
	}
	r.steps = append(r.steps, s)
}

// nameOf returns a command's words up to the runner's first option. It leaves out values, which may be secret.
func nameOf(inv *catalog.Invocation) string {
	end := max(inv.Args, 1)
	for end < len(inv.Argv) && !strings.HasPrefix(inv.Argv[end], "-") {
		end++
	}
	isSetting := func(word string) bool { return strings.Contains(word, "=") || strings.Contains(word, "://") }
	return strings.Join(slices.DeleteFunc(slices.Clone(inv.Argv[:end]), isSetting), " ")
}

// script routes the tests in the script of sh -c.
func (r *router) script(c *command, call *syntax.CallExpr, sh *shellState, io streams) {
	body := c.words[c.first+2]
	child := sh.fork()
	child.obstacle = cmp.Or(c.obstacle, sh.obstacle)
	if !body.static() || body.usesPWD {
		child.obstacle = "it is in a script that the shell computes"
	}
	for _, v := range c.env {
		child.set(v.name, v.value)
		child.export(v.name)
	}
	inner := route(unquoted([]word{body})[0], child, io)
	r.Native = append(r.Native, inner.Native...)
	r.Joined = r.Joined || inner.Joined
	if len(inner.Routed) > 0 {
		r.steps = append(r.steps, step{
			name: c.words[c.first].name() + " -c", isTest: true, anchored: inner.Anchored,
			alone: []edit{{body.start, body.end, shell.Quote(inner.Line)}},
			forms: slices.Concat(inner.Routed, c.forms(call, sh.line, []int{0})),
		})
	}
}

// forms returns the spellings of a command that a permission rule could match. For `CI=1 env npx jest`, those include
// the whole of it, `npx jest` and `jest`. starts holds the index of each launcher, counted from c.first.
func (c *command) forms(call *syntax.CallExpr, line string, starts []int) (forms [][]string) {
	var assigns, written []string
	for _, a := range call.Assigns {
		assigns = append(assigns, sourceOf(line, a))
	}
	for _, arg := range call.Args {
		written = append(written, sourceOf(line, arg))
	}
	for _, words := range [][]string{unquoted(c.words), written} {
		forms = append(forms, slices.Concat(assigns, words))
		for _, i := range c.starts {
			forms = append(forms, words[i:])
		}
		for _, i := range starts {
			form := words[c.first+i:]
			forms = append(forms, form, slices.Concat([]string{path.Base(form[0])}, form[1:]))
		}
	}
	return forms
}
