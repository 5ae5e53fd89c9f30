package node

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"gsd/internal/lang/toolchain"
)

// installSettings begin the names of the variables that change an install. After the package managers' own
// come those of the packages that download a program of their own, such as CYPRESS_INSTALL_BINARY.
const installSettings = `NPM_ PNPM_ YARN_ BUN_CONFIG_
	CYPRESS_INSTALL_ CYPRESS_DOWNLOAD_ PUPPETEER_ ELECTRON_SKIP_ ELECTRON_MIRROR SENTRYCLI_ PRISMA_ENGINES_ SCARF_`

// planInstall plans a layer with the package manager, the npm packages of other tools
// and, if wanted, the third-party packages.
func (w *workspace) planInstall(p *toolchain.Steps, r toolchain.Input, tools []string) (err error) {
	m := w.manager
	w.planDownloads(p)
	d := &toolchain.Deps{Settings: strings.Fields(installSettings)}
	if m.source != "" {
		tools = append(tools, m.source)
	}
	for _, tool := range tools {
		d.Steps = append(d.Steps, w.toolStep(tool))
	}
	d.Whole = d.Steps
	switch {
	case r.NoInstall:
	case m.name == "deno":
		p.Install = w.denoInstall(r.Frozen)
		d.Whole = slices.Concat(d.Whole, p.Install)
	case len(w.root.deps) == 0 && len(w.members) == 0 && !m.berry: // Yarn Berry runs no script before an install
		p.Install = w.lifecycleSteps(w.all())
		d.Whole = slices.Concat(d.Whole, p.Install)
	default:
		err = w.planPackages(p, d, r)
	}
	if len(d.Steps) > 0 {
		p.Deps = d
	}
	return err
}

// toolStep installs an npm package outside the project, unless an earlier layer has it.
func (w *workspace) toolStep(tool string) toolchain.Step {
	argv := []string{"npm", "install", "--global", "--prefix=" + toolsDir, tool}
	if w.windows {
		return toolchain.Step{Argv: argv}
	}
	mark := toolsDir + "/has-" + url.PathEscape(tool)
	once := []string{"sh", "-c", `test -e "$0" || { "$@" && touch "$0"; }`, mark}
	return toolchain.Step{Argv: append(once, argv...), Name: "the install of " + tool}
}

// planPackages adds the third-party packages to a layer.
func (w *workspace) planPackages(p *toolchain.Steps, d *toolchain.Deps, r toolchain.Input) error {
	m, tools := w.manager, d.Steps
	outside, err := w.outsideInstalls()
	if err != nil {
		return err
	}
	inRoot := func(commands ...[]string) (steps []toolchain.Step) {
		for _, argv := range commands {
			steps = append(steps, toolchain.Step{Argv: argv, Dir: w.root.dir})
		}
		return steps
	}
	inLayer, install := inRoot(m.install...), inRoot(m.install...)
	var check []toolchain.Step
	if r.Frozen && slices.ContainsFunc(m.locks, func(lock string) bool { return w.Has(w.inRoot(lock)) }) {
		install[0].Argv = m.frozen
		// The npm of an old Node empties node_modules even in a dry run.
		if major, _ := strconv.Atoi(r.Version); m.check != nil && (major >= 20 || m.name != "npm") {
			check = inRoot(m.check)
		} else {
			inLayer = install
		}
	}
	d.Whole = slices.Concat(tools, outside, install)

	copied := w.copiedMembers()
	if len(w.lifecycleSteps(copied)) > 0 {
		// A copy must hold what the package's scripts make, and those may read any file.
		p.Install = slices.Concat(outside, install)
		return nil
	}
	list, rerun := w.postinstallSteps()
	d.Steps = slices.Concat(tools, outside, inLayer, []toolchain.Step{list})
	p.Install = slices.Concat(check, []toolchain.Step{rerun}, w.lifecycleSteps(w.all()))
	if !w.windows {
		d.Whole = slices.Concat(tools, outside, []toolchain.Step{rerun}, install) // for those of an earlier layer
	}
	if lock := w.inRoot(m.locks[0]); !w.Has(lock) && !m.berry {
		d.Discard = []string{lock}
	}
	err = w.addInputs(d, copied)
	d.Quick = true
	if m.name == "npm" || m.name == "pnpm" { // which remove what is no longer wanted
		d.SetFamily(fmt.Sprint(tools), append(slices.Clone(m.locks), manifestName)...)
	}
	return err
}

// planDownloads has the package managers keep what they fetch.
func (w *workspace) planDownloads(p *toolchain.Steps) {
	set := func(name, value string) {
		p.DownloadEnv = append(p.DownloadEnv, toolchain.Var{Name: name, Value: value})
	}
	p.Downloads = []string{"npm"}
	set("npm_config_cache", toolchain.DownloadsDir("npm"))
	if !w.npmrcMentions("fetch-timeout") {
		// npm would wait five minutes before it gave up a silent connection and tried again.
		set("npm_config_fetch_timeout", "60000")
	}
	if w.manager.name == "pnpm" {
		p.Downloads = append(p.Downloads, "pnpm")
		for _, prefix := range []string{"npm_config_", "pnpm_config_"} { // the second from pnpm 11 on
			set(prefix+"store_dir", toolchain.DownloadsDir("pnpm"))
			set(prefix+"cache_dir", toolchain.DownloadsDir("pnpm")+"/metadata")
			set(prefix+"optimistic_repeat_install", "false") // which would skip the project's own scripts
			set(prefix+"package_import_method", "copy")
		}
	}
}

