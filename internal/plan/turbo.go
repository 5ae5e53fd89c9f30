package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
)

// turboNotes names the user's variables that turbo will keep from the tests, as it does in a shell.
func (in Input) turboNotes(p suiteRun) []string {
	i := slices.IndexFunc(p.Calls, func(call suite.Call) bool { return slices.Contains(call.Words, "turbo") })
	if i < 0 {
		return nil
	}
	env := maps.Clone(p.Config.Env)
	if env == nil {
		env = map[string]string{}
	}
	maps.Copy(env, in.Spec.Env)
	config, _ := toolchain.Source{Tree: in.Files.Tree, Dir: p.Calls[i].Dir}.Nearest("turbo.json", "turbo.jsonc")
	settings := in.Files.Text(config) + strings.Join(p.Calls[i].Words, " ") + env["TURBO_ENV_MODE"]
	if strings.Contains(settings, "loose") {
		return nil
	}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		listed := slices.ContainsFunc(strings.Split(settings, `"`), func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // most of the file's texts are no patterns
			return matches
		})
		always := slices.Contains([]string{"CI", "TZ", "LANG", "PATH", "HOME", "NODE_OPTIONS"}, name)
		if !listed && !always && !strings.HasPrefix(name, "TURBO_") {
			notes = append(notes, fmt.Sprintf("turbo's strict mode keeps %s from the tests; "+
				"list it under passThroughEnv in %s, or add --env TURBO_ENV_MODE=loose", name, config))
		}
	}
	return notes
}
