package services

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/override"
	"go.yaml.in/yaml/v3"

	"gsd/internal/lang/toolchain"
	"gsd/internal/sys/plain"
	"gsd/internal/sys/safepath"
	"gsd/reaper/watchdog/wire"
)

// This file joins compose-go's stages itself. The library's loader reads the
// workstation's disk wherever a file points it, and linking it would compile JSON
// schemas at every start of gsd, the agents' hook included.

// Limits on a compose file.
const (
	maxFileBytes = 1 << 20
	maxFiles     = 100 // that are read for one, through include and extends
	maxServices  = 250
	maxPorts     = 1000
)

// mapping is a YAML mapping.
type mapping = map[string]any

// reader reads compose files from a snapshot.
type reader struct {
	files  toolchain.Source
	env    map[string]string // the suite's own variables, which stand for the shell's
	envDir string            // the folder of the .env file, if that is not the first compose file's

	vars    map[string]string // for interpolation
	read    int               // the number of files so far
	private bool              // an env file that git does not track has been read
}

func (r *reader) lookUp(name string) (string, bool) {
	value, ok := r.vars[name]
	return value, ok
}

// text returns the content of a file that is sent. That may be an untracked env file, which the tree does not list.
func (r *reader) text(name string) (text string, isSent bool) {
	data, err := r.files.Read(name)
	if err != nil {
		return "", false
	}
	r.private = r.private || !r.files.Has(name)
	return plain.Decode(data), true
}

// envFile parses a file of variables. One that is not sent has none.
func (r *reader) envFile(name string) (map[string]string, error) {
	text, _ := r.text(name)
	vars, err := dotenv.UnmarshalWithLookup(text, r.lookUp)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return vars, nil
}

// addVariables adds the variables of env files. A later file wins, but a variable that is already set keeps its value.
func (r *reader) addVariables(names ...string) error {
	set := maps.Clone(r.vars)
	for _, name := range names {
		vars, err := r.envFile(name)
		if err != nil {
			return err
		}
		maps.Copy(r.vars, vars)
		maps.Copy(r.vars, set)
	}
	return nil
}

