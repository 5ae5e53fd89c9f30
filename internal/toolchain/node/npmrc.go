package node

import (
	"slices"
	"strings"
)

// npmrcMentions reports whether the project's .npmrc has one of these settings.
func (w *workspace) npmrcMentions(settings ...string) bool {
	text := strings.NewReplacer(" ", "", "\t", "").Replace("\n" + w.Text(w.inRoot(".npmrc")))
	return slices.ContainsFunc(settings, func(setting string) bool { return strings.Contains(text, "\n"+setting) })
}
