package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"gsd/internal/sys/decode"
)

// Config is the user's own configuration: their machines and their defaults.
type Config struct {
	Defaults struct {
		Targets []string `toml:"targets"`
		Pin     string   `toml:"pin"`
		Exclude []string `toml:"exclude"`
		// InstallSecrets name variables that every install gets, where they are set.
		InstallSecrets []string `toml:"install_secrets"`
		// Standby is how long the next run's sandbox is kept ready. It is 0 for off.
		Standby DurationOrOff `toml:"standby"`
	} `toml:"defaults"`
	Benches []Bench `toml:"benches"`
	// Versions gives each target's expected image-version sentinel.
	Versions map[string]string `toml:"versions"`
	// Node gives each target's matrix.
	Node   map[string][]string `toml:"node"`
	Images struct {
		Repository string `toml:"repository"`
		// Mirror is a registry that stands in for Docker Hub, for the images of a cluster's services.
		Mirror string `toml:"mirror"`
	} `toml:"images"`
	Testing struct {
		Command Command `toml:"command"`
	} `toml:"testing"`
	Limits  LimitsConfig `toml:"limits"`
	Storage Storage      `toml:"storage"`
}

// Bench is a machine with a Docker engine, or a namespace of a Kubernetes cluster.
type Bench struct {
	Name     string `toml:"name"`
	Host     string `toml:"host"` // an SSH host or alias, Local, a Docker URL or a cluster's address
	OS       string `toml:"os"`
	Platform string `toml:"platform"`
	Capacity int    `toml:"capacity"`
	ClusterSettings
}

// Local is the host of the engine that the docker command would use.
const Local = "local"

// ContainerOS returns the system that the bench's containers run.
func (b Bench) ContainerOS() string { return ContainerOS(b.OS) }

// ContainerOS returns the system that a target's containers run.
func ContainerOS(target string) string {
	if target == MacOS {
		return Linux
	}
	return target
}

// LimitsConfig is the [limits] table of either file.
type LimitsConfig struct {
	Memory       Size     `toml:"memory,omitempty"`
	CPUs         float64  `toml:"cpus,omitempty"`
	Pids         int64    `toml:"pids,omitempty"`
	Network      string   `toml:"network,omitempty"`
	HardCap      Duration `toml:"hard_cap,omitempty"`
	SetupTimeout Duration `toml:"setup_timeout,omitempty"`
	StallTimeout Duration `toml:"stall_timeout,omitempty"`
}

func (c LimitsConfig) check(fault func(key string, err error)) {
	fault("limits.memory", Limits{Memory: c.Memory}.checkLimits())
	fault("limits.cpus", Limits{CPUs: c.CPUs}.checkLimits())
	fault("limits.pids", Limits{Pids: c.Pids}.checkLimits())
}

// Storage says how much gsd keeps.
type Storage struct {
	ArtifactTTL   Duration `toml:"artifact_ttl"`
	KeepLastRuns  int      `toml:"keep_last_runs"`
	KeepArtifacts bool     `toml:"keep_artifacts"` // never remove a run
	CacheLimit    Size     `toml:"cache_limit"`    // on each bench
}

// ParseConfig reads the user's configuration, the content of the file name, and
// fills in its defaults. An empty one is valid.
func ParseConfig(name string, r io.Reader) (Config, error) {
	c := Config{Storage: Storage{ArtifactTTL: Duration{7 * 24 * time.Hour}, KeepLastRuns: 50, CacheLimit: 10 << 30}}
	doc, err := decode.TOML(name, r, &c)
	if err != nil {
		return Config{}, err
	}
	if len(c.Benches) == 0 {
		c.Benches = []Bench{{Name: Local, Host: Local}}
	}
	checks := checker{doc: doc}
	for i := range c.Benches {
		fault := func(key string, err error) { checks.fault(fmt.Sprintf("benches.%d.%s", i, key), err) }
		fault(c.Benches[i].normalise(c.Benches[:i]))
		fault(c.Benches[i].checkCluster(c.Images.Repository, c.Images.Mirror))
	}
	c.Defaults.Targets, err = normaliseTargets(c.Defaults.Targets)
	checks.fault("defaults.targets", err)
	c.Versions = byTarget(&checks, "versions", c.Versions, checkVersion)
	c.Node = byTarget(&checks, "node", c.Node, normaliseMajors)
	if c.Storage.KeepLastRuns < 1 {
		checks.fault("storage.keep_last_runs", WithHint(errors.New("less than 1"), "the default is 50"))
	}
	checks.fault("defaults.pin", c.CheckBenchNames(c.Defaults.Pin))
	checks.fault("defaults.exclude", c.CheckBenchNames(c.Defaults.Exclude...))
	_, err = parseCommand(c.Testing.Command)
	checks.fault("testing.command", err)
	c.Limits.check(checks.fault)
	return c, checks.first
}

// checker keeps the first mistake that is found in a file.
type checker struct {
	doc   decode.Document
	first error
}

// fault notes that a key has a mistake, unless err is nil.
func (c *checker) fault(key string, err error) {
	if c.first == nil {
		c.first = c.doc.ErrorAt(key, err)
	}
}

