package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"gsd/internal/git"
)

// rule reports whether one of the user's deny or ask rules covers a command.
type rule func(argv []string) bool

// governing returns the folders whose rules may apply to a command in dir: dir,
// those above it and, for a linked worktree, the main checkout.
func governing(dir string) []string {
	var dirs []string
	for last := ""; dir != last; last, dir = dir, filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if info, err := os.Stat(filepath.Join(dir, ".git")); err != nil || info.IsDir() {
			continue
		}
		if common, err := git.Run(context.Background(), dir, "rev-parse", "--git-common-dir"); err == nil {
			dirs = append(dirs, filepath.Dir(strings.TrimSpace(common)))
		}
	}
	return dirs
}
