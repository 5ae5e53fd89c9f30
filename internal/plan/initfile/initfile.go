// Package initfile writes what gsd has inferred of a project as a gsd.toml.
// With that file, `gsd run` has the same cells, commands and caches as it has without.
package initfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/shell"
	"gsd/internal/plan"
	"gsd/internal/plan/suite"
	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
	"gsd/spec"
)

// Write returns the text of the file.
func Write(in plan.Input) (string, error) {
	found, err := in.Suites()
	if err != nil {
		return "", err
	}
	described, err := plan.Describe(in)
	if err != nil {
		return "", err
	}
	outermost := slices.DeleteFunc(slices.Clone(found.Suites), func(s suite.Suite) bool { return len(s.Outer) > 0 })
	hasJobs := slices.ContainsFunc(outermost, func(s suite.Suite) bool { return s.FromCI })
	isAlone := len(found.Suites) == 1 && needsNoEntry(found.Suites[0])

	var f file
	f.comment("How gsd tests this project. `gsd detect` shows what it makes of this file.")
	for _, omitted := range found.LeftOut {
		f.comment("Not run: " + omitted.What + ": " + omitted.Why)
	}
	if !isAlone && hasJobs {
		f.key("discover", spec.OnlyScripts, "Other projects run too, if they have a test script that no suite below runs.")
	} else if !isAlone {
		f.key("discover", true, "Other projects run too, if no suite below runs their tests.")
	}
	for i, s := range outermost {
		// Beside CI jobs, a project that gsd has found by itself has an entry only for the settings that it borrows.
		isFound := hasJobs && !s.FromCI
		if isFound && len(s.Config.Keys()) == 0 {
			continue
		}
		if !isAlone {
			f.WriteString("\n[[suites]]\n")
			f.key("name", s.Name, "")
			f.key("dir", s.From, "")
		}
		f.settings(s, described.Suites[i].Settings)
		if !isFound {
			f.key("test", testOf(s), s.Origins["test"])
		}
	}
	return f.String(), f.err
}

// needsNoEntry reports whether a suite can be written with top-level keys.
func needsNoEntry(s suite.Suite) bool {
	return len(s.Expect) == 0 && s.ConfigDir == "." && s.From == "."
}

func testOf(s suite.Suite) spec.Command {
	if s.Config.Test != nil {
		return s.Config.Test
	}
	return shell.Script(s.Command)
}

// file is a TOML text in the making.
type file struct {
	strings.Builder
	err error
}

func (f *file) comment(text string) { f.WriteString("# " + plain.Line(text, 400) + "\n") }

// key writes a key with its value, below a comment if there is one.
func (f *file) key(name string, value any, comment string) {
	if comment != "" {
		f.WriteString("\n")
		f.comment(comment)
	}
	f.WriteString(name + " = " + f.encode(value) + "\n")
}

// encode returns a value as TOML. A script keeps its lines.
func (f *file) encode(value any) string {
	if script, ok := value.(string); ok && strings.Contains(script, "\n") {
		if literal := "'''\n" + script + "'''"; decodesTo(literal, script) {
			return literal
		}
	}
	if words, ok := value.([]any); ok {
		var encoded []string
		for _, word := range words {
			encoded = append(encoded, f.encode(word))
		}
		return "[" + strings.Join(encoded, ", ") + "]"
	}
	var text strings.Builder
	f.err = cmp.Or(f.err, toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"value": value}))
	return strings.TrimSpace(strings.TrimPrefix(text.String(), "value = "))
}

func decodesTo(literal, want string) bool {
	var decoded struct{ Value string }
	return toml.Unmarshal([]byte("value = "+literal), &decoded) == nil && decoded.Value == want
}

// settings writes a suite's keys but for its test command. Those that gsd works out on each run are comments.
func (f *file) settings(s suite.Suite, inferred []plan.Setting) {
	config := s.Config
	var versions []string
	for _, setting := range inferred {
		if setting.Key == "toolchains" {
			versions = append(versions, setting.Value+": "+setting.Origin)
		}
	}
	if config.Toolchains == nil && s.Toolchain.Name != catalog.Plain {
		config.Toolchains = []string{s.Toolchain.Name}
	}
	s.Origins["toolchains"] = strings.Join(versions, "; ")

	for field, value := range reflect.ValueOf(config).Fields() {
		name := field.Tag.Get("toml")
		switch {
		case !slices.Contains(config.Keys(), name) || name == "test" || name == "workflow":
		case name == "setup":
			f.setup(s)
		case value.Kind() == reflect.Map:
			f.table(name, value, s.Origins[name])
		default:
			f.key(name, value.Interface(), s.Origins[name])
		}
	}
	for _, setting := range inferred {
		if !slices.Contains(config.Keys(), setting.Key) {
			f.comment(fmt.Sprintf("%s: %s (%s)", setting.Key, setting.Value, setting.Origin))
		}
	}
}

func (f *file) setup(s suite.Suite) {
	f.WriteString("\nsetup = [\n")
	for i, step := range s.Config.Setup {
		f.WriteString("  ")
		f.comment(cmp.Or(s.Origins[suite.SetupKey(i)], spec.ProjectFile))
		f.WriteString("  " + f.encode(step) + ",\n")
	}
	f.WriteString("]\n")
}

// table writes each entry of a table on a line of its own.
func (f *file) table(name string, table reflect.Value, origin string) {
	keys := table.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	for _, key := range keys {
		bare := key.String()
		if !bareKey().MatchString(bare) {
			bare = f.encode(bare)
		}
		f.key(name+"."+bare, table.MapIndex(key).Interface(), origin)
		origin = ""
	}
}

var bareKey = lazy.Regexp(`^[\w-]+$`)
