//go:build linux

package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gsd/tools/internal/lab"
)

// project is a workload's repository.
type project struct {
	lab.Project
	test  string // its own test command
	tests int    // how many that passes
	image string // gsd's image for it
	edit  func() error
}

// toolchain says how to find a program's version, and the folder that has it in bin/.
type toolchain struct{ program, version, root, test string }

var (
	node   = toolchain{"node", "node --version", `node -p 'path.resolve(process.execPath, "../..")'`, "npm test"}
	golang = toolchain{"go", "go version", "go env GOROOT", "go test -count=1 ./..."}
)

const oneTest = "test('adds', () => assert.equal(sum(1, 2), 3));"

// newProject commits a project, and runs gsd on it once to learn its image. Its edit adds a line to source.
func (b *bench) newProject(
	ctx context.Context, name string, t toolchain, files lab.Files, source string, tests int,
) (p project, err error) {
	p = project{test: t.test, tests: tests}
	if p.Project, err = b.NewProject(ctx, name, files); err != nil {
		return p, err
	}
	p.Project = p.With("XDG_STATE_HOME="+b.Path("state", name), "npm_config_cache="+b.Path("npm-cache"),
		"GOCACHE="+b.Path("go-cache"))
	_, cell, err := p.pass(ctx, "run")
	if err != nil {
		return p, err
	}
	p.image = cell.ImageID
	path, err := b.nativePath(ctx, t, p.image)
	p.Project = p.With("PATH=" + path)
	p.edit = func() error {
		// Unlike a comment, this changes what a compiler puts out. Go and JavaScript both read it.
		return p.Write(lab.Files{source: fmt.Sprintf("%svar Edited = %d\n", files[source], time.Now().UnixNano())})
	}
	b.projects[name] = p
	return p, err
}

func (b *bench) nodeProject(ctx context.Context, name string, files lab.Files, tests int) (project, error) {
	if p, made := b.projects[name]; made {
		return p, nil
	}
	return b.newProject(ctx, name, node, files, "src/sum.js", tests)
}

func (b *bench) tinyProject(ctx context.Context) (project, error) {
	return b.nodeProject(ctx, "tiny", lab.NodeProject(oneTest), 1)
}

// nativePath returns a PATH with the image's version of a toolchain: the machine's own, or else a copy of the image's.
func (b *bench) nativePath(ctx context.Context, t toolchain, image string) (string, error) {
	if path, found := b.tools[t.program]; found {
		return path, nil
	}
	ask := []string{"docker", "run", "--rm", "--entrypoint=sh", image, "-c"}
	theirs, err := b.Run(ctx, append(ask, t.version)...)
	if err != nil {
		return "", err
	}
	path := os.Getenv("PATH")
	if ours, _ := b.Run(ctx, "sh", "-c", t.version); ours.Stdout != theirs.Stdout { // the machine may have none
		dir := b.Path("native-" + t.program)
		const copyOut = `mkdir "$0" && "$@" | tar -xC "$0"`
		argv := slices.Concat([]string{"sh", "-c", copyOut, dir}, ask, []string{`tar -cC "$(` + t.root + `)" .`})
		if _, err := b.Run(ctx, argv...); err != nil {
			return "", err
		}
		path = filepath.Join(dir, "bin") + ":" + path
		if copied, _ := b.With("PATH="+path).Run(ctx, "sh", "-c", t.version); copied.Stdout != theirs.Stdout {
			return "", copied.Errorf("the image's %s does not run on this machine; install %s", t.program, theirs.Stdout)
		}
	}
	b.tools[t.program] = path
	return path, nil
}

// largeProject is one test among many files that differ from each other.
func (b *bench) largeProject(ctx context.Context, name string, files, bytesEach int) (project, error) {
	if p, made := b.projects[name]; made {
		return p, nil
	}
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, bytesEach*3/4)
	folder := lab.Project{Dir: b.Path(name)}
	for i := range b.scaled(files) {
		_, _ = random.Read(data) // never fails
		file := fmt.Sprintf("assets/%d/%d/%d.txt", i/2500, i/50%50, i)
		if err := folder.Write(lab.Files{file: base64.StdEncoding.EncodeToString(data)}); err != nil {
			return project{}, err
		}
	}
	return b.nodeProject(ctx, name, lab.NodeProject(oneTest), 1)
}

// suite returns a project with its tests spread over files, each of which starts with preamble.
func suite(files, testsEach int, preamble string) lab.Files {
	project := lab.NodeProject("")
	delete(project, lab.TestFile)
	for i := range files {
		project[fmt.Sprintf("test/%d.test.js", i)] = lab.NodeTests(fmt.Sprintf(
			"%s\nfor (let i = 0; i < %d; i++) test(`adds ${i}`, () => assert.equal(sum(i, 1), i + 1));", preamble, testsEach))
	}
	return project
}

// goProject is a module of packages with a test each. All but the first import the first; the last is edited.
func (b *bench) goProject(ctx context.Context) (project, error) {
	const packages = 10
	files := lab.Files{"go.mod": "module app\n\ngo 1.26\n"}
	// Without -count=1 the native command would replay its results, which gsd never does.
	files["gsd.toml"] = `test = ["go", "test", "-count=1", "./..."]`
	for i := range packages {
		var source strings.Builder
		fmt.Fprintf(&source, "package p%d\n\n", i)
		if i == 0 {
			source.WriteString("func Sum(a, b int) int { return a + b }\n")
		} else {
			source.WriteString("import \"app/p0\"\n\nfunc Sum(a, b int) int { return p0.Sum(a, b) }\n")
		}
		files[fmt.Sprintf("p%d/sum.go", i)] = source.String()
		files[fmt.Sprintf("p%d/sum_test.go", i)] = fmt.Sprintf(
			"package p%d\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
			i)
	}
	return b.newProject(ctx, "go", golang, files, fmt.Sprintf("p%d/sum.go", packages-1), packages)
}
