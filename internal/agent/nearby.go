package agent

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
)

// nearbyFiles is a toolchain.Tree of only the folders that one command leads to, read from the disk on demand. The hook
// runs before every command, and listing a whole repository would take far too long.
type nearbyFiles struct {
	toolchain.MapTree // empty, for the methods that only a snapshot could answer
	root              string
	listed            map[string]bool
	paths             []string
}

// maxManifest is the size of the largest file that is read.
const maxManifest = 8 << 20

// Paths implements toolchain.Tree.
func (n *nearbyFiles) Paths() []string { return n.paths }

// Read implements toolchain.Tree.
func (n *nearbyFiles) Read(name string) ([]byte, error) {
	if base := path.Base(name); base == "mvnw" || base == "gradlew" {
		return nil, nil // their text names curl and wget, which would then seem to be needed
	}
	file := filepath.Join(n.root, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxManifest {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(file)
}

// add lists the files of a folder, and those of the folders above it.
func (n *nearbyFiles) add(folder string) {
	if !filepath.IsLocal(folder) || strings.Contains(folder, "node_modules") {
		return
	}
	for dir := range toolchain.Ancestors(path.Clean(folder)) {
		if n.listed[dir] {
			break
		}
		n.listed[dir] = true
		entries, _ := os.ReadDir(filepath.Join(n.root, dir)) // it need not be a folder
		for _, entry := range entries {
			if !entry.IsDir() {
				n.paths = append(n.paths, path.Join(dir, entry.Name()))
			}
		}
	}
	slices.Sort(n.paths)
}

// addWorkflows lists the project's own actions, and the workflows that may matter. Those are the ones that hold the
// text mention, or that use a local action or workflow. Parsing the rest would double the hook's time.
func (n *nearbyFiles) addWorkflows(mention string) {
	disk := os.DirFS(n.root)
	workflows, _ := fs.Glob(disk, ".github/workflows/*") // these patterns are valid
	actions, _ := fs.Glob(disk, ".github/actions/*/action.y*ml")
	for _, name := range slices.Concat(workflows, actions) {
		data, _ := n.Read(name) // one that cannot be read says nothing
		text := string(data)
		matters := slices.Contains(actions, name) || strings.Contains(text, mention) || strings.Contains(text, "uses: ./")
		if matters && !slices.Contains(n.paths, name) {
			n.paths = append(n.paths, name)
		}
	}
	slices.Sort(n.paths)
}

// follow returns the programs that a command calls through its scripts and makefiles. A call may name a script in a
// folder that is not listed yet, so follow adds such folders and looks again until nothing is new.
func (n *nearbyFiles) follow(dir string, argv []string) []suite.Call {
	files := toolchain.Source{Tree: n, Dir: dir}
	for {
		known := len(n.paths)
		calls := suite.Calls(files, argv)
		for _, call := range calls {
			for _, word := range call.Words[:min(len(call.Words), 6)] {
				n.add(path.Join(call.Dir, word))
			}
		}
		if len(n.paths) == known {
			return calls
		}
	}
}
