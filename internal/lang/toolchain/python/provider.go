package python

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gsd/internal/lang/shell"
	"gsd/internal/lang/toolchain"
)

// distributions names the common packages whose name is not made from their module's.
var distributions = map[string]string{
	"pil": "pillow", "sklearn": "scikit-learn", "skimage": "scikit-image", "cv2": "opencv-python",
	"bs4": "beautifulsoup4", "rest-framework": "djangorestframework", "mysqldb": "mysqlclient", "attr": "attrs",
}

// provides reports whether a requirement is likely the one that has a module.
func provides(requirement, module string) bool {
	top, _, _ := strings.Cut(module, ".")
	top = canonical(top)
	names := []string{top, canonical(module), "py" + top, "python-" + top, top + "-binary", distributions[top]}
	return slices.Contains(names, requirementName(requirement))
}

// Provider finds where the project in the Source's Dir lists the package of a module.
// It returns that place, such as "the extra codec", and the command that installs it.
func Provider(p toolchain.Source, module string) (place, command string) {
	_, dir := manifest(p)
	k, _ := readPackage(p, dir) // the install has reported a bad file
	isWanted := func(requirement string) bool { return provides(requirement, module) }
	install := func(args ...string) string {
		return shell.Script(append([]string{"python", "-m", "pip", "install"}, args...))
	}
	for _, name := range slices.Sorted(maps.Keys(k.extras)) {
		switch {
		case !slices.ContainsFunc(k.extras[name], isWanted):
		case k.installable:
			return "the extra " + name, install("-e", fmt.Sprintf("%s[%s]", toolchain.Arg(p.Dir, dir), name))
		default:
			return "the extra " + name, install(k.extras[name]...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(k.groups)) {
		if i := slices.IndexFunc(k.groups[name], isWanted); i >= 0 {
			return "the dependency group " + name, install(k.groups[name][i])
		}
	}
	for entry := range iniEntries(toxINI(p, k)) {
		if requirement := toxCondition().ReplaceAllString(entry.value, ""); entry.key == "deps" && isWanted(requirement) {
			return "tox's [" + entry.section + "]", install(requirement)
		}
	}
	return "", ""
}
