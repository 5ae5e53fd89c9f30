package private

import (
	"path"
	"slices"
	"strings"

	"gsd/internal/sys/lazy"
)

// Installer describes one kind of settings file.
type Installer struct {
	Toolchain string
	Format    Format
	// keys are the settings that may be sent. A dot leads into a table, and * stands for any text.
	keys string
}

// The keys that say where packages come from, in a project's settings and in the user's own.
const (
	UVMirrors = `index.name index.url index.default index.explicit index.format default-index index-url extra-index-url
		index-strategy allow-insecure-host`
	CargoMirrors = `source.*.replace-with source.*.registry source.*.git source.*.branch source.*.tag source.*.rev
		source.*.directory source.*.local-registry registries.*.index registries.*.protocol registry.default`
)

// installers holds the settings files by the end of their paths.
var installers = map[string]Installer{
	".npmrc": {"node", INI, `registry @*:registry replace-registry-host install-strategy before min-release-age
		minimum-release-age* node-linker node-options node-version use-node-version script-shell omit* include* tag
		*hoist-pattern* resolution-mode link-workspace-packages package-import-method save-prefix lockfile-version
		loglevel fetch-* maxsockets network-concurrency cpu os libc *_mirror *-mirror *_binary_host *_binary_site`},
	".yarnrc": {"node", yarnrcFormat, `registry @*:registry yarn-path yarn-offline-mirror network-timeout
		network-concurrency save-prefix --*modules-folder`},
	".yarnrc.yml": {"node", yamlFormat, `nodeLinker yarnPath npmRegistryServer npmScopes.*.npmRegistryServer nmMode
		nmHoistingLimits pnpMode pnpFallbackMode compressionLevel cacheFolder checksumBehavior defaultSemverRangePrefix
		httpTimeout httpRetry unsafeHttpWhitelist npmMinimalAgeGate plugins plugins.path plugins.spec plugins.checksum
		supportedArchitectures.* packageExtensions.*.dependencies.* packageExtensions.*.peerDependencies.*`},
	"bunfig.toml": {"node", TOML, `preload jsx* loader.* logLevel run.shell test.preload test.root test.timeout
		test.coverage* test.coverageThreshold.* install.registry install.registry.url install.scopes.*
		install.scopes.*.url install.linker install.auto install.minimumReleaseAge*`},
	"pip.conf": {"python", PythonINI, `*.index-url *.extra-index-url *.find-links *.trusted-host *.only-binary
		*.no-binary *.constraint *.timeout *.retries`},
	"uv.toml": {"python", TOML, UVMirrors + ` find-links exclude-newer prerelease resolution fork-strategy link-mode
		python-preference required-version no-*-package pip.index-url pip.extra-index-url`},
	"poetry.toml": {"python", TOML, `repositories.*.url installer.max-workers installer.no-binary installer.only-binary`},
	"pdm.toml":    {"python", TOML, `pypi.url pypi.*.url pypi.*.type strategy.* venv.backend`},
	".cargo/config.toml": {"rust", TOML, CargoMirrors + ` resolver.* alias.* build.jobs build.target build.target-dir
		build.rustflags build.rustdocflags target.*.rustflags target.*.runner target.*.linker profile.*.* profile.*.*.*
		profile.*.package.*.* patch.*.*.path patch.*.*.git patch.*.*.branch patch.*.*.tag patch.*.*.rev paths
		unstable.* net.retry http.timeout env.RUST_BACKTRACE env.RUST_LOG env.RUST_MIN_STACK env.RUST_TEST_THREADS`},
}

// InstallerOf returns the kind of a file, if it holds an installer's settings.
func InstallerOf(name string) (Installer, bool) {
	dir, base := path.Split(name)
	if path.Base(dir) == ".cargo" {
		base = ".cargo/" + base
	}
	installer, ok := installers[base]
	return installer, ok
}

// variable matches a value that only names a variable, as --install-secret needs.
var variable = lazy.Regexp(`^\$\{\w+\??\}$`)

func isSwitch(value any) bool {
	return value == true || value == false || value == "true" || value == "false"
}

// Filter returns what may be sent of a project's settings, and the keys that it left out.
// Besides the allowed keys it keeps the switches and the names of variables, since neither can be a secret.
func (i Installer) Filter(text string) (kept string, dropped []string, err error) {
	settings, err := i.Format.Decode(text)
	if err != nil {
		return "", nil, err
	}
	settings = Keep(settings, func(key []string, value any) bool {
		text, _ := value.(string)
		if Allows(i.keys, key) || isSwitch(value) || variable().MatchString(text) {
			return true
		}
		dropped = append(dropped, strings.Join(key, "."))
		return false
	})
	slices.Sort(dropped)
	return i.Format.Encode(settings), slices.Compact(dropped), nil
}

// Allows reports whether a key, given as its path through the tables, is in a list of allowed ones.
func Allows(allowed string, key []string) bool {
	matches := func(pattern, name string) bool {
		ok, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "-")) // the patterns are valid
		return ok
	}
	return slices.ContainsFunc(strings.Fields(allowed), func(pattern string) bool {
		return slices.EqualFunc(strings.Split(pattern, "."), key, matches)
	})
}

// Keep returns the settings that are wanted, with no logins in their URLs. It asks about each single value.
func Keep(settings map[string]any, wanted func(key []string, value any) bool) map[string]any {
	kept, _ := keep(nil, settings, wanted).(map[string]any)
	return kept
}

// keep returns nil if nothing in a value is wanted.
func keep(key []string, value any, wanted func([]string, any) bool) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, inner := range value {
			if inner = keep(append(slices.Clip(key), name), inner, wanted); inner != nil {
				kept[WithoutLogin(name)] = inner
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if item = keep(key, item, wanted); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	}
	if !wanted(key, value) {
		return nil
	}
	if text, isText := value.(string); isText {
		return WithoutLogin(text)
	}
	return value
}
