// Package playwright installs the browsers that Playwright needs. Its hook reports live events.
package playwright

import (
	_ "embed" // for the script
	"slices"
	"strings"
)

//go:embed browsers.sh
var installScript string

// browsers lists each browser, the words by which a configuration asks for it, and the packages that it needs.
var browsers = []struct{ name, signs, packages string }{
	{"firefox", "firefox Firefox", "firefox-esr libavcodec59 libdbus-glib-1-2"},
	{"webkit", "webkit Safari iPhone iPad", `libwebkitgtk-6.0-4 gstreamer1.0-libav gstreamer1.0-plugins-bad
		libatomic1 libavif15 libevent-2.1-7 libgles2 libopengl0`},
}

// Browsers returns the command that installs the browsers which a configuration names, and the packages for them.
func Browsers(config string) (install, packages []string) {
	install = []string{"sh", "-c", installScript, "playwright", "chromium"}
	packages = []string{"chromium", "fonts-liberation"}
	lines := slices.DeleteFunc(strings.Split(config, "\n"), func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "//")
	})
	config = strings.Join(lines, "\n")
	mentioned := func(sign string) bool { return strings.Contains(config, sign) }
	for _, browser := range browsers {
		if slices.ContainsFunc(strings.Fields(browser.signs), mentioned) {
			install = append(install, browser.name)
			packages = append(packages, strings.Fields(browser.packages)...)
		}
	}
	return install, packages
}
