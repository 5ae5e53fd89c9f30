package settings

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"gsd/spec"
)

func load(name string) (*file, error) {
	path, err := resolve(name)
	if err != nil {
		return nil, err
	}
	content, err := Read(path)
	return &file{name: name, path: path, before: content, after: content}, err
}

// maxFile is far above any real settings file.
const maxFile = 64 << 20

// Read returns the content of a settings file, or nil if there is none.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case Missing(err):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return nil, spec.WithHint(fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxFile>>20),
			"move it out of the way")
	}
	return os.ReadFile(path)
}

// Missing reports whether err says that a path leads nowhere, as it also does
// when a file stands where one of its folders should be.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// resolve follows the symlinks in a path whose end need not exist yet.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return "", spec.WithHint(fmt.Errorf("%s: %w", path, err), "move the file that stands where its folder should be")
	case !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path):
		return resolved, err
	case exists(path):
		return "", spec.WithHint(fmt.Errorf("%s is a symlink to nothing", path), "create its target or remove it")
	}
	dir, err := resolve(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// newline is the line ending that a file uses.
func newline(content []byte) string {
	if bytes.Contains(content, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

const bom = "\ufeff"

// Text returns a file's content without a byte order mark.
func Text(content []byte) []byte { return bytes.TrimPrefix(content, []byte(bom)) }

// digest identifies a text, however a checkout has changed its line endings.
func digest(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(Text(content), []byte("\r\n"), []byte("\n"))))
}
