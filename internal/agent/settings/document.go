package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// wholeFile stands for the file itself in record.Spacing.
const wholeFile = ""

// document is a JSON file with its comments and white space.
type document struct {
	*file
	root       hujson.Value
	head, tail string // bytes around root that the parser does not take
}

func parse(f *file) (*document, error) {
	text := Text(f.after)
	doc := &document{file: f, head: string(f.after[:len(f.after)-len(text)])}
	if isBlank(text) {
		text = []byte("{}\n")
	}
	// The parser wants a comment on the last line to end in a newline.
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		return nil, unreadable(f.name, errors.New(strings.TrimPrefix(err.Error(), "hujson: ")))
	}
	root.AfterExtra, doc.tail = nil, string(text[root.EndOffset:])
	doc.root = root
	return doc, nil
}

func (d *document) pack() []byte { return []byte(d.head + d.root.String() + d.tail) }

// open parses f and finds the object or array, as kind says, that keys lead
// to. That is nil if it is not there.
func open(f *file, keys []string, kind hujson.Kind) (*document, *hujson.Value, error) {
	doc, err := parse(f)
	if err != nil {
		return nil, nil, err
	}
	for depth := range len(keys) + 1 {
		v, want := doc.at(keys[:depth]), hujson.Kind('{')
		if depth == len(keys) {
			want = kind
		}
		if v != nil && v.Value.Kind() != want {
			line := 1 + bytes.Count(Text(f.after)[:v.StartOffset], []byte("\n"))
			err := fmt.Errorf("line %d: the value at %s should start with %c", line, pointer(keys[:depth]), want)
			return nil, nil, unreadable(f.name, err)
		}
	}
	return doc, doc.at(keys), nil
}

func (d *document) at(keys []string) *hujson.Value {
	v := &d.root
	for _, key := range keys {
		i := indexOf(v, key)
		if i < 0 {
			return nil
		}
		v = children(v)[i]
	}
	return v
}

// insert appends a value to the container that keys lead to, making the
// container if need be. It is laid out like its neighbours.
func insert(f *file, keys []string, kind hujson.Kind, name, value string) error {
	doc, container, err := open(f, keys, kind)
	if err != nil {
		return err
	}
	if container == nil {
		empty := map[hujson.Kind]string{'{': "{}", '[': "[]"}[kind]
		if err := insert(f, keys[:len(keys)-1], '{', keys[len(keys)-1], empty); err != nil {
			return err
		}
		f.record.Made = with(f.record.Made, pointer(keys))
		return insert(f, keys, kind, name, value)
	}
	if f.after != nil && isBlank(f.after) {
		f.record.Spacing[wholeFile] = string(f.after)
	}

	nl, unit := newline(f.after), doc.indentUnit()
	outer := strings.Repeat(unit, len(keys))
	indent := outer + unit
	siblings, closing := childStarts(container), beforeClose(container)
	comments, last := lastLine(*closing)
	if len(siblings) > 0 {
		if _, line := lastLine(siblings[len(siblings)-1].BeforeExtra); line != "" {
			indent = strings.Trim(line, "\r\n")
		}
	} else if isBlank(*closing) {
		if !f.record.Created && !slices.Contains(f.record.Made, pointer(keys)) {
			f.record.Spacing[pointer(keys)] = string(*closing)
		}
		comments, last = "", nl+outer
	}

	var text bytes.Buffer
	var lead string
	if last == "" { // The container is on one line.
		err = json.Compact(&text, []byte(value))
	} else {
		err = json.Indent(&text, []byte(value), indent, unit)
		lead = comments + nl + indent
		*closing = hujson.Extra(last)
	}
	if err != nil {
		return err
	}
	child, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(nl)))
	if err != nil {
		return err
	}
	if values := children(container); len(values) > 0 && values[len(values)-1].AfterExtra != nil {
		child.AfterExtra = hujson.Extra{} // A trailing comma.
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		child.BeforeExtra = hujson.Extra(" ")
		key := hujson.Value{BeforeExtra: hujson.Extra(lead), Value: hujson.Literal(strconv.Quote(name))}
		c.Members = append(c.Members, hujson.ObjectMember{Name: key, Value: child})
	case *hujson.Array:
		child.BeforeExtra = hujson.Extra(lead)
		c.Elements = append(c.Elements, child)
	}
	f.after = doc.pack()
	return nil
}

