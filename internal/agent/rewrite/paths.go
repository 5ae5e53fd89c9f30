package rewrite

import (
	"os"
	"path/filepath"
	"strings"
)

// ProjectRoot returns the top of the git working tree that holds dir, else dir.
func ProjectRoot(dir string) string { return nearest(dir, ".git") }

// nearest returns the closest folder at or above dir that holds name, else dir.
func nearest(dir, name string) string {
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

func folderAt(dir string) folder {
	if !filepath.IsAbs(dir) {
		return folder{}
	}
	return folder{dir, ProjectRoot(dir)}
}

// relative returns the path from f to the absolute path p, if p is in the project.
func (f folder) relative(p string) (string, bool) {
	if f.dir == "" {
		return "", false
	}
	roots := []string{f.root}
	if resolved, err := filepath.EvalSymlinks(f.root); err == nil {
		roots = append(roots, resolved)
	}
	for _, root := range roots {
		// Cutting, not cleaning, keeps ./... and file.py::test[a//b] whole.
		rest, ok := strings.CutPrefix(p, root)
		if !ok || rest != "" && rest[0] != '/' || !filepath.IsLocal("."+rest) {
			continue
		}
		here, up := strings.TrimPrefix(f.dir, f.root), "."
		for here != "" && rest != here && !strings.HasPrefix(rest, here+"/") {
			here, up = here[:max(0, strings.LastIndexAny(here, `/\`))], up+"/.."
		}
		return strings.TrimPrefix(up, "./") + rest[len(here):], true
	}
	return "", false
}

// port rewrites the paths in an argument or a variable's value for the
// container: alone, after an = or in a list. It fails if one names something
// that exists outside the project. What does not exist is taken for a pattern.
func (f folder) port(text string) (string, bool) {
	var out strings.Builder
	for text != "" {
		var piece, separator string
		piece, separator, text = f.cutPiece(text)
		known, _, _ := strings.Cut(piece, hole)
		known = strings.TrimSuffix(known, "/...")
		if filepath.IsAbs(piece) {
			if rel, ok := f.relative(piece); ok && strings.Count(rel, hole) == strings.Count(piece, hole) {
				piece = rel
			} else if !inEveryContainer(known) && exists(known) {
				return "", false
			}
		} else if p := filepath.Join(f.dir, known); f.dir != "" && strings.HasPrefix(known, "..") && exists(p) {
			if _, ok := f.relative(p); !ok {
				return "", false
			}
		}
		out.WriteString(piece + separator)
	}
	return out.String(), true
}

// cutPiece cuts text at the first place where another path could start. The
// project's own path may hold any character, and may also follow a space.
func (f folder) cutPiece(text string) (piece, separator, rest string) {
	for i := len(text) - len(strings.TrimPrefix(text, f.root)); i < len(text); i++ {
		if strings.IndexByte("=:,", text[i]) >= 0 || text[i] == ' ' && f.root != "" && strings.HasPrefix(text[i+1:], f.root) {
			return text[:i], text[i : i+1], text[i+1:]
		}
	}
	return text, "", ""
}

func inEveryContainer(path string) bool {
	return strings.Trim(path, "/") == "" || among(path, "/tmp /dev/null /dev/stdout /dev/stderr")
}

// escapeGlob makes a glob that matches just the given path.
func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(path)
}
