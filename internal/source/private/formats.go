package private

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"
)

// Format is a syntax of settings files.
type Format struct {
	unmarshal func(data []byte, settings any) error
	marshal   func(settings any) ([]byte, error)
}

// The formats. In those of the INI family, a section is a nested map and every value is a text or a list of them.
var (
	TOML = Format{toml.Unmarshal, toml.Marshal}
	// INI is the format of .npmrc, where a key may hold a colon, and of Go's settings.
	INI = Format{iniReader(ini.LoadOptions{KeyValueDelimiters: "=", AllowShadows: true}), iniWriter(plainLine)}
	// PythonINI is pip's format, where an indented line continues a value.
	PythonINI = Format{iniReader(ini.LoadOptions{AllowPythonMultilineValues: true}), iniWriter(plainLine)}

	yamlFormat   = Format{yaml.Unmarshal, yaml.Marshal}
	yarnrcFormat = Format{iniReader(ini.LoadOptions{KeyValueDelimiters: " \t"}), iniWriter(yarnrcLine)}
)

// Decode reads the text of a file.
func (f Format) Decode(text string) (map[string]any, error) {
	settings := map[string]any{}
	err := f.unmarshal([]byte(text), &settings)
	return settings, err
}

// Encode writes settings that came from Decode, or returns "" if there are none.
func (f Format) Encode(settings map[string]any) string {
	if len(settings) == 0 {
		return ""
	}
	data, _ := f.marshal(settings) // what a format can read, it can write
	return string(data)
}

func iniReader(options ini.LoadOptions) func([]byte, any) error {
	options.AllowBooleanKeys, options.IgnoreContinuation = true, true
	return func(data []byte, target any) error {
		file, err := ini.LoadSources(options, data)
		if err != nil {
			return err
		}
		top := *target.(*map[string]any)
		for _, section := range file.Sections() {
			settings := top
			if section.Name() != ini.DefaultSection {
				settings = map[string]any{}
				top[section.Name()] = settings
			}
			for _, key := range section.Keys() {
				var values []any
				for _, value := range key.ValueWithShadows() {
					values = append(values, strings.Join(strings.Fields(value), " "))
				}
				if strings.HasSuffix(key.Name(), "[]") {
					settings[key.Name()] = values
				} else if len(values) > 0 {
					settings[key.Name()] = values[len(values)-1]
				}
			}
		}
		return nil
	}
}

func iniWriter(line func(key, value string) string) func(any) ([]byte, error) {
	return func(source any) ([]byte, error) {
		settings := source.(map[string]any)
		var lines, sections []byte
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			switch value := settings[key].(type) {
			case string:
				lines = append(lines, line(key, value)...)
			case []any:
				for _, item := range value {
					lines = append(lines, line(key, fmt.Sprint(item))...)
				}
			default:
				inner, _ := iniWriter(line)(value) // it cannot fail
				sections = fmt.Appendf(sections, "[%s]\n%s", key, inner)
			}
		}
		return append(lines, sections...), nil
	}
}

func plainLine(key, value string) string { return key + "=" + value + "\n" }

// yarnrcLine quotes all but a switch or a number, which Yarn would then take for a text.
func yarnrcLine(key, value string) string {
	if !isSwitch(value) && !number().MatchString(value) {
		value = strconv.Quote(value)
	}
	return fmt.Sprintf("%q %s\n", key, value)
}