// indentUnit returns the indent of the document's first key, or two spaces if it has none.
func (d *document) indentUnit() string {
	line := ""
	if top := childStarts(&d.root); len(top) > 0 {
		_, line = lastLine(top[0].BeforeExtra)
	}
	return cmp.Or(strings.Trim(line, "\r\n"), "  ")
}

// cut removes a container's child, and keeps the comments around it.
func cut(container *hujson.Value, i int) {
	values, starts := children(container), childStarts(container)
	next := beforeClose(container)
	if i+1 < len(values) {
		next = &starts[i+1].BeforeExtra
	}
	comments, line := lastLine(starts[i].BeforeExtra)
	if isBlank([]byte(comments)) && line == "" {
		comments = ""
	}
	if !isBlank([]byte(comments)) && !startsLine(*next) {
		comments += line // It may end a // comment.
	}
	*next = slices.Concat([]byte(comments), bytes.TrimLeft(values[i].AfterExtra, " \t"), *next)
	if i > 0 && i+1 == len(values) {
		// The new last child ends with a comma only if the old one did.
		previous := values[i-1]
		if values[i].AfterExtra == nil {
			*next = slices.Concat(previous.AfterExtra, *next)
			previous.AfterExtra = nil
		} else if previous.AfterExtra == nil {
			previous.AfterExtra = hujson.Extra{}
		}
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		c.Members = slices.Delete(c.Members, i, i+1)
	case *hujson.Array:
		c.Elements = slices.Delete(c.Elements, i, i+1)
	}
}

// save stores the document in its file, after undoing what insert did to the
// containers along keys that are now empty.
func (d *document) save(keys []string) {
	r := d.record
	for ; ; keys = keys[:len(keys)-1] {
		v, at := d.at(keys), pointer(keys)
		if len(children(v)) > 0 || !isBlank(*beforeClose(v)) {
			break
		}
		if spacing, ok := r.Spacing[at]; ok && isBlank([]byte(spacing)) {
			*beforeClose(v) = hujson.Extra(spacing)
			delete(r.Spacing, at)
		}
		if len(keys) == 0 || !slices.Contains(r.Made, at) {
			break
		}
		parent := d.at(keys[:len(keys)-1])
		cut(parent, indexOf(parent, keys[len(keys)-1]))
		r.Made = without(r.Made, at)
	}
	d.after = d.pack()
	if string(bytes.Join(bytes.Fields(Text(d.after)), nil)) == "{}" {
		if spacing, ok := r.Spacing[wholeFile]; ok && isBlank([]byte(spacing)) {
			d.after = []byte(spacing)
		} else if r.Created {
			d.after = nil
		}
	}
}

// lastLine splits off the line break and indent that end extra, if they do.
func lastLine(extra hujson.Extra) (before, line string) {
	text := strings.TrimRight(string(extra), " \t")
	if !strings.HasSuffix(text, "\n") {
		return string(extra), ""
	}
	before = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	return before, string(extra[len(before):])
}

func startsLine(extra hujson.Extra) bool {
	return len(extra) > 0 && (extra[0] == '\n' || extra[0] == '\r')
}

// indexOf finds an object's member. Of two with one name the last counts, as
// it does for the programs that read these files.
func indexOf(object *hujson.Value, name string) int {
	if o, ok := object.Value.(*hujson.Object); ok {
		for i, m := range slices.Backward(o.Members) {
			if key, ok := m.Name.Value.(hujson.Literal); ok && key.String() == name {
				return i
			}
		}
	}
	return -1
}

// children returns an array's elements, or the values of an object's members.
func children(container *hujson.Value) []*hujson.Value {
	return parts(container, func(m *hujson.ObjectMember) *hujson.Value { return &m.Value })
}

// childStarts returns what each child starts with: in an object, its name.
func childStarts(container *hujson.Value) []*hujson.Value {
	return parts(container, func(m *hujson.ObjectMember) *hujson.Value { return &m.Name })
}

func parts(container *hujson.Value, of func(*hujson.ObjectMember) *hujson.Value) []*hujson.Value {
	var all []*hujson.Value
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, of(&c.Members[i]))
		}
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, &c.Elements[i])
		}
	}
	return all
}

// beforeClose returns what stands before a container's closing bracket.
func beforeClose(container *hujson.Value) *hujson.Extra {
	switch c := container.Value.(type) {
	case *hujson.Object:
		return &c.AfterExtra
	case *hujson.Array:
		return &c.AfterExtra
	}
	return new(hujson.Extra)
}
