package workstation

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"gsd/internal/source/private"
)

// Settings are the user's own for an installer, in a form that a container can use.
type Settings struct {
	Env map[string]string
	// Files are by their path from the home. A project's own settings override a file, but not a variable.
	Files map[string]string

	toolchain     string
	projectTokens map[string][]string // [Filter.MaskedTokens], less those of other toolchains
}

// Filter says which of the user's settings are wanted.
type Filter struct {
	// MirrorsOnly leaves out the flags that change what is installed, which CI would not have.
	MirrorsOnly bool
	// Secrets name the variables that the install is given.
	Secrets []string
	// MaskedTokens holds, by path, the tokens that are masked in the project's own files.
	MaskedTokens map[string][]string
}

// installers reads the user's settings for each toolchain.
var installers = map[string]func(Settings, Filter){
	"node": Settings.addNpm, "python": Settings.addPython, "go": Settings.addGo, "rust": Settings.addCargo,
}

// InstallSettings returns the user's settings for the installers of each toolchain.
func InstallSettings(r Filter) map[string]Settings {
	all := map[string]Settings{}
	for toolchain, add := range installers {
		s := Settings{map[string]string{}, map[string]string{}, toolchain, map[string][]string{}}
		for name, tokens := range r.MaskedTokens {
			if installer, _ := private.InstallerOf(name); installer.Toolchain != toolchain {
				tokens = nil // a lockfile holds only tokens that some settings hold too
			}
			s.projectTokens[name] = tokens
		}
		add(s, r)
		all[toolchain] = s
	}
	return all
}

// Tokens returns the tokens in the addresses of all the user's mirrors.
func Tokens() (tokens []string) {
	for _, s := range InstallSettings(Filter{}) {
		tokens = append(tokens, s.tokens()...)
	}
	slices.Sort(tokens)
	return tokens
}

func (s Settings) tokens() []string {
	texts := slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Files))
	return private.Tokens(strings.Join(texts, "\n"))
}

// wanted returns the names of the settings to pass on, out of two lists of words.
func (r Filter) wanted(mirrors, flags string) []string {
	if r.MirrorsOnly {
		return strings.Fields(mirrors)
	}
	return strings.Fields(mirrors + " " + flags)
}

// set passes on the first of a variable's values that is not empty, if a container can use it.
func (s Settings) set(variable string, values ...string) {
	for _, value := range values {
		if value == "" {
			continue
		}
		if usable, ok := portable(value); ok {
			s.Env[variable] = usable
		}
		return
	}
}

// variableOf spells a setting as a variable: "index-url" with the prefix "PIP_" is PIP_INDEX_URL.
func variableOf(prefix, key string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// readINI returns the settings in one section of a file. The section "" is what comes before any other.
func readINI(format private.Format, file, section string) map[string]string {
	settings, _ := format.Decode(read(file)) // its own tool explains a bad file best
	if section != "" {
		settings, _ = settings[section].(map[string]any)
	}
	texts := map[string]string{}
	for key, value := range settings {
		texts[key], _ = value.(string)
	}
	return texts
}

// addTOML passes on the allowed keys of a TOML file, and returns them. It leaves
// out a whole table if any value in it is of use only on the workstation.
func (s Settings) addTOML(source, target string, allowed []string) map[string]any {
	all, _ := private.TOML.Decode(read(source)) // its own tool explains a bad file best
	var local []string
	kept := private.Keep(all, func(key []string, value any) bool {
		if !private.Allows(strings.Join(allowed, " "), key) {
			return false
		}
		last := key[len(key)-1]
		if _, ok := portable(fmt.Sprint(value)); !ok || last == "directory" || last == "local-registry" {
			local = append(local, key[0])
		}
		return true
	})
	for _, key := range local {
		delete(kept, key)
	}
	if len(kept) > 0 {
		s.Files[target] = private.TOML.Encode(kept)
	}
	return kept
}

func (s Settings) addGo(Filter) {
	file := os.Getenv("GOENV")
	if dir, err := os.UserConfigDir(); file == "" && err == nil {
		file = path.Join(dir, "go", "env")
	}
	saved := readINI(private.INI, file, "")
	for name := range strings.FieldsSeq("GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB GOINSECURE") {
		s.set(name, os.Getenv(name), saved[name])
	}
}
