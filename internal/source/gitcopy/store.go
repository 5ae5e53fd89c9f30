package gitcopy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/source/archive"
	"gsd/internal/source/git"
)

// store reads a repository's objects through a temporary repository that has no remote. In a partial clone git would
// try to fetch each object that it lacks, and fail. Here such an object is merely missing.
// git also writes packs here, and not among the user's objects.
type store struct{ dir string }

// openStore makes the temporary repository under scratch. The caller removes its folder.
func (r *Repo) openStore(scratch string) (store, error) {
	_ = os.MkdirAll(scratch, 0o700) // if this fails, so does the next line
	dir, err := os.MkdirTemp(scratch, "pack")
	if err != nil {
		return store{}, err
	}
	err = errors.Join(os.Mkdir(filepath.Join(dir, "refs"), 0o700), os.MkdirAll(filepath.Join(dir, "objects/info"), 0o700))
	files := map[string]string{
		"HEAD":                    "ref: refs/heads/none\n",
		"config":                  "[core]\n\tbare = true\n" + r.formatConfig(),
		"shallow":                 r.shallow(),
		"objects/info/alternates": git.Quote(filepath.Join(r.CommonDir, "objects")) + "\n",
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return store{dir}, err
}

func (s store) run(ctx context.Context, input []string, args ...string) (string, error) {
	command := git.Command{Dir: s.dir, Env: []string{"GIT_DIR=."}, Stdin: strings.Join(input, "\n") + "\n"}
	return command.Run(ctx, args...)
}

// query gives git lines of input, and returns the lines that it prints. With no input it does not start git.
func (s store) query(ctx context.Context, input []string, args ...string) ([]string, error) {
	if len(input) == 0 {
		return nil, nil
	}
	out, err := s.run(ctx, input, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == '\n' }), err
}

// sizes returns the size of each of the objects that is there.
func (s store) sizes(ctx context.Context, objects []string) (map[string]int, error) {
	lines, err := s.query(ctx, objects, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	sizes := make(map[string]int, len(lines))
	for _, line := range lines {
		object, text, _ := strings.Cut(line, " ")
		if size, err := strconv.Atoi(text); err == nil { // otherwise the text is "missing"
			sizes[object] = size
		}
	}
	return sizes, err
}

// present drops the objects that are missing.
func (s store) present(ctx context.Context, objects []string) ([]string, error) {
	sizes, err := s.sizes(ctx, objects)
	return slices.DeleteFunc(objects, func(object string) bool {
		_, found := sizes[object]
		return !found
	}), err
}

// pack archives objects as a pack and its index, in dir.
func (s store) pack(ctx context.Context, a *archive.Writer, dir string, objects []string) error {
	name, err := s.run(ctx, objects, "-c", "core.fsync=none", "-c", "pack.packSizeLimit=0",
		"pack-objects", "-q", "--window=0", "--compression=1", "pack")
	if err != nil {
		return fmt.Errorf("copy the repository: %w", err)
	}
	base := "pack-" + strings.TrimSpace(name)
	a.AddText(dir+base+".promisor", "") // tells git that the objects in it may refer to missing ones
	for _, ext := range []string{".idx", ".pack"} {
		packed := archive.Entry{Path: dir + base + ext, Mode: archive.Plain}
		if _, err := a.AddFile(ctx, packed, filepath.Join(s.dir, base+ext)); err != nil {
			return err
		}
	}
	return nil
}