// normalise checks a bench against those before it, and returns the key at fault.
func (b *Bench) normalise(earlier []Bench) (key string, err error) {
	looksLikeOption := strings.HasPrefix(strings.TrimPrefix(b.Host, "ssh://"), "-") || strings.Contains(b.Host, "@-")
	switch {
	case b.Name == "" || !hasOnly(b.Name, "._-"):
		return "name", WithHint(fmt.Errorf("%q is not a bench's name", b.Name),
			"give each bench a name of letters, digits, . _ and -")
	case slices.ContainsFunc(earlier, func(e Bench) bool { return e.Name == b.Name }):
		return "name", WithHint(fmt.Errorf("two benches are named %q", b.Name), "rename one of them")
	case b.Host == "" || looksLikeOption:
		return "host", WithHint(fmt.Errorf("%q is not a host", b.Host),
			`give an SSH host or alias, "local", or a Docker URL; none starts with -`)
	case b.Capacity < 0:
		return "capacity", WithHint(fmt.Errorf("%d is negative", b.Capacity),
			"give the number of containers that may run at once")
	case b.Platform != "" && (!strings.Contains(b.Platform, "/") || !hasOnly(b.Platform, "/")):
		return "platform", WithHint(fmt.Errorf("%q is not a platform", b.Platform), `write it like "linux/arm64"`)
	}
	if strings.EqualFold(b.Host, Local) {
		b.Host = Local
	}
	b.OS, err = normaliseTarget(cmp.Or(b.OS, Linux))
	return "os", err
}

func checkVersion(version string) (string, error) {
	if version == "" || len(version) > 100 || !hasOnly(version, "._-") {
		return "", WithHint(fmt.Errorf("%q is not a version", version), `write it like "v1.5.0"`)
	}
	return version, nil
}

// byTarget normalises the keys and the values of a table that has an entry for each target.
func byTarget[V any](checks *checker, table string, entries map[string]V, normalise func(V) (V, error)) map[string]V {
	result := map[string]V{}
	for key, value := range entries {
		target, err := normaliseTarget(key)
		checks.fault(table+"."+key, err)
		result[target], err = normalise(value)
		checks.fault(table+"."+key, err)
	}
	return result
}

// CheckBenchNames refuses a name that is neither empty nor that of a bench.
func (c Config) CheckBenchNames(names ...string) error {
	var known []string
	for _, b := range c.Benches {
		known = append(known, b.Name)
	}
	for _, name := range names {
		if name != "" && !slices.Contains(known, name) {
			return WithHint(fmt.Errorf("no bench is named %q", name), "the benches are: %s", strings.Join(known, ", "))
		}
	}
	return nil
}

// BenchesFor returns the benches that may run a target of s.
func (c Config) BenchesFor(s Spec, target string) ([]Bench, error) {
	if err := c.CheckBenchNames(append([]string{s.Bench}, s.Exclude...)...); err != nil {
		return nil, err
	}
	exclude, pin := s.Exclude, s.Bench
	if len(exclude) == 0 && s.Bench == "" {
		exclude = c.Defaults.Exclude
	}
	all := slices.DeleteFunc(slices.Clone(c.Benches), func(b Bench) bool { return b.OS != target })
	if len(all) == 0 {
		return nil, WithHint(fmt.Errorf("no bench runs %s", target),
			"add a [[benches]] entry with os = %q to the configuration", target)
	}
	// The default pin holds for the target that its bench runs, and leaves the others free.
	hasPinned := slices.ContainsFunc(all, func(b Bench) bool { return b.Name == c.Defaults.Pin })
	if pin == "" && hasPinned && !slices.Contains(exclude, c.Defaults.Pin) {
		pin = c.Defaults.Pin
	}
	allowed := slices.DeleteFunc(all, func(b Bench) bool {
		return slices.Contains(exclude, b.Name) || pin != "" && b.Name != pin
	})
	if len(allowed) == 0 {
		return nil, WithHint(fmt.Errorf("every bench that runs %s is ruled out", target),
			"change --bench, --exclude or their [defaults]")
	}
	return allowed, nil
}

// TargetsFor returns the targets of s. Only the check before a push covers all the default ones.
func (c Config) TargetsFor(s Spec) []string {
	if s.Target != "" {
		return []string{s.Target}
	}
	if len(s.Targets) > 0 {
		return s.Targets
	}
	if i := slices.IndexFunc(c.Benches, func(b Bench) bool { return b.Name == s.Bench }); i >= 0 {
		return []string{c.Benches[i].OS}
	}
	switch defaults := c.Defaults.Targets; {
	case len(defaults) == 0:
		return []string{Linux}
	case s.Check:
		return defaults
	default:
		return defaults[:1]
	}
}

// CheckNotPipe refuses a named pipe in a file's place, since opening one waits for a writer.
func CheckNotPipe(name string) error {
	info, err := os.Stat(name)
	if err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return WithHint(fmt.Errorf("%s is a pipe", name), "put a regular file in its place")
	}
	return nil
}
