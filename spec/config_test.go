package spec

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func wantError(t *testing.T, input string, err error, texts ...string) {
	t.Helper()
	if err == nil || HintOf(err) == "" {
		t.Errorf("%q: got %v, want an error with a hint", input, err)
		return
	}
	for _, text := range texts {
		if said := err.Error() + "\n" + HintOf(err); !strings.Contains(said, text) {
			t.Errorf("%q: %q lacks %q", input, said, text)
		}
	}
}

const fullConfig = `
[defaults]
targets = ["linux", "macos-container"]
pin = "a"
[[benches]]
name = "a"
host = "a.local"
[[benches]]
name = "b"
host = "b.local"
[[benches]]
name = "mini"
host = "mini.local"
os = "macOS"
[versions]
linux = "v1.5.0"
[node]
linux = ["22", "v24"]
[testing]
command = ["npm", "test"]
[limits]
memory = "4g"
cpus = 2
hard_cap = "10m"
[storage]
artifact_ttl = "2d"
`

func TestConfigAsPeopleSaveIt(t *testing.T) {
	want, err := ParseConfig("c", strings.NewReader(fullConfig))
	if err != nil {
		t.Fatal(err)
	}
	if want.Limits.Memory != 4<<30 || want.Storage.ArtifactTTL.Duration != 48*time.Hour ||
		want.Storage.KeepLastRuns != 50 || want.Node[Linux][1] != "24" {
		t.Errorf("got %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullConfig)
	for _, text := range []string{
		"\ufeff" + fullConfig,
		strings.ReplaceAll(fullConfig, "\n", "\r\n"),
		utf16,
		strings.ReplaceAll(fullConfig, "memory", "Memory"),
	} {
		if got, err := ParseConfig("c", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	got, err := ParseConfig("c", strings.NewReader("[[benches]]\nname = 'a'\nhost = 'Local'"))
	if err != nil || got.Benches[0].Host != Local {
		t.Errorf("host Local gives %+v, %v", got.Benches, err)
	}
}

func TestConfigErrors(t *testing.T) {
	const bench = "[[benches]]\nname = 'a'\nhost = 'h'\n"
	for input, want := range map[string][]string{
		"[limits]\n\nmemroy = '1g'":                     {"c:3", `"limits.memroy"`, `"limits.memory"`},
		"memory = '1g'":                                 {"c:1", `"limits.memory"`},
		"[limits]\nmemory = 'lots'":                     {"c:2", "limits.memory", "such as 512m"},
		"[limits]\nmemory = 512":                        {"c:2", "at least 32m"},
		"[limits]\npids = 'many'":                       {"c:2", "limits.pids", "whole number"},
		"[limits]\nhard_cap = '-1h'":                    {"c:2", "positive duration"},
		"[defaults]\ntargets = 'linux'":                 {"c:2", "an array"},
		"[defaults]\ntargets = ['linx']":                {"c:2", `did you mean "linux"`},
		"[defaults]\npin = 'nope'":                      {"c:2", `"nope"`, "local"},
		"[defaults\n":                                   {"c:1"},
		"[node]\nlinux = ['lts']":                       {"c:2", "major version"},
		"[node]\nlinux = [22]":                          {"c:2", `["a", "b"]`},
		"[versions]\nbsd = 'v1'":                        {"c:2", "unknown target"},
		"[testing]\ncommand = 3":                        {"c:2", "not a command"},
		"[benches]\nname = 'a'":                         {"c:1"},
		bench + bench:                                   {"c:5", "two benches"},
		bench + "[[benches]]\nname = 'b'\nhost = '-oX'": {"c:6", "benches.host", `"-oX"`},
		bench + "[[benches]]\nname = 'b'":               {"c:4", "not a host"},
		strings.Repeat("#", 2<<20):                      {"1 MiB"},
	} {
		_, err := ParseConfig("c", strings.NewReader(input))
		wantError(t, input[:min(len(input), 80)], err, want...)
	}
}

func TestBenchesFor(t *testing.T) {
	config, _ := ParseConfig("c", strings.NewReader(fullConfig))
	for _, c := range []struct {
		spec         Spec
		target, want string
	}{
		{Spec{}, Linux, "a"}, {Spec{}, MacOS, "mini"}, {Spec{Bench: "b"}, Linux, "b"},
		{Spec{Exclude: []string{"a"}}, Linux, "b"},
		{Spec{Bench: "b"}, MacOS, ""}, {Spec{}, Windows, ""}, {Spec{Exclude: []string{"typo"}}, Linux, ""},
	} {
		benches, err := config.BenchesFor(c.spec, c.target)
		if c.want == "" && err == nil || c.want != "" && (len(benches) != 1 || benches[0].Name != c.want) {
			t.Errorf("%+v on %s gives %v, %v", c.spec, c.target, benches, err)
		}
	}
}

func TestProjectFileIsUntrusted(t *testing.T) {
	for input, want := range map[string]string{
		"include = ['../secrets']":            "outside the project",
		"include = ['/etc/passwd']":           "outside the project",
		"include = ['a/../.GIT/config']":      ".git",
		"collect = ['[']":                     "not a valid pattern",
		"dockerfile = '../Dockerfile'":        "outside the project",
		"image = 'a'\ndockerfile = 'b'":       "keep one",
		"packages = ['a; rm -rf /']":          "not a package",
		"packages = ['-oAPT::Pre-Invoke=x']":  "not a package",
		"bench = 'lab'":                       "unknown key",
		"test = false":                        "cannot be skipped",
		"install = true":                      "not a command",
		"[env]\nPORT = 80":                    "text in quotes",
		"[limits]\nnetwork = 'Host'":          "may not choose",
		"[limits]\nnetwork = 'container:abc'": "may not choose",
		"[limits]\nnetwork = '3fa9'":          "may not choose",
	} {
		_, err := ParseProject(strings.NewReader(input))
		wantError(t, input, err, "gsd.toml:", want)
	}

	user := LimitsConfig{Memory: 1 << 30, Network: "none", HardCap: Duration{time.Minute}}
	project := LimitsConfig{
		Memory:       8 << 30,
		Network:      "bridge",
		HardCap:      Duration{time.Hour},
		SetupTimeout: Duration{time.Second},
		StallTimeout: Duration{time.Hour},
	}
	budget, limits, ceiling := ResolveLimits(Spec{}, user, project)
	if LowerLimit(limits.Memory, ceiling.Memory) != 1<<30 || limits.Network != "none" || budget.HardCapMs != 60_000 ||
		budget.SetupTimeoutMs != 1000 || budget.StallTimeoutMs != 600_000 {
		t.Errorf("a project raised a limit, or could not lower one: %+v %+v %+v", budget, limits, ceiling)
	}
}

func TestSpec(t *testing.T) {
	s, err := Parse(strings.NewReader("\ufeff" +
		`{"repo": ".", "targets": ["Linux", "linux"], "memory": "1g", "budget": {"estimateMs": 5}}` + "\r\n"))
	if err != nil || s.Target != Linux || s.Targets != nil || s.Memory != 1<<30 {
		t.Fatalf("got %+v, %v", s, err)
	}
	data, _ := json.Marshal(s)
	if again, err := Parse(strings.NewReader(string(data))); err != nil || !reflect.DeepEqual(again, s) {
		t.Errorf("a normalised spec reads back as %+v, %v", again, err)
	}

	for input, want := range map[string]string{
		``:                                "empty",
		`{}`:                              "repo is required",
		"{\n\"repo\": .}":                 "line 2",
		`{"repo": "."} {}`:                "more after",
		`{"repo": ".", "testComand": []}`: `did you mean "testCommand"`,
		`{"repo": ".", "budget": {"estimate": 1}}`:        "budget.estimateMs",
		`{"repo": ".", "testCommand": "npm test"}`:        "testCommand must be an array",
		`{"repo": ".", "runId": "../x"}`:                  "runId",
		`{"repo": ".", "base": "--upload-pack=x"}`:        "base",
		`{"repo": ".", "env": {"A=B": ""}}`:               "env",
		`{"repo": ".", "memory": "lots"}`:                 "memory must be a size",
		`[]`:                                              "must be a JSON object",
		`{"repo": ".", "pids": 1.5}`:                      "pids must be a whole number",
		`{"repo": ".", "budget": {"hardCapMs": -1}}`:      "hardCapMs",
		`{"repo": ".", "budget": {"overrunFactor": 0.5}}`: "overrunFactor",
	} {
		_, err := Parse(strings.NewReader(input))
		wantError(t, input, err, want)
	}
}

func TestDeadlines(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, c := range []struct {
		budget  Budget
		timings Timings
		want    TimeLimits
	}{
		{Budget{}, Timings{}, TimeLimits{15 * m, h, HardCap, 10 * m, 0}},
		{Budget{EstimateMs: 1000}, Timings{PassedMs: []int64{1}}, TimeLimits{15 * m, 30 * s, EstimateOverrun, 0, 0}},
		{Budget{EstimateMs: 60_000}, Timings{}, TimeLimits{15 * m, 90 * s, EstimateOverrun, 0, 0}},
		{Budget{EstimateMs: 3_000_000}, Timings{}, TimeLimits{15 * m, h, HardCap, 0, 0}},
		{Budget{TimeoutMs: 1000, EstimateMs: 60_000}, Timings{}, TimeLimits{15 * m, s, Timeout, 0, 0}},
		{Budget{}, Timings{PassedMs: []int64{1000}}, TimeLimits{15 * m, h, HardCap, 10 * m, m}},
		{
			Budget{},
			Timings{PassedMs: []int64{900_000, 30_000, 40_000}, Stalls: 2},
			TimeLimits{15 * m, h, HardCap, 10 * m, 8 * m},
		},
	} {
		if got := c.budget.TimeLimits(c.timings); got != c.want {
			t.Errorf("%+v with %+v gives %+v, want %+v", c.budget, c.timings, got, c.want)
		}
	}
}
