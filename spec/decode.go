package spec

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// CheckNotPipe refuses a named pipe in a file's place, since opening one waits for a writer.
func CheckNotPipe(name string) error {
	info, err := os.Stat(name)
	if err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return WithHint(fmt.Errorf("%s is a pipe", name), "put a regular file in its place")
	}
	return nil
}

// readDocument reads a small text file, in the encoding that its byte order mark names.
func readDocument(r io.Reader) ([]byte, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxDocument+1))
	if len(data) > maxDocument {
		return nil, WithHint(errors.New("larger than 1 MiB"), "check that it is the right file")
	}
	return data, err
}

// maxKeys bounds a TOML file, whose decoder compares each key with all before it.
const maxKeys = 5000

// document is a TOML file that knows where its keys are. A key is its dotted
// path in lower case, with the index after an array of tables: "benches.1.name".
type document struct {
	name  string
	lines map[string]int
}

// decodeTOML fills v strictly from r, the content of the file name.
func decodeTOML(name string, r io.Reader, v any) (document, error) {
	doc := document{name: name}
	data, err := readDocument(r)
	if err != nil {
		return doc, fmt.Errorf("%s: %w", name, err)
	}
	doc.lines = keyLines(data)
	if len(doc.lines) > maxKeys {
		return doc, WithHint(fmt.Errorf("%s: it has more than %d keys", name, maxKeys),
			"check that it is the right file")
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(v)
	if missing, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := missing.Errors[0].Position()
		key := strings.Join(missing.Errors[0].Key(), ".")
		return doc, WithHint(fmt.Errorf("%s:%d: unknown key %q", name, line, key),
			"did you mean %q?", Nearest(key, keysOf(reflect.TypeOf(v).Elem(), "toml", "")))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return doc, doc.explain(line, strings.TrimPrefix(bad.Error(), "toml: "), reflect.TypeOf(v).Elem())
	}
	if err != nil {
		return doc, WithHint(fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "toml: ")), "give each key once, with a value of its type")
	}
	return doc, nil
}

// explain words the decoder's complaint about a line, which speaks of Go's types.
func (d document) explain(line int, complaint string, root reflect.Type) error {
	key := ""
	for k, at := range d.lines {
		if at == line && len(k) > len(key) {
			key = k
		}
	}
	if key == "" {
		return WithHint(fmt.Errorf("%s:%d: %s", d.name, line, complaint), `fix the TOML on that line; text needs quotes, as in key = "value"`)
	}
	if want := typeAt(root, key); want != nil && strings.HasPrefix(complaint, "cannot ") {
		return d.fault(key, WithHint(errors.New("wrong type of value"), "it must be %s", kindOf(want)))
	}
	return d.fault(key, WithHint(errors.New(complaint), "fix the value on that line"))
}

// fault places err at a key or, if that is absent, at its table.
func (d document) fault(key string, err error) error {
	if err == nil {
		return nil
	}
	at := strings.ToLower(key)
	for d.lines[at] == 0 && strings.Contains(at, ".") {
		at = at[:strings.LastIndexByte(at, '.')]
	}
	shown := slices.DeleteFunc(strings.Split(key, "."), isIndex)
	return fmt.Errorf("%s:%d: %s: %w", d.name, max(d.lines[at], 1), strings.Join(shown, "."), err)
}

func isIndex(part string) bool { return part != "" && strings.Trim(part, "0123456789") == "" }

// keyLines maps keys to their lines, as far as data is valid TOML.
func keyLines(data []byte) map[string]int {
	lines, tables := map[string]int{}, map[string]int{}
	var parser unstable.Parser
	parser.Reset(data)
	for table, line, counted := "", 1, 0; parser.NextExpression(); {
		expr := parser.Expression()
		var parts []string
		for it := expr.Key(); it.Next(); {
			parts = append(parts, strings.ToLower(string(it.Node().Data)))
			offset := max(counted, int(it.Node().Raw.Offset))
			line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
		}
		key := strings.Join(parts, ".")
		switch expr.Kind {
		case unstable.ArrayTable:
			tables[key]++
			key += "." + strconv.Itoa(tables[key]-1)
			table = key + "."
		case unstable.Table:
			table = key + "."
		default:
			key = table + key
		}
		lines[key] = line
	}
	return lines
}

// keysOf lists the dotted keys of a struct under a tag.
func keysOf(t reflect.Type, tag, prefix string) []string {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || isText(t) {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); name != "" && name != "-" {
			keys = append(append(keys, prefix+name), keysOf(field.Type, tag, prefix+name+".")...)
		}
	}
	return keys
}

// typeAt returns the type of a TOML key, or nil.
func typeAt(t reflect.Type, key string) reflect.Type {
	for _, part := range slices.DeleteFunc(strings.Split(key, "."), isIndex) {
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		if t.Kind() != reflect.Struct {
			return nil
		}
		fields := reflect.VisibleFields(t)
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("toml") == part })
		if i < 0 {
			return nil
		}
		t = fields[i].Type
	}
	return t
}

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// kindOf names a type as a user would.
func kindOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Size]():
		return `a size such as "512m" or "4g"`
	case kind == reflect.String || isText(t):
		return "text in quotes"
	case kind == reflect.Pointer:
		return kindOf(t.Elem())
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return "an array of tables, each headed with [[double brackets]]"
	case kind == reflect.Slice:
		return `an array, as in ["a", "b"]`
	case kind == reflect.Struct || kind == reflect.Map:
		return "a table of keys and values"
	case kind == reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// Nearest returns the candidate that word is most likely a slip for. A dotted
// candidate also matches by its last part, which finds a key in the wrong table.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	score := func(candidate string) int {
		candidate = strings.ToLower(candidate)
		return min(2*editDistance(word, candidate), 2*editDistance(last(word), last(candidate))+1)
	}
	return slices.MinFunc(candidates, func(a, b string) int { return score(a) - score(b) })
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
