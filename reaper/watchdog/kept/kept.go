//go:build linux || windows

// Package kept keeps what a set-up step makes, so that later runs need not run the step.
//
// A result is kept under the step's command, its variables, the image, and the answer that the step got
// for each path that it asked about. Where all of those are the same, the result is laid down in its place.
package kept

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Keeper keeps the results of the steps in one container. Each step must go through it, in order.
type Keeper struct {
	Dir   string // holds the results
	Image string // stands for all that is in the container but the sources
	Tree  Tree
	Renew bool // drops the results of each step, and keeps a new one
	// Unseen lists the folders that are neither input nor output, such as /proc and the download caches.
	Unseen []string
	// Private lists the files whose content may be in no result.
	Private []string
	// Secrets lists the values that may be in no result.
	Secrets []string
	// AsUser runs a function with the steps' access to files.
	AsUser func(func() error) error
	// Fits reports whether the disk has room for so many more bytes.
	Fits func(size int64) bool

	written map[string]state  // what the steps so far have changed outside the sources
	listed  map[string]string // for each folder, a digest of those changes to its entries
	tainted map[string]bool   // what they have made from something private
}

// Step identifies one or more commands whose result is kept as one.
type Step struct {
	Command   any // its words and its folder
	Variables any
	Secret    bool // it is given a secret
}

// Tree says where the sources are. Their state must be read from the disk in each run. All else
// is as the image has it, unless a step has changed it, and so costs nothing to check.
type Tree struct {
	Roots []string
	// Installed holds the names of the folders below the roots that hold no sources, such as node_modules.
	Installed []string
	// Except lists the paths of such folders that do hold some.
	Except []string
}

// IsSource reports whether the sources could have something at a path.
func (t Tree) IsSource(name string) bool {
	i := slices.IndexFunc(t.Roots, func(root string) bool { return Within(name, root) })
	if i < 0 {
		return false
	}
	end := len(t.Roots[i])
	for folder := range strings.SplitSeq(name[end:], "/") {
		end += len(folder)
		if slices.Contains(t.Installed, folder) {
			return slices.Contains(t.Except, name[:end])
		}
		end++
	}
	return true
}

// Within reports whether a path is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/')
}

// register notes what a step has changed, for the steps that follow it.
func (k *Keeper) register(outputs []output, tainted bool) {
	if k.written == nil {
		k.written, k.listed, k.tainted = map[string]state{}, map[string]string{}, map[string]bool{}
	}
	for _, out := range outputs {
		if tainted {
			k.tainted[out.Path] = true
		}
		if !k.Tree.IsSource(out.Path) {
			dir := path.Dir(out.Path)
			k.written[out.Path] = out.State
			k.listed[dir] = digestOfText(k.listed[dir] + out.Path + out.State.Kind)
		}
	}
}

func digestOf(values ...any) string {
	data, _ := json.Marshal(values) // they are plain data
	return digestOfText(string(data))
}

func digestOfText(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }
