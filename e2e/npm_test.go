package e2e

import (
	"slices"
	"strings"
	"testing"

	"gsd/spec"
)

// workspaceProject has a package app that needs a package lib, which needs a packed
// dependency and has a script that copies its sources. It asks nothing of a registry.
func workspaceProject(t *testing.T, root files, libVersion string) *project {
	content := fixture(t, "npm-workspace").with(root)
	const app = "packages/app/package.json"
	content[app] = strings.Replace(content[app], "LIB_VERSION", libVersion, 1)
	p := newProject(t, content)
	p.packDependency("old")
	return p
}

func (p *project) packDependency(exported string) {
	p.in("..").write(files{
		"package/package.json": `{"name": "dep", "version": "1.0.0", "description": "` + unique() + `"}`,
		"package/index.js":     "module.exports = '" + exported + "';",
	})
	p.sh("tar -C .. -czf dep.tgz package")
}

// checkInstaller runs the cases that every Node package manager must get right, on a workspaceProject.
func checkInstaller(p *project, flags ...string) {
	p.t.Helper()
	run := func(p *project, args ...string) *result { return p.gsd(slices.Concat([]string{"run"}, flags, args)...) }
	r := run(p).wantPass(2).wantCached(false)
	r.require(len(r.cell().PerTest) == 2, "the tests were not seen one by one")
	r.require(len(r.cell().ChangedFiles) == 0, "the install left files behind")

	p.write(files{"packages/lib/source.js": `module.exports = 'two ' + require('dep');`, "packages/app/want": "two old"})
	run(p.in("packages/app")).wantPass(1).wantCached(true)

	p.packDependency("new")
	p.write(files{"packages/app/want": "two new"})
	run(p, "packages/app/a.test.js").wantPass(1).wantCached(false)
}

func TestNpmWorkspaces(t *testing.T) {
	const manifest = `{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}`
	checkInstaller(workspaceProject(t, files{"package.json": manifest}, "*"))
}

// A script that is run without npm, and a part of one, must see what npm would have told it.
func TestNpmVariables(t *testing.T) {
	p := newProject(t, nodeProject(`test('sees', () => {
const names = /^(NODE$|npm_(package|\w*execpath|lifecycle_event|config_(user_agent|node_gyp|own|save|package)))/;
const told = Object.entries(process.env).filter(([name]) => names.test(name));
console.log('told', JSON.stringify(told.sort()), require('./made.js'));
});`).with(files{
		"package.json": `{"name": "@a/b", "bin": "./cli.js", "config": {"ports": [80, false]}, "engines": {"node": "*"},
			"scripts": {"pretest": "echo module.exports=2 >made.js", "test": "node --test"}}`,
		"made.js": "module.exports=1",
		".npmrc":  "save-exact = true\npackage-lock=false\n",
	}))
	told := func(args ...string) string {
		_, rest, _ := strings.Cut(p.gsd(append([]string{"run"}, args...)...).wantPass(1).log(spec.LegTest), "told ")
		line, _, _ := strings.Cut(rest, "\n")
		return line
	}
	compare := func(selections ...[]string) {
		want := told("--", "npm", "test")
		for _, selection := range selections {
			if got := told(selection...); got != want || !strings.HasSuffix(got, " 2") {
				t.Errorf("%v:\n got %s\nwant %s", selection, got, want)
			}
		}
	}
	compare(nil, []string{"a.test.js"})
	p.write(files{".npmrc": "own=1"})
	compare([]string{"a.test.js"})
}

func TestNpmRerunsAFailureInACompiledFile(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"scripts": {"test": "mkdir dist && cp a.src dist/a.js && node --test dist/a.js"}}`,
		".gitignore":   "dist\n",
		"a.src":        nodeTest(passes + `test('fails', () => assert.fail('no'));`),
	})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCounts(1, 1, 0)
	p.gsd("run", "--failed").want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0)
}

func TestNpmBuildsANativeAddon(t *testing.T) {
	newProject(t, nodeProject(`test('loads', () => require('./build/Release/addon.node'));`).with(files{
		"binding.gyp": `{"targets": [{"target_name": "addon", "sources": ["addon.c"]}]}`,
		"addon.c":     "#include <node_api.h>\nNAPI_MODULE_INIT() { return exports; }\n",
	})).gsd("run").want(spec.Passed, "")
}
