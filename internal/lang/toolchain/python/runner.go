package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"gsd/internal/lang/framework/pytest"
	"gsd/internal/lang/framework/unittest"
	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/lazy"
)

// runner is a framework, and the command that runs all of a project's tests with it.
type runner struct {
	framework string
	argv      []string
	dir       string
}

// runnerOf returns the runner of the project in dir: that of the framework that the user chose, or else the one that
// its files call for. pytest runs the tests of unittest too, so it is the choice wherever there is doubt.
func runnerOf(p toolchain.Source, dir, chosen string) runner {
	if chosen == "" && mentionsPytest(p, dir) {
		chosen = pytest.Name
	}
	if suite := declaredSuite(p, dir); chosen == "" && suite != "" {
		return runner{unittest.Name, []string{"python", "-m", "unittest", suite}, dir}
	}
	script := djangoScript(p, dir)
	if chosen == unittest.Django || chosen == "" && script != "" {
		if toolchain.Within(p.Dir, path.Dir(script)) && p.Has(script) {
			return runner{unittest.Django, []string{"python", path.Clean(toolchain.Arg(p.Dir, script)), "test"}, p.Dir}
		}
		return runner{unittest.Django, []string{"python", "manage.py", "test"}, path.Dir(script)}
	}
	if chosen == unittest.Name || chosen == "" && onlyUnittest(p) {
		start := discoveryStart(p)
		switch {
		case start == p.Dir, start == "" && chosen != "":
			return runner{unittest.Name, []string{"python", "-m", "unittest"}, p.Dir}
		case start != "":
			argv := []string{"python", "-m", "unittest", "discover", "-s", toolchain.Arg(p.Dir, start)}
			return runner{unittest.Name, argv, p.Dir}
		}
	}
	// With -m, tests can import from their folder, which is all the install that a project with no manifest has.
	return runner{pytest.Name, []string{"python", "-m", "pytest"}, p.Dir}
}

var testSuite = lazy.Regexp(`\btest_suite\s*=\s*["']?([\w.]+)`)

// declaredSuite returns the module, or the name in one, that setuptools' test_suite gives. It is "" where
// the project has test files of the usual names, which a runner finds by itself.
func declaredSuite(p toolchain.Source, dir string) string {
	match := testSuite().FindStringSubmatch(p.Text(path.Join(dir, "setup.py")) + p.Text(path.Join(dir, "setup.cfg")))
	if match == nil || p.Dir != dir || len(testFiles(p)) > 0 {
		return ""
	}
	name := path.Join(dir, strings.ReplaceAll(match[1], ".", "/"))
	if !p.Has(name+".py") && !p.Exists(name) && !p.Has(path.Dir(name)+".py") {
		return "" // another runner's, such as nose.collector
	}
	return match[1]
}

func mentionsPytest(p toolchain.Source, dir string) bool {
	files := requirementFiles(p, dir)
	for _, name := range []string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "Makefile"} {
		files = append(files, path.Join(dir, name))
	}
	return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(p.Text(file), "pytest") }) ||
		slices.ContainsFunc(p.Under(dir), func(file string) bool {
			return path.Base(file) == "conftest.py" || path.Base(file) == "pytest.ini"
		})
}

// configuresPytest reports whether a project has settings for pytest.
func configuresPytest(p toolchain.Source, dir string) bool {
	sections := map[string]string{
		"pytest.ini": "", "pytest.toml": "",
		"pyproject.toml": "[tool.pytest", "setup.cfg": "[tool:pytest]", "tox.ini": "[pytest]",
	}
	for name, section := range sections {
		if file := path.Join(dir, name); p.Has(file) && strings.Contains(p.Text(file), section) {
			return true
		}
	}
	return false
}

// overlookedTests returns the test.py and tests.py of a project in which pytest would find nothing by itself.
// Such a project names them on pytest's command line.
func overlookedTests(p toolchain.Source, dir string) []string {
	saysWhere := regexp.MustCompile(`python_files|testpaths|--doctest|--pyargs`)
	for _, name := range []string{"pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini"} {
		if saysWhere.MatchString(p.Text(path.Join(dir, name))) {
			return nil
		}
	}
	var args []string
	for _, file := range testFiles(p) {
		if pytest.IsTestFile(file) {
			return nil
		}
		if path.Base(file) == "test.py" || path.Base(file) == "tests.py" {
			args = append(args, toolchain.Arg(p.Dir, file))
		}
	}
	return args
}

// djangoScript returns the manage.py of a Django site, in dir or in just one of the folders in it, or "".
func djangoScript(p toolchain.Source, dir string) string {
	var scripts []string
	for _, file := range p.Under(dir) {
		if path.Base(file) != "manage.py" || !strings.Contains(p.Text(file), "django") {
			continue
		}
		if path.Dir(file) == dir {
			return file
		}
		// A library keeps its demonstration site beside its tests, which that site would not find.
		holdsTests := !slices.ContainsFunc(testFiles(p), func(test string) bool {
			return !toolchain.Within(test, path.Dir(file))
		})
		if path.Dir(path.Dir(file)) == dir && holdsTests {
			scripts = append(scripts, file)
		}
	}
	if len(scripts) != 1 {
		return ""
	}
	return scripts[0]
}

// isDiscovered reports whether unittest takes a file for one with tests.
func isDiscovered(file string) bool {
	return strings.HasPrefix(path.Base(file), "test") && path.Ext(file) == ".py"
}

// testFiles returns the files below the user's folder that either runner takes for tests.
func testFiles(p toolchain.Source) []string {
	return slices.DeleteFunc(slices.Clone(p.Under(p.Dir)), func(file string) bool {
		return !isDiscovered(file) && !pytest.IsTestFile(file)
	})
}

// onlyUnittest reports whether the tests use unittest, and none is of a kind that only pytest would run.
func onlyUnittest(p toolchain.Source) bool {
	pytestStyle := regexp.MustCompile(`(?m)^(async )?def test|^class Test\w*(\((object)?\))?:|pytest`)
	uses := false
	for _, file := range testFiles(p) {
		text := p.Text(file)
		if !isDiscovered(file) || pytestStyle.MatchString(text) {
			return false
		}
		uses = uses || strings.Contains(text, "unittest")
	}
	return uses
}

// discoveryStart returns the one folder from which unittest finds all the test files, or "". It looks only in packages.
func discoveryStart(p toolchain.Source) string {
	start := ""
	for _, file := range testFiles(p) {
		top := path.Dir(file)
		for top != "." && p.Has(top+"/__init__.py") {
			top = path.Dir(top)
		}
		if start != "" && top != start || !toolchain.Within(top, p.Dir) {
			return ""
		}
		start = top
	}
	return start
}

// frameworkOf returns the framework that a test command plainly starts, or "".
func frameworkOf(argv []string) string {
	for _, command := range toolchain.Commands(argv) {
		if pytest.Runs(command) {
			return pytest.Name
		}
		if name := unittest.RunBy(command); name != "" {
			return name
		}
	}
	return ""
}
