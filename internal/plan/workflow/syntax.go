package workflow

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"gsd/internal/lang/toolchain"
)

// maxFileBytes is far above the size of a real workflow.
const maxFileBytes = 512 << 10

// file is a workflow, or the action.yml of a local action.
type file struct {
	name string
	jobs []job

	On       tree
	Env      tree
	Defaults defaults
	Jobs     yaml.Node // a node keeps their order

	Inputs tree
	Runs   struct {
		Using string
		Steps []step
	}
}

type defaults struct {
	Run struct {
		Shell string
		Dir   string `yaml:"working-directory"`
	}
}

type job struct {
	id   string
	line int

	Name, If        string
	Needs           tree
	RunsOn          tree `yaml:"runs-on"`
	ContinueOnError tree `yaml:"continue-on-error"`
	Strategy        struct{ Matrix yaml.Node }
	Container       tree
	Services        map[string]service
	Env             tree
	Defaults        defaults
	Steps           []step

	// A job may call a reusable workflow instead.
	Uses string
	With tree
}

type service struct {
	Image, Options string
	Env            tree
	Ports          []string
}

type step struct {
	line int

	If, Uses, Run, Shell string
	Dir                  string `yaml:"working-directory"`
	With, Env            tree
	ContinueOnError      tree `yaml:"continue-on-error"`
}

// UnmarshalYAML keeps the step's line.
func (s *step) UnmarshalYAML(node *yaml.Node) error {
	type fields step
	s.line = node.Line
	return node.Decode((*fields)(s))
}

// tree is any YAML as a value of package expr. A number stays as it is written, so that 3.10 is not 3.1.
type tree struct{ value any }

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *tree) UnmarshalYAML(node *yaml.Node) error {
	switch {
	case node.Kind == yaml.MappingNode:
		var fields map[string]tree
		err := node.Decode(&fields)
		object := map[string]any{}
		for key, field := range fields {
			object[key] = field.value
		}
		t.value = object
		return err
	case node.Kind == yaml.SequenceNode:
		var items []tree
		err := node.Decode(&items)
		list := []any{}
		for _, item := range items {
			list = append(list, item.value)
		}
		t.value = list
		return err
	case node.Tag == "!!bool":
		return node.Decode(&t.value)
	}
	t.value = node.Value
	return nil
}

func (t tree) object() map[string]any { return objectOf(t.value) }

func objectOf(value any) map[string]any {
	object, _ := value.(map[string]any) // anything else has no properties
	return object
}

// readFile reads a workflow or an action.
func readFile(files toolchain.Source, name string) (*file, error) {
	if size, _ := files.Stat(name); size > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d KiB", maxFileBytes>>10)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(files.Text(name)), &document); err != nil {
		return nil, err
	}
	if budget := maxNodes; !fits(&document, &budget) {
		return nil, fmt.Errorf("its aliases expand to more than %d values", maxNodes)
	}
	f := &file{name: name}
	if err := document.Decode(f); err != nil {
		return nil, err
	}
	for i := 0; i+1 < len(f.Jobs.Content); i += 2 {
		key := f.Jobs.Content[i]
		j := job{id: key.Value, line: key.Line}
		if err := f.Jobs.Content[i+1].Decode(&j); err != nil {
			return nil, err
		}
		f.jobs = append(f.jobs, j)
	}
	return f, nil
}

// maxNodes bounds a file with its aliases expanded. An alias may hold itself, or double at each level.
const maxNodes = 100_000

func fits(node *yaml.Node, budget *int) bool {
	if *budget--; *budget < 0 || node.Alias != nil && !fits(node.Alias, budget) {
		return false
	}
	for _, child := range node.Content {
		if !fits(child, budget) {
			return false
		}
	}
	return true
}

// needs returns the ids of the jobs that this one waits for.
func (j job) needs() []any {
	if list, isList := j.Needs.value.([]any); isList {
		return list
	}
	return []any{j.Needs.value}
}

// trigger returns the settings of an event, and whether the event starts the workflow.
func (f *file) trigger(event string) (settings map[string]any, ok bool) {
	switch on := f.On.value.(type) {
	case string:
		return nil, on == event
	case []any:
		for _, item := range on {
			ok = ok || item == event
		}
	case map[string]any:
		var value any
		value, ok = on[event]
		settings = objectOf(value)
	}
	return settings, ok
}

func (f *file) place(line int) string { return fmt.Sprintf("%s:%d", f.name, line) }