// load merges compose files into one model, with their includes and extends resolved.
// Paths in the files are relative to dir. Paths in the model are relative to the project root.
func (r *reader) load(dir string, names ...string) (mapping, error) {
	model := mapping{}
	for _, name := range names {
		next, err := r.parse(name, dir, model)
		if err == nil {
			err = r.resolve(next, dir)
		}
		if err == nil {
			model, err = merge(model, next)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return model, nil
}

func merge(base, over mapping) (mapping, error) {
	merged, err := override.Merge(base, over)
	if err != nil {
		return nil, err
	}
	return override.EnforceUnicity(merged)
}

// parse returns one file in the long syntax. It deletes from base what the file resets or overrides.
func (r *reader) parse(name, dir string, base mapping) (mapping, error) {
	r.read++
	size, _ := r.files.Stat(name)
	switch {
	case r.read > maxFiles:
		return nil, fmt.Errorf("it includes or extends itself, or more than %d files", maxFiles)
	case !r.files.Has(name):
		return nil, errors.New("the project has no such file")
	case size > maxFileBytes:
		return nil, errors.New("it is larger than 1 MiB")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(r.files.Text(name)), &document); err != nil {
		return nil, err
	}
	model := mapping{}
	if len(document.Content) > 0 {
		applyTags(document.Content[0], base)
		if err := document.Decode(&model); err != nil {
			return nil, err
		}
	}
	model, err := r.expand(model)
	if err != nil {
		return nil, err
	}
	anchorPaths(model, dir)
	return model, nil
}

// applyTags carries out the tags !reset and !override, which both drop what an earlier file gave a key.
func applyTags(node *yaml.Node, base mapping) {
	if node.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0].Value, pair[1]
		if value.Tag == "!reset" || value.Tag == "!override" {
			delete(base, key)
		}
		if value.Tag != "!reset" {
			applyTags(value, child(base, key))
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}

// child returns the mapping under a key, or nil.
func child(parent mapping, key string) mapping {
	found, _ := parent[key].(mapping)
	return found
}

// children returns the mappings in the list under a key.
func children(parent mapping, key string) (found []mapping) {
	list, _ := parent[key].([]any)
	for _, item := range list {
		if item, ok := item.(mapping); ok {
			found = append(found, item)
		}
	}
	return found
}

// anchorPaths makes the paths of a file in dir relative to the project root. Those of the host stay as they are.
func anchorPaths(model mapping, dir string) {
	anchor := func(entry mapping, key string) {
		if name, ok := entry[key].(string); ok {
			entry[key] = anchored(dir, name)
		}
	}
	services := child(model, "services")
	for name := range services {
		service := child(services, name)
		for _, volume := range children(service, "volumes") {
			if volume["type"] == "bind" {
				anchor(volume, "source")
			}
		}
		for _, file := range children(service, "env_file") {
			anchor(file, "path")
		}
		anchor(child(service, "extends"), "file")
		if build := child(service, "build"); build != nil {
			build["context"] = cmp.Or(build["context"], ".")
			anchor(build, "context")
		}
	}
	for _, kind := range []string{"configs", "secrets"} {
		for name := range child(model, kind) {
			anchor(child(child(model, kind), name), "file")
		}
	}
}

func anchored(dir, name string) string {
	if toolchain.Within(name, wire.ProjectDir) { // as ${PWD} gives
		return path.Join(".", strings.TrimPrefix(name, wire.ProjectDir))
	}
	if path.IsAbs(name) || strings.HasPrefix(name, "~") || strings.ContainsAny(name, `:\`) {
		return name
	}
	return path.Join(dir, name)
}

// inProject reports whether an anchored path is the project's folder or something in it.
func inProject(name string) bool {
	return name == "." || safepath.InProject(name) && !strings.HasPrefix(name, "~") && !strings.ContainsAny(name, `:\`)
}

// include returns the model of an entry of `include`, which has a folder and variables of its own.
func (r *reader) include(written mapping, dir string) (mapping, error) {
	var entry struct {
		Path    []string
		EnvFile []string `yaml:"env_file"`
		Dir     string   `yaml:"project_directory"`
	}
	if err := decode(written, &entry); err != nil || len(entry.Path) == 0 {
		return nil, errors.New("an entry of include has no path")
	}
	for _, names := range [][]string{entry.Path, entry.EnvFile} {
		for i := range names {
			names[i] = anchored(dir, names[i])
		}
	}
	ownDir := anchored(dir, entry.Dir)
	if entry.Dir == "" {
		ownDir = path.Dir(entry.Path[0])
	}
	if entry.EnvFile == nil {
		entry.EnvFile = []string{path.Join(ownDir, ".env")}
	}

	outer := maps.Clone(r.vars)
	defer func() { r.vars = outer }()
	if err := r.addVariables(entry.EnvFile...); err != nil {
		return nil, err
	}
	return r.load(ownDir, entry.Path...)
}

// resolve brings into the model of a file what it includes, and what its services extend.
func (r *reader) resolve(model mapping, dir string) error {
	for _, entry := range children(model, "include") {
		included, err := r.include(entry, dir)
		if err != nil {
			return err
		}
		for _, kind := range []string{"services", "configs", "secrets"} {
			joined := maps.Collect(maps.All(child(included, kind)))
			maps.Copy(joined, child(model, kind))
			model[kind] = joined
		}
	}
	delete(model, "include")
	services := child(model, "services")
	if len(services) > maxServices {
		return fmt.Errorf("it has more than %d services", maxServices)
	}
	for name := range services {
		if err := r.extend(services, name); err != nil {
			return err
		}
	}
	return nil
}

// extend lays a service over the one that it extends, if any.
func (r *reader) extend(services mapping, name string) error {
	service := child(services, name)
	extends := child(service, "extends")
	if extends == nil {
		return nil
	}
	delete(service, "extends") // which also ends a circle
	others := services
	if file, ok := extends["file"].(string); ok {
		model, err := r.parse(file, path.Dir(file), nil)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		others = child(model, "services")
	}
	baseName := fmt.Sprint(extends["service"])
	if child(others, baseName) == nil {
		return fmt.Errorf("the service %s extends %s, which is not defined", name, baseName)
	}
	if err := r.extend(others, baseName); err != nil {
		return err
	}
	extended, err := override.ExtendService(clone(others[baseName]).(mapping), service)
	services[name] = extended
	return err
}

func clone(value any) any {
	switch value := value.(type) {
	case mapping:
		copied := mapping{}
		for key, item := range value {
			copied[key] = clone(item)
		}
		return copied
	case []any:
		var copied []any
		for _, item := range value {
			copied = append(copied, clone(item))
		}
		return copied
	default:
		return value
	}
}
