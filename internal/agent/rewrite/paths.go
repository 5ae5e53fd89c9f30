package rewrite

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gsd/internal/source/snapshot"
	"gsd/reaper/watchdog/wire"
)

// Nearest returns the closest folder at or above dir that holds name, or else dir.
func Nearest(dir, name string) string {
	for d := dir; ; d = filepath.Dir(d) {
		if exists(filepath.Join(d, name)) {
			return d
		}
		if d == filepath.Dir(d) {
			return dir
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// folder is where a program resolves its relative paths. The zero value is a
// folder that cannot be known.
type folder struct{ dir, root string }

// folderAt finds the project's root as gsd run will. If dir goes through a symlink, it keeps that spelling where it
// can.
func folderAt(dir string) folder {
	if !filepath.IsAbs(dir) {
		return folder{}
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil { // The line may be about to make it.
		resolved = dir
	}
	root := snapshot.FindRoot(context.Background(), resolved)
	if spelled, ok := strings.CutSuffix(dir, strings.TrimPrefix(resolved, root)); ok {
		if same, _ := filepath.EvalSymlinks(spelled); same == root {
			return folder{dir, spelled}
		}
	}
	return folder{resolved, root}
}

// below returns what follows the root in the absolute path p, if p is in the project.
func (f folder) below(p string) (string, bool) {
	if f.dir == "" {
		return "", false
	}
	roots := []string{f.root}
	if resolved, err := filepath.EvalSymlinks(f.root); err == nil {
		roots = append(roots, resolved)
	}
	for _, root := range roots {
		// Cutting, not cleaning, keeps ./... and file.py::test[a//b] whole.
		if rest, ok := strings.CutPrefix(p, root); ok && (rest == "" || rest[0] == '/') && filepath.IsLocal("."+rest) {
			return rest, true
		}
	}
	return "", false
}

// relative returns the path from f to the absolute path p, if p is in the project.
func (f folder) relative(p string) (string, bool) {
	rest, ok := f.below(p)
	here, up := strings.TrimPrefix(f.dir, f.root), "."
	for here != "" && rest != here && !strings.HasPrefix(rest, here+"/") {
		here = here[:max(0, strings.LastIndexAny(here, `/\`))]
		up += "/.."
	}
	return strings.TrimPrefix(up, "./") + rest[len(here):], ok
}

// inContainer returns the container's name for the absolute path p, if p is in the project.
func (f folder) inContainer(p string) (string, bool) {
	rest, ok := f.below(p)
	return wire.ProjectDir + rest, ok
}

// translate returns the text of an argument or a variable's value for the container,
// with move applied to each absolute path: alone, after an = or in a list. It
// fails if the word names something that only the workstation has.
func (f folder) translate(w word, move func(string) (string, bool)) (string, bool) {
	if w.hasHostPath {
		return "", false
	}
	var out strings.Builder
	for text := w.text; text != ""; {
		var piece, separator string
		piece, separator, text = f.cutPiece(text)
		moved, ok := move(piece)
		if ok && strings.Count(moved, placeholder) == strings.Count(piece, placeholder) {
			piece = moved
		} else if f.isHostPath(piece) {
			return "", false
		}
		out.WriteString(piece + separator)
	}
	return out.String(), true
}

// isHostPath reports whether text is a path on this machine that the container would lack. The path need not exist,
// since the tests may create it. But if its first folder does not exist either, it is taken for a pattern, such as
// /api/users.
func (f folder) isHostPath(text string) bool {
	known, _, _ := strings.Cut(text, placeholder)
	switch {
	case strings.HasPrefix(text, "//"): // what follows the scheme of a URL
		return false
	case filepath.IsAbs(text):
		first, _, _ := strings.Cut(strings.TrimLeft(known, "/"), "/")
		return first != "" && !isOneOf(text, "/tmp /dev/null /dev/stdout /dev/stderr") && exists("/"+first)
	case f.dir == "":
		return false
	case strings.HasPrefix(path.Clean(known), ".."):
		_, inProject := f.below(filepath.Join(f.dir, known))
		return !inProject
	}
	return strings.HasPrefix(text, "-") && strings.Contains(text, f.root) // -I/project
}

// cutPiece cuts text at the first "=", ":" or ",", since a path may follow any of them. It also cuts at a space that
// the project's root follows. It never cuts inside the root, whose name may hold those characters.
func (f folder) cutPiece(text string) (piece, separator, rest string) {
	for i := len(text) - len(strings.TrimPrefix(text, f.root)); i < len(text); i++ {
		isSpaceBeforeRoot := text[i] == ' ' && f.root != "" && strings.HasPrefix(text[i+1:], f.root)
		if strings.IndexByte("=:,", text[i]) >= 0 || isSpaceBeforeRoot {
			return text[:i], text[i : i+1], text[i+1:]
		}
	}
	return text, "", ""
}
