// Package archive writes the tar archives that the watchdog unpacks.
package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// The modes that an entry can have.
const (
	Plain      fs.FileMode = 0o644
	Executable fs.FileMode = 0o755
	Link                   = fs.ModeSymlink | 0o777
	Folder                 = fs.ModeDir | 0o755 // an empty folder or submodule
)

// ErrOverflow means that an archive has grown past the room that it was given.
var ErrOverflow = errors.New("the archive is past its limit")

// Entry describes a file, a link or a folder.
type Entry struct {
	Path     string
	Mode     fs.FileMode
	Modified int64 // in nanoseconds since 1970, or 0 if it does not matter
}

func (e Entry) header() *tar.Header {
	header := &tar.Header{Name: e.Path, Mode: int64(e.Mode.Perm())}
	if e.Modified > 0 {
		wire.SetTime(header, time.Unix(0, e.Modified))
	}
	return header
}

// Writer writes an archive. After an error it writes no more, and Flush returns that error.
type Writer struct {
	Room int64 // how many bytes of content may still be added

	tar *tar.Writer
	err error
}

// NewWriter starts an archive that may hold room bytes of content.
func NewWriter(w io.Writer, room int64) *Writer { return &Writer{Room: room, tar: tar.NewWriter(w)} }

func (a *Writer) begin(header *tar.Header) bool {
	a.Room -= header.Size
	if a.err == nil && a.Room < 0 {
		a.err = ErrOverflow
	}
	if a.err == nil {
		header.Format = tar.FormatGNU // takes any bytes in a name
		a.err = a.tar.WriteHeader(header)
	}
	return a.err == nil
}

func (a *Writer) write(header *tar.Header, content []byte) {
	header.Size = int64(len(content))
	if a.begin(header) {
		_, a.err = a.tar.Write(content)
	}
}

// Remove has the receiver delete a path.
func (a *Writer) Remove(name string) { a.begin(&tar.Header{Name: name, Typeflag: wire.TypeRemove}) }

// Update adds a file that is made of records. If the receiver has an earlier one, only the difference is sent.
func (a *Writer) Update(name string, from, to []string) {
	if from == nil {
		a.AddText(name, strings.Join(to, ""))
		return
	}
	a.write(&tar.Header{Name: name, Typeflag: wire.TypePatch}, wire.Patch(from, to))
}

// Touch gives a file that the receiver has its new time.
func (a *Writer) Touch(e Entry) {
	header := e.header()
	header.Typeflag = wire.TypeTouch
	a.begin(header)
}

// AddText adds a plain file.
func (a *Writer) AddText(name, text string) { a.Add(Entry{Path: name, Mode: Plain}, []byte(text)) }

// Add adds an entry with its content or, for a link, its target.
func (a *Writer) Add(e Entry, data []byte) {
	header := e.header()
	switch e.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag, data = tar.TypeDir, nil
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname, data = tar.TypeSymlink, string(data), nil
	}
	a.write(header, data)
}

// AddFile streams a file from disk, and returns the [Sum] of what it wrote.
func (a *Writer) AddFile(ctx context.Context, e Entry, source string) (string, error) {
	content, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer content.Close()
	stop := context.AfterFunc(ctx, func() { _ = content.Close() }) // this ends the copy of a huge file
	defer stop()
	info, err := content.Stat()
	if err != nil {
		return "", err
	}
	header := e.header()
	header.Size = info.Size()
	if !a.begin(header) {
		return "", a.err
	}
	sum, err := Sum(io.TeeReader(io.LimitReader(content, info.Size()), a.tar))
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err == nil && a.tar.Flush() != nil {
		err = spec.WithHint(fmt.Errorf("%s shrank while it was read", e.Path), "try again when nothing is writing it")
	}
	return sum, err
}

// Flush completes the last entry. An archive has no end marker, so more may follow.
func (a *Writer) Flush() error {
	if a.err != nil {
		return a.err
	}
	return a.tar.Flush()
}

// Pack returns a whole archive of files, by path. A file with no mode is plain. The same files give the same bytes.
func Pack(files map[string][]byte, modes map[string]fs.FileMode) *io.SectionReader {
	var packed bytes.Buffer
	a := NewWriter(&packed, math.MaxInt64)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		a.Add(Entry{Path: name, Mode: cmp.Or(modes[name], Plain)}, files[name])
	}
	_ = a.tar.Close() // it is in memory
	return Of(packed.Bytes())
}

// Of returns a reader of an archive that is in memory.
func Of(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// Sum returns the SHA-256 of what r holds, as raw bytes.
func Sum(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return string(hash.Sum(nil)), err
}

// SumFile returns the [Sum] of a file.
func SumFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Sum(file)
}

// LinkSum stands for a link where a file has its [Sum].
func LinkSum(target string) string {
	sum := sha256.Sum256([]byte("link\x00" + target))
	return string(sum[:])
}
