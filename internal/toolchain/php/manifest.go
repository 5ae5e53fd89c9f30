package php

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/toolchain"
	"gsd/spec"
)

const (
	manifestName = "composer.json"
	lockName     = "composer.lock"
)

// manifest is a composer.json, or a package's entry in a composer.lock.
type manifest struct {
	dir string

	Require      map[string]string
	RequireDev   map[string]string `json:"require-dev"`
	Autoload     autoload
	AutoloadDev  autoload `json:"autoload-dev"`
	Bin          list
	Scripts      map[string]list
	Repositories json.RawMessage
	Config       struct {
		VendorDir     string `json:"vendor-dir"`
		BinDir        string `json:"bin-dir"`
		Authoritative bool   `json:"classmap-authoritative"`
		Plugins       any    `json:"allow-plugins"`
		Platform      struct{ PHP string }
	}
}

type autoload struct{ Classmap list }

// list is a JSON string or an array of them.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*l = list{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// decode reads a JSON file, if there is one. Values of the wrong type are left
// for Composer to judge: PHP writes an empty object as [].
func decode(p toolchain.Project, file string, into any) error {
	if !p.Has(file) {
		return nil
	}
	err := json.Unmarshal([]byte(p.Text(file)), into)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !wrongType {
		return spec.WithHint(fmt.Errorf("read %s: %w", file, err), "mend the file; `composer validate` shows where")
	}
	return nil
}

func readManifest(p toolchain.Project, dir string) (manifest, error) {
	m := manifest{dir: dir}
	err := decode(p, m.in(manifestName), &m)
	return m, err
}

// nearestManifest returns an empty manifest in the user's folder if there is none.
func nearestManifest(p toolchain.Project) (manifest, error) {
	if file, ok := p.Nearest(manifestName); ok {
		return readManifest(p, path.Dir(file))
	}
	return manifest{dir: p.Dir}, nil
}

func (m manifest) in(name string) string { return path.Join(m.dir, name) }

func (m manifest) vendorDir() string { return cmp.Or(m.Config.VendorDir, "vendor") }

func (m manifest) binDir() string { return cmp.Or(m.Config.BinDir, m.vendorDir()+"/bin") }

func (m manifest) requires(name string) bool { return m.Require[name]+m.RequireDev[name] != "" }

type repository struct {
	Type, URL string
	Options   struct{ Symlink *bool }
}

// repositories reads both the array and the object that Composer allows.
func (m manifest) repositories() []repository {
	var listed []repository
	var named map[string]repository
	// Each skips what is not of its shape, such as "packagist.org": false.
	_, _ = json.Unmarshal(m.Repositories, &listed), json.Unmarshal(m.Repositories, &named)
	return slices.AppendSeq(listed, maps.Values(named))
}

// testScript returns the name of the script that runs the tests, or "".
func (m manifest) testScript() string {
	for _, name := range []string{"test", "tests", "phpunit"} {
		if len(m.Scripts[name]) > 0 {
			return name
		}
	}
	return ""
}

// maxLines bounds the work on scripts that run each other.
const maxLines = 200

// calls finds the calls of a program in a script and in the scripts that it runs.
func (m manifest) calls(script, program string) []toolchain.Call {
	var calls []toolchain.Call
	var env []string
	lines := slices.Clone(m.Scripts[script])
	for n := 0; len(lines) > 0 && n < maxLines; n++ {
		line := strings.NewReplacer("@additional_args", "", "@no_additional_args", "").Replace(lines[0])
		lines = lines[1:]
		for _, prefix := range []string{"@composer ", "composer ", "@run-script ", "@run "} {
			if rest, ok := strings.CutPrefix(line, prefix); ok {
				line = "@" + rest
			}
		}
		first, rest, _ := strings.Cut(line, " ")
		name, isReference := strings.CutPrefix(first, "@")
		switch {
		case first == "@putenv":
			env = append(env, rest)
		case isReference && name != "php":
			var inner []string
			for _, innerLine := range m.Scripts[name] {
				inner = append(inner, strings.TrimSpace(innerLine+" "+strings.TrimPrefix(rest, "-- ")))
			}
			lines = append(inner, lines...)
		default:
			for _, call := range toolchain.Calls([]string{"sh", "-c", strings.TrimPrefix(line, "@")}, program) {
				// Composer's @php finds a bare name on PATH, as PHP itself does not.
				if last := len(call.Head) - 1; first == "@php" && call.Head[last] == program {
					call.Head[last] = path.Join(m.binDir(), program)
				}
				if len(env) > 0 {
					call.Head = slices.Concat([]string{"env"}, env, call.Head)
				}
				calls = append(calls, call)
			}
		}
	}
	return calls
}
