package node

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gsd/internal/framework/jsrunner"
	"gsd/internal/toolchain"
)

// buildSteps runs the build scripts that the user's package depends on: all of
// them if wanted is true, and with no wish those whose output the tests may need.
// With selfBuilt, the plan builds the user's package already.
func (w *workspace) buildSteps(wanted *bool, selfBuilt bool) []toolchain.Step {
	packages := w.inOrder(w.here)
	if w.here == w.root {
		packages = w.all()
	}
	packages = slices.DeleteFunc(packages, func(p *pkg) bool {
		if wanted != nil {
			return !*wanted
		}
		return !w.needsBuild(p) || runsBuild(p, p.scripts["prepare"]) || p == w.here && selfBuilt
	})
	if len(packages) > 0 && w.here == w.root && w.root.scripts["build"] != "" {
		packages = []*pkg{w.root} // which knows how to build its members
	}
	var steps []toolchain.Step
	for _, p := range packages {
		if p.scripts["build"] != "" {
			steps = append(steps, w.runScript(p, "build"))
		}
	}
	return steps
}

// needsBuild reports whether a package's tests may read build output that git ignores.
func (w *workspace) needsBuild(p *pkg) bool {
	if p.scripts["build"] == "" && w.root.scripts["build"] == "" {
		return false
	}
	if slices.ContainsFunc([]string{"dist", "build", "lib"}, func(dir string) bool { return w.LeftBehind(path.Join(p.dir, dir)) }) {
		return true
	}
	named := p.stringsIn("main", "module", "exports", "bin")
	for _, c := range findCalls(p, p.testScript()) {
		_, operands := c.runner.Split(c.args, false)
		named = append(named, texts(operands)...)
	}
	for word := range strings.FieldsSeq(p.testScript()) {
		if word = strings.Trim(word, `"'`); strings.Contains(word, "/") && !strings.Contains(word, "coverage") {
			named = append(named, word)
		}
	}
	return slices.ContainsFunc(named, func(name string) bool {
		file := path.Join(p.dir, name)
		return !strings.Contains(file, "node_modules") && !strings.HasPrefix(file, "..") && !w.Has(file) && w.Ignores(file)
	})
}

// preparation returns the line that does what p's test script does before its first runner, such as
// compiling, for a run of only some tests. Checks are left out. Any other command may yet be one,
// so only the failure of the build script fails the line.
func (w *workspace) preparation(p *pkg) string {
	lines, found := w.leadIn(p, "test", 0)
	if !found || !slices.ContainsFunc(lines, func(line string) bool { return len(commands(line)) > 0 }) {
		return ""
	}
	return strings.Join(append(lines, "true"), "; ")
}

// leadIn lists the commands of a script and its pre script, up to the first runner if it finds one.
func (w *workspace) leadIn(p *pkg, name string, depth int) (lines []string, found bool) {
	for _, link := range slices.Concat(links(p.scripts["pre"+name]), links(p.scripts[name])) {
		if len(findCalls(p, link)) == 0 {
			lines = append(lines, w.unlessCheck(p, link)...)
			continue
		}
		_, names, _ := scriptsRunBy(p, commands(link)[0].words)
		for _, name := range names {
			if depth == maxDepth {
				break
			}
			inner, found := w.leadIn(p, name, depth+1)
			if found {
				return append(lines, inner...), true
			}
			lines = append(lines, w.unlessCheck(p, w.manager.name+" run "+quote(name))...)
		}
		return lines, true
	}
	return lines, false
}

// unlessCheck returns a link of a script as a command of the preparation, or nothing if all that it does is check.
func (w *workspace) unlessCheck(p *pkg, link string) []string {
	if runsBuild(p, link) {
		return []string{"{ " + link + "; } || exit $?"}
	}
	if all := expand(p, link, nil, func(string) {}); len(all) > 0 && !slices.ContainsFunc(all, func(c command) bool { return !w.isCheck(p, texts(c.words)) }) {
		return nil
	}
	return []string{link}
}

// checkers are the programs that judge a project, and make nothing that its tests read.
const checkers = `eslint oxlint biome standard semistandard ts-standard xo jshint tslint stylelint prettier oxfmt dprint
	markdownlint markdownlint-cli2 remark cspell knip publint attw tsd tstyche flow size-limit ava tap tape uvu jasmine karma playwright cypress exit`

func (w *workspace) isCheck(p *pkg, words []string) bool {
	i := slices.IndexFunc(words, func(text string) bool {
		return !isAssignment(text) && !isWrapper(text) && !strings.HasPrefix(text, "-")
	})
	if i < 0 {
		return false
	}
	program := jsrunner.Program(words[i])
	if among(program, checkers) || slices.Contains(words, "--noEmit") {
		return true
	}
	config := "tsconfig.json"
	if flag := slices.IndexFunc(words, func(text string) bool { return among(text, "-p --project") }); flag >= 0 && flag+1 < len(words) {
		config = words[flag+1]
	}
	return program == "tsc" && slices.ContainsFunc(strings.Split(w.Text(path.Join(p.dir, config)), "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), `"noEmit": true`)
	})
}

// links splits a script at its outermost `&&` and `;`. What it starts in the background is left out.
func links(script string) []string {
	var all []string
	var split func(*syntax.Stmt)
	split = func(stmt *syntax.Stmt) {
		if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
			split(chain.X)
			split(chain.Y)
		} else {
			all = append(all, strings.TrimRight(script[stmt.Pos().Offset():stmt.End().Offset()], "; "))
		}
	}
	for _, stmt := range parse(script).Stmts {
		if !stmt.Background {
			split(stmt)
		}
	}
	return all
}