// copiedMembers lists the workspace's packages of which the install puts a copy, and no link, among the dependencies.
func (w *workspace) copiedMembers() []*pkg {
	var local []string
	for _, p := range w.all() {
		local = append(local, w.localSources(p, slices.Collect(maps.Values(p.deps)))...)
	}
	injected := func(*pkg) bool { return false }
	if w.manager.name == "pnpm" && w.mayInject() {
		lock := w.Text(w.inRoot("pnpm-lock.yaml"))
		injected = func(p *pkg) bool {
			return lock == "" || strings.Contains(lock, "file:"+strings.TrimPrefix(p.dir, w.root.dir+"/"))
		}
	}
	return slices.DeleteFunc(slices.Clone(w.members), func(p *pkg) bool {
		return !slices.Contains(local, p.dir) && !injected(p)
	})
}

// mayInject reports whether pnpm is told to inject workspace packages.
func (w *workspace) mayInject() bool {
	injects := func(p *pkg) bool { return bytes.Contains(p.fields["dependenciesMeta"], []byte(`"injected"`)) }
	return w.npmrcMentions("inject-workspace-packages=true") ||
		strings.Contains(w.Text(w.inRoot("pnpm-workspace.yaml")), "injectWorkspacePackages: true") ||
		slices.ContainsFunc(w.all(), injects)
}

// addInputs gives the layer every file that the install reads.
func (w *workspace) addInputs(d *toolchain.Deps, copied []*pkg) error {
	pnpm, err := w.pnpmSettings(w.root.dir)
	if err != nil {
		return err
	}
	var inputs []string
	patches := slices.AppendSeq(w.root.stringsIn("patchedDependencies"), maps.Values(pnpm.Patches))
	inManifest := field[struct{ PatchedDependencies map[string]string }](w.root, "pnpm")
	patches = slices.AppendSeq(patches, maps.Values(inManifest.PatchedDependencies))
	for _, name := range slices.Concat(w.manager.locks, w.manager.inputs, []string{".npmrc"}, patches) {
		inputs = append(inputs, w.inRoot(name))
	}
	overrides := slices.AppendSeq(w.root.stringsIn("overrides", "resolutions", "pnpm"), maps.Values(pnpm.Overrides))
	local := w.localSources(w.root, overrides)
	for _, p := range w.all() {
		local = append(local, w.localSources(p, slices.Collect(maps.Values(p.deps)))...)
	}
	for _, p := range w.members {
		inputs = append(inputs, path.Join(p.dir, ".npmrc"))
		for _, bin := range p.stringsIn("bin") { // linked only if it is there
			inputs = append(inputs, path.Join(p.dir, bin))
		}
	}
	for _, p := range copied {
		local = append(local, p.dir)
	}
	for i := 0; i < len(local); i++ { // grows by the local packages' own local dependencies
		p, err := w.pkgAt(local[i])
		if err != nil {
			return err
		}
		if p != nil && !slices.Contains(local[:i], local[i]) {
			local = append(local, w.localSources(p, slices.Collect(maps.Values(p.deps)))...)
		}
	}

	var names []string
	for _, input := range append(inputs, local...) {
		names = append(names, input)
		names = append(names, w.Under(input)...)
	}
	if err := d.Copy(w.Source, names...); err != nil {
		return err
	}
	for _, p := range w.all() {
		if !p.exists() {
			continue
		}
		manifest, err := p.withoutScripts()
		if err != nil {
			return err
		}
		d.Write(p.file(), manifest)
	}
	return nil
}

// localSources lists the folders, archives and patches of the project that dependency specifiers name.
func (w *workspace) localSources(p *pkg, specifiers []string) []string {
	var sources []string
	for _, specifier := range specifiers {
		protocol, target, ok := strings.Cut(specifier, ":")
		switch {
		case !ok && (strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../")):
			target = specifier
		case protocol == "patch":
			_, target, _ = strings.Cut(target, "#")
			target, _ = url.PathUnescape(target) // one that is malformed fails the install
		case !ok || protocol != "file" && protocol != "link" && protocol != "portal":
			continue
		}
		source := path.Join(p.dir, target)
		if fromRoot, ok := strings.CutPrefix(target, "~/"); ok {
			source = w.inRoot(fromRoot)
		}
		// A link to one of the workspace's own packages needs only its package.json.
		linked := protocol != "file" || w.manager.name == "npm" && !w.npmrcMentions("install-links=true")
		if !linked || !slices.ContainsFunc(w.all(), func(own *pkg) bool { return own.dir == source }) {
			sources = append(sources, source)
		}
	}
	return sources
}

// headStart gives the usual layer to a command that makes node_modules follow the lockfile, whatever it held before.
func headStart(r toolchain.Input, install [][]string) (*toolchain.Deps, []toolchain.Step, error) {
	w, err := load(r.Source)
	if err != nil {
		return nil, nil, err
	}
	if w.manager.name == "yarn" && !w.manager.berry && len(w.members) > 0 {
		return nil, nil, nil // with nothing to install, it would skip the members' scripts
	}
	pattern := "^" + w.manager.name + `( ci\b|( install| i)?( --(no-)?(frozen-lockfile|immutable|audit|fund))*$)`
	layer, _, err := toolchain.HeadStartFor(pattern, plan)(r, install)
	_, rerun := w.postinstallSteps()
	return layer, []toolchain.Step{rerun}, err
}
