package workstation

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/source/private"
	"gsd/reaper/watchdog/wire"
)

// A token in a mirror's address is in the container only while an install runs. At all other times each file holds
// the token's mask. Installers copy the address into lockfiles, logs and records of their own, so the files to mask
// are found by their content. The scripts get the tokens in variables, because an error shows a step's arguments.
const (
	// revealScript restores the tokens in the files that it is given, and in those that were masked before.
	revealScript = `set -e
mkdir -p "$HOME/.config/gsd" && cd "$HOME/.config/gsd"
printf '%s\n' "$@" >>masked
sort -u -o masked masked
sleep 0.02 # so that every file that is written from here on is newer than the list
while IFS= read -r file; do
	if [ -f "$file" ]; then sed -i "$GSD_REVEAL" "$file"; fi
done <masked`
	// maskScript masks the tokens in every file that the install has written.
	// It first deletes the installers' downloads, where a compressed file could hide a token.
	maskScript = `set -e
rm -rf "` + wire.CacheDir + "/" + wire.Downloads + `" "$HOME/.cargo/registry/index"
cd "$HOME/.config/gsd"
find "$@" -xdev -type f -newer masked -exec grep -lF -e "$GSD_TOKENS" {} + >found || true
while IFS= read -r file; do sed -i "$GSD_MASK" "$file"; done <found
cat found >>masked`
	writeScript = `mkdir -p "${1%/*}" && printf %s "$2" >"$1"`
)

// Apply gives the settings to the steps of a plan that install. They thereby become part of the layer's key.
func (s Settings) Apply(plan *toolchain.Steps) {
	var env []toolchain.Var
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, toolchain.Var{Name: name, Value: s.Env[name]})
	}
	var writes []toolchain.Step
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		writes = append(writes, script(writeScript, path.Join(wire.HomeDir, name), private.Masked(s.Files[name])))
	}
	tokens := s.allTokens()
	secrets := slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return isInCargoLock(token, plan.Deps) })
	reveal, mask := s.revealSteps(tokens), maskSteps(secrets)
	withSettings := func(writes, steps []toolchain.Step, renew bool) []toolchain.Step {
		if len(steps) == 0 {
			return nil
		}
		if len(secrets) > 0 && s.toolchain == "rust" {
			steps = slices.Insert(slices.Clone(steps), 0, vendorStep(steps[0], renew))
		}
		steps = slices.Concat(writes, reveal, steps, mask)
		for i := range steps {
			steps[i].Env = slices.Concat(env, steps[i].Env)
		}
		return steps
	}

	plan.Setup = withSettings(writes, plan.Setup, false)
	if plan.Deps == nil {
		plan.Install = withSettings(writes, plan.Install, false)
		return
	}
	plan.Deps.Steps = withSettings(writes, plan.Deps.Steps, true)
	plan.Deps.Whole = withSettings(writes, plan.Deps.Whole, true)
	plan.Install = withSettings(nil, plan.Install, false) // the layer has the files
	if plan.Install == nil && len(secrets) < len(tokens) {
		plan.Install = slices.Concat(reveal, mask) // the project's own settings arrive masked in each run
	}
}

// isInCargoLock reports whether the project has committed a token in a Cargo.lock. The tests can read it there,
// and cargo would rewrite that file if the settings named the registry in another way.
func isInCargoLock(token string, deps *toolchain.Deps) bool {
	if deps == nil {
		return false
	}
	for name, content := range deps.Files {
		if path.Base(name) == "Cargo.lock" && bytes.Contains(content, []byte(token)) {
			return true
		}
	}
	return false
}

// allTokens returns, in order, the tokens in the user's settings and in the project's.
func (s Settings) allTokens() []string {
	tokens := s.tokens()
	for _, masked := range s.projectTokens {
		tokens = append(tokens, masked...)
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// revealSteps returns the step that goes before an install, if there are any tokens.
func (s Settings) revealSteps(tokens []string) []toolchain.Step {
	if len(tokens) == 0 {
		return nil
	}
	var files []string
	for name := range s.Files {
		files = append(files, path.Join(wire.HomeDir, name))
	}
	for name := range s.projectTokens {
		files = append(files, path.Join(wire.ProjectDir, name))
	}
	slices.Sort(files)
	step := script(revealScript, files...)
	step.Env, step.Redact = []toolchain.Var{{Name: "GSD_REVEAL", Value: sedProgram("s/%[2]s/%[1]s/g;", tokens)}}, tokens
	return []toolchain.Step{step}
}

// maskSteps returns the step that goes after an install, if there are any tokens.
func maskSteps(tokens []string) []toolchain.Step {
	if len(tokens) == 0 {
		return nil
	}
	step := script(maskScript, wire.HomeDir, path.Dir(wire.ProjectDir), "/tmp")
	step.Env = []toolchain.Var{
		{Name: "GSD_TOKENS", Value: strings.Join(tokens, "\n")}, {Name: "GSD_MASK", Value: sedProgram("s/%s/%s/g;", tokens)},
	}
	return []toolchain.Step{step}
}

// sedProgram fills in a command for each token, with the token and its mask. No token holds a slash.
func sedProgram(command string, tokens []string) string {
	var program strings.Builder
	for _, token := range tokens {
		fmt.Fprintf(&program, command, token, private.Mask(token))
	}
	return program.String()
}

func script(text string, args ...string) toolchain.Step {
	return toolchain.Step{Argv: append([]string{"sh", "-c", text, "settings"}, args...), Always: true}
}
