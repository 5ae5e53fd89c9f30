//go:build linux || windows

package kept

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gsd/reaper/watchdog/trace"
)

// The kinds of thing at a path.
const (
	kindMissing = ""
	kindFile    = "file"
	kindFolder  = "folder"
	kindLink    = "link"
	kindOther   = "other" // such as a socket
)

// state is what is at a path.
type state struct {
	Kind    string
	Mode    fs.FileMode
	Size    int64  // of a file
	Time    int64  // when it was modified, in nanoseconds
	Content string // a link's target; once it is read, a digest of a file's content or of a folder's names
}

// look returns the state of a path. It reads the content if one of the uses does.
func look(name string, uses trace.Use) state {
	info, err := os.Lstat(name)
	if err != nil {
		return state{}
	}
	s := state{Kind: kindOther, Time: info.ModTime().UnixNano()}
	s.Mode = info.Mode() &^ fs.ModeType
	switch info.Mode().Type() {
	case 0:
		s.Kind, s.Size = kindFile, info.Size()
	case fs.ModeDir:
		s.Kind = kindFolder
	case fs.ModeSymlink:
		s.Kind = kindLink
		s.Content, _ = os.Readlink(name) // it has just been seen
	}
	s.read(name, uses)
	return s
}

// read fills in the content if one of the uses needs it.
func (s *state) read(name string, uses trace.Use) {
	if s.Content != "" || !s.isReadBy(uses) {
		return
	}
	// What cannot be read gives the step no content either.
	sum := sha256.New()
	if s.Kind == kindFolder {
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			fmt.Fprintf(sum, "%q %d\n", entry.Name(), entry.Type())
		}
	} else if file, err := os.Open(name); err == nil {
		_, _ = io.Copy(sum, file)
		_ = file.Close()
	}
	s.Content = fmt.Sprintf("%.16x", sum.Sum(nil))
}

func (s state) isReadBy(uses trace.Use) bool {
	return s.Kind == kindFile && uses&trace.Read != 0 || s.Kind == kindFolder && uses&trace.List != 0
}

// answer returns what some uses learn of the state, apart from its time.
func (s state) answer(uses trace.Use) string {
	if s.Kind == kindMissing {
		return ""
	}
	answer := fmt.Sprintf("%s %o", s.Kind, s.Mode)
	if s.Kind == kindLink || s.isReadBy(uses) {
		return answer + " " + s.Content
	}
	if uses&trace.Stat != 0 {
		return fmt.Sprint(answer, " ", s.Size)
	}
	return answer
}

// input is a path that a step has asked about, and the answer that it got.
type input struct {
	Path   string
	Uses   trace.Use
	Answer string
}

// output is a path that a step has changed, and what it left there.
type output struct {
	Path  string
	State state
}

// installedAnswer returns the answer for a path outside the sources, which is "" where it is as the image has it.
func (k *Keeper) installedAnswer(name string, uses trace.Use) (answer string) {
	if s, changed := k.written[name]; changed {
		answer = "changed " + s.answer(uses&^trace.List)
	}
	if uses&trace.List != 0 {
		answer += k.listed[name]
	}
	return answer
}

// timeOrder collects the times of the source files that a step has asked for.
//
// Times differ in each working tree, so they cannot be inputs. But a program such as make compares two times, and may
// then read neither file. So if some file was not read, the order of the times is an input.
type timeOrder struct {
	files     []output
	anyUnread bool
}

func (o *timeOrder) add(name string, uses trace.Use, s state) {
	if s.Kind == kindFile && uses&trace.Stat != 0 {
		o.files = append(o.files, output{name, s})
		o.anyUnread = o.anyUnread || uses&trace.Read == 0
	}
}

func (o *timeOrder) digest() string {
	if !o.anyUnread {
		return ""
	}
	slices.SortFunc(o.files, func(a, b output) int {
		return cmp.Or(cmp.Compare(a.State.Time, b.State.Time), cmp.Compare(a.Path, b.Path))
	})
	var order strings.Builder
	for i, file := range o.files {
		fmt.Fprintln(&order, i > 0 && o.files[i-1].State.Time == file.State.Time, file.Path)
	}
	return digestOfText(order.String())
}
