package node

import (
	"slices"
	"strings"

	"gsd/internal/toolchain"
)

// inertSettings are the common settings of .npmrc that have no bearing on how npm runs a script.
const inertSettings = `access audit audit-level engine-strict fund git-tag-version install-links legacy-peer-deps lockfile-version
	min-release-age omit-lockfile-registry-resolved package-lock prefer-offline progress provenance registry save save-exact
	save-prefix sign-git-tag strict-peer-deps tag-version-prefix update-notifier`

// npmrcMentions reports whether the project's .npmrc has one of these settings.
func (w *workspace) npmrcMentions(settings ...string) bool {
	text := strings.NewReplacer(" ", "", "\t", "").Replace("\n" + w.Text(w.inRoot(".npmrc")))
	return slices.ContainsFunc(settings, func(setting string) bool { return strings.Contains(text, "\n"+setting) })
}

// npmrcEnv returns the variables by which npm passes the project's .npmrc on to
// a script. It reports false if the file has more to say than that.
func (w *workspace) npmrcEnv() (env []toolchain.Var, complete bool) {
	for line := range strings.Lines(w.Text(w.inRoot(".npmrc"))) {
		key, value, assigned := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || strings.ContainsAny(key[:1], "#;@/") { // a comment, or a registry's setting, which npm keeps to itself
			continue
		}
		if !assigned || !among(key, inertSettings) || strings.ContainsAny(value, `$"'#;\`) {
			return nil, false
		}
		if value == "false" {
			value = ""
		}
		env = append(env, toolchain.Var{Name: "npm_config_" + strings.ReplaceAll(key, "-", "_"), Value: value})
	}
	return env, true
}
