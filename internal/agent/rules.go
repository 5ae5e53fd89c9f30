package agent

import (
	"path/filepath"
	"strings"

	"gsd/internal/agent/settings"
)

// rule reports whether one of the user's deny or ask rules covers a command.
type rule func(argv []string) bool

// ruleFolders returns the folders whose rules may apply to a command in dir: dir,
// those above it and, for a linked worktree, the main checkout.
func ruleFolders(dir string) []string {
	var dirs []string
	for last := ""; dir != last; last, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
		link, _ := settings.Read(filepath.Join(dir, ".git")) // only a linked worktree or a submodule has this file
		if target, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok {
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			if main, _, ok := strings.Cut(filepath.ToSlash(target), "/.git/worktrees/"); ok {
				dirs = append(dirs, main)
			}
		}
	}
	return dirs
}
