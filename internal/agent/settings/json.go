package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Member is a member of a JSON object. One of the same name that is already
// there is left as it is.
type Member struct {
	Path  string
	Keys  []string // from the top of the file down to the member
	Value string   // JSON
	// Required marks a member that the file needs for its other entries too, such as "version". If the user has other
	// entries, an uninstall leaves it, unless the file is known to have existed without it.
	Required bool
}

// File implements Item.
func (m Member) File() string { return m.Path }
func (m Member) id() string   { return pointer(m.Keys) }

func (m Member) split() (parent []string, name string) {
	return m.Keys[:len(m.Keys)-1], m.Keys[len(m.Keys)-1]
}

func (m Member) present(f *file) (bool, error) {
	parent, name := m.split()
	_, object, err := open(f, parent, '{')
	return object != nil && indexOf(object, name) >= 0, err
}

func (m Member) add(f *file) error {
	parent, name := m.split()
	return insert(f, parent, '{', name, m.Value)
}

func (m Member) remove(f *file) error {
	parent, name := m.split()
	doc, object, err := open(f, parent, '{')
	if object == nil {
		return err
	}
	i := indexOf(object, name)
	wasAddedToOldFile := f.recorded && !f.record.Created
	isStillNeeded := m.Required && len(children(object)) > 1 && !wasAddedToOldFile
	if i < 0 || isStillNeeded {
		return nil
	}
	var have, want any
	if err := errors.Join(decode(*children(object)[i], &have), json.Unmarshal([]byte(m.Value), &want)); err != nil {
		return err
	}
	if !reflect.DeepEqual(have, want) {
		f.kept = true
		return nil
	}
	cut(object, i)
	doc.save(parent)
	return nil
}

// Hook is an entry in a JSON array of hooks. It is known by the command that
// it runs, so the user may tune its other fields, or add hooks to its group.
type Hook struct {
	Path   string
	Keys   []string // from the top of the file down to the array
	Value  string   // JSON
	Starts []string // the ways that its command may start
}

// File implements Item.
func (h Hook) File() string { return h.Path }
func (h Hook) id() string   { return pointer(h.Keys) }

// find returns the array that directly holds the hook, and its place there.
// A group that holds nothing else counts as the hook.
func (h Hook) find(array *hujson.Value) (*hujson.Value, int) {
	for i, entry := range children(array) {
		var handler struct{ Command, Bash string }
		isOurs := func(start string) bool { return strings.HasPrefix(handler.Command+handler.Bash, start) }
		if decode(*entry, &handler) == nil && slices.ContainsFunc(h.Starts, isOurs) {
			return array, i
		}
		if group := entry.Find("/hooks"); group != nil && group.Value.Kind() == '[' {
			holder, j := h.find(group)
			if holder != nil && len(children(group)) == 1 {
				return array, i
			}
			if holder != nil {
				return holder, j
			}
		}
	}
	return nil, 0
}

func (h Hook) present(f *file) (bool, error) {
	_, array, err := open(f, h.Keys, '[')
	if array == nil {
		return false, err
	}
	holder, _ := h.find(array)
	return holder != nil, nil
}

func (h Hook) add(f *file) error { return insert(f, h.Keys, '[', "", h.Value) }

func (h Hook) remove(f *file) error {
	doc, array, err := open(f, h.Keys, '[')
	if array == nil {
		return err
	}
	if holder, i := h.find(array); holder != nil {
		cut(holder, i)
	}
	doc.save(h.Keys)
	return nil
}

// DecodeJSON reads the content of the named file into v. Comments and
// trailing commas are allowed, and an empty file sets nothing.
func DecodeJSON(name string, content []byte, v any) error {
	doc, err := parse(&file{name: name, after: content})
	if err != nil {
		return err
	}
	if err := decode(doc.root, v); err != nil {
		return unreadable(name, err)
	}
	return nil
}

func decode(value hujson.Value, v any) error {
	value = value.Clone()
	value.Standardize()
	return json.Unmarshal(value.Pack(), v)
}

func pointer(keys []string) string { return "/" + strings.Join(keys, "/") }

func isBlank(b []byte) bool { return len(bytes.TrimSpace(Text(b))) == 0 }
