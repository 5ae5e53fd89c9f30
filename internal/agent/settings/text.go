package settings

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/spec"
)

// Whole is a file that gsd writes in full. If the user has changed it, or already had a file of that name, gsd neither
// replaces nor removes it.
type Whole struct{ Path, Content string }

// File implements Item.
func (w Whole) File() string { return w.Path }
func (w Whole) id() string   { return "file" }

// ours reports whether f is as this or an earlier version wrote it. A symlink never is.
func (w Whole) ours(f *file) bool {
	if _, err := os.Readlink(w.Path); err == nil {
		return false
	}
	return digest(f.after) == digest([]byte(w.Content)) || digest(f.after) == f.record.Digest
}

func (w Whole) present(f *file) (bool, error) {
	if f.after != nil && !w.ours(f) {
		f.kept = true
		return true, nil
	}
	return digest(f.after) == digest([]byte(w.Content)), nil
}

func (w Whole) add(f *file) error {
	f.after = []byte(w.Content)
	f.record.Digest = digest(f.after)
	return nil
}

func (w Whole) remove(f *file) error {
	f.kept = !w.ours(f)
	if !f.kept {
		f.after = nil
	}
	return nil
}

// Table is a table at the end of a TOML file.
type Table struct {
	Path string
	Name string // dotted
	Body string // whole lines
	// Former lists the bodies that earlier releases wrote.
	Former []string
}

// File implements Item.
func (t Table) File() string { return t.Path }
func (t Table) id() string   { return t.Name }

func (t Table) text(nl string) string { return strings.ReplaceAll("["+t.Name+"]\n"+t.Body, "\n", nl) }

func (t Table) present(f *file) (bool, error) {
	var table map[string]any
	if err := DecodeTOML(f.name, f.after, &table); err != nil {
		return false, err
	}
	for key := range strings.SplitSeq(t.Name, ".") {
		table, _ = table[key].(map[string]any)
	}
	return table != nil, nil
}

func (t Table) add(f *file) error {
	nl := newline(f.after)
	text := t.text(nl)
	if len(f.after) > 0 {
		text = nl + text
	}
	f.after = slices.Concat(f.after, []byte(text))
	if _, err := t.present(f); err != nil {
		return spec.WithHint(fmt.Errorf("cannot add a [%s] table to %s", t.Name, f.name),
			"turn the inline table that would hold it into a [table]; nothing was changed")
	}
	return nil
}

// upgrade gives the table today's body if it has exactly a former one.
func (t Table) upgrade(f *file) {
	nl := newline(f.after)
	for _, body := range t.Former {
		before, after, found := strings.Cut(string(f.after), Table{Name: t.Name, Body: body}.text(nl))
		if found && !t.continues(after) {
			f.after = []byte(before + t.text(nl) + after)
		}
	}
}

func (t Table) remove(f *file) error {
	if has, err := t.present(f); !has {
		return err
	}
	t.upgrade(f)
	nl := newline(f.after)
	before, after, found := strings.Cut(string(f.after), t.text(nl))
	if !found || t.continues(after) {
		f.kept = true
		return nil
	}
	if after == "" || strings.HasSuffix(before, nl+nl) {
		before = strings.TrimSuffix(before, nl)
	}
	f.after = []byte(before + after)
	if len(f.after) == 0 && f.record.Created {
		f.after = nil
	}
	return nil
}

// continues reports whether the text after the table adds keys to it.
func (t Table) continues(rest string) bool {
	for line := range strings.Lines(rest) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return line[0] != '[' || strings.Contains(rest, "["+t.Name+".")
		}
	}
	return false
}

// DecodeTOML reads the content of the named file into v. An error names the line.
func DecodeTOML(name string, content []byte, v any) error {
	err := toml.NewDecoder(bytes.NewReader(Text(content))).Decode(v)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return unreadable(name, err)
	}
	return nil
}
