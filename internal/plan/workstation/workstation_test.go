package workstation

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gsd/internal/lang/toolchain"
)

// user gives the test a home with these files, and an environment with only these variables.
func user(t *testing.T, files map[string]string, env ...string) {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, entry := range env {
		name, value, _ := strings.Cut(strings.ReplaceAll(entry, "~", home), "=")
		t.Setenv(name, value)
	}
	for name, text := range files {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

const npmrc = "\ufeff; mine\r\n" + `registry = "https://me:hunter2@npm.example/"
@a:registry=https://a.example/
@local:registry=http://localhost:4873/
//a.example/:_authToken=hunter2
//b.example/:_authToken=${B_TOKEN}
_auth=hunter2
legacy-peer-deps=true
prefix=/home/me/.npm
`

func TestInstallSettings(t *testing.T) {
	for name, c := range map[string]struct {
		toolchain     string
		request       Filter
		files         map[string]string
		env           []string
		want, wantNot []string
	}{
		"npm": {
			toolchain: "node",
			files:     map[string]string{".npmrc": npmrc},
			env:       []string{"NPM_CONFIG_FORCE=true"},
			want: []string{
				"registry=https://npm.example/", "@a:registry=", "legacy-peer-deps=true", "npm_config_force:true",
			},
			wantNot: []string{"_authToken", "localhost", "prefix"},
		},
		"npm with secrets, as in CI": {
			toolchain: "node",
			request:   Filter{MirrorsOnly: true, Secrets: []string{"A_TOKEN", "B_TOKEN"}},
			files:     map[string]string{".npmrc": npmrc},
			env:       []string{"A_TOKEN=hunter2", "B_TOKEN=b"},
			want:      []string{"//a.example/:_authToken=${A_TOKEN}", "//b.example/:_authToken=${B_TOKEN}"},
			wantNot:   []string{"legacy"},
		},
		"pip": {
			toolchain: "python",
			files: map[string]string{".config/pip/pip.conf": `[install]
index_url = https://me:hunter2@b.example/simple
[global]
index-url = https://a.example/simple
extra-index-url =
    https://hunter2@c.example
    https://d.example
`},
			want: []string{"PIP_INDEX_URL:https://b.example/simple", "PIP_EXTRA_INDEX_URL:https://c.example https://d.example"},
		},
		"uv": {
			toolchain: "python",
			files: map[string]string{".config/uv/uv.toml": `cache-dir = "/big"
[[index]]
url = "https://me:hunter2@a.example/simple"
default = true
`},
			want:    []string{"url = 'https://a.example/simple'", "PIP_INDEX_URL:https://a.example/simple"},
			wantNot: []string{"cache-dir"},
		},
		"go": {
			toolchain: "go",
			files:     map[string]string{"env": "GOPROXY=https://me:hunter2@a.example,direct\nGOPRIVATE=old\nGOPATH=/go\n"},
			env:       []string{"GOENV=~/env", "GOPRIVATE=*.example"},
			want:      []string{"GOPROXY:https://a.example,direct", "GOPRIVATE:*.example"},
			wantNot:   []string{"GOPATH"},
		},
		"cargo": {
			toolchain: "rust",
			files: map[string]string{".cargo/config.toml": `build.rustc-wrapper = "sccache"
source.crates-io.replace-with = "mirror"
registries.mirror = { index = "sparse+https://a.example/", token = "hunter2" }
`},
			want:    []string{"replace-with = 'mirror'", "sparse+https://a.example/"},
			wantNot: []string{"sccache"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			user(t, c.files, c.env...)
			got := fmt.Sprint(InstallSettings(c.request)[c.toolchain])
			for _, text := range c.want {
				if !strings.Contains(got, text) {
					t.Errorf("%s lacks %q", got, text)
				}
			}
			for _, text := range append(c.wantNot, "hunter2") {
				if strings.Contains(got, text) {
					t.Errorf("%s holds %q", got, text)
				}
			}
		})
	}
}

func TestATokenIsMaskedAfterEachInstallAndKeepsNoDownloads(t *testing.T) {
	const token = "a1b2c3d4e5f6"
	user(t, map[string]string{".cargo/config.toml": "registries.own.index = 'sparse+https://a.example/" + token + "/'"})
	for lock, wantMasked := range map[string]bool{"": true, token: false} {
		install := []toolchain.Step{{Argv: []string{"install"}}}
		plan := toolchain.Steps{Downloads: []string{"crates"}, Setup: install, Deps: &toolchain.Deps{
			Steps: install, Whole: install, Files: map[string][]byte{"Cargo.lock": []byte(lock)},
		}}
		InstallSettings(Filter{})["rust"].Apply(&plan)
		for _, steps := range [][]toolchain.Step{plan.Deps.Steps, plan.Deps.Whole, plan.Setup} {
			if masked := slices.Contains(steps[len(steps)-1].Argv, maskScript); masked != wantMasked {
				t.Errorf("with %q in the lockfile, masked is %v", lock, masked)
			}
		}
		if caches := plan.AllCaches(); len(caches) > 0 || wantMasked && plan.Install != nil {
			t.Errorf("with %q in the lockfile, the tests' container gets %v and %v", lock, caches, plan.Install)
		}
	}
}

func TestAuthoritiesHoldNoKey(t *testing.T) {
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(kind)}))
	}
	user(t, map[string]string{"ca.pem": block("PRIVATE KEY") + block("CERTIFICATE")}, "NODE_EXTRA_CA_CERTS=~/ca.pem")
	if got := Authorities(); !strings.Contains(got, block("CERTIFICATE")) || strings.Contains(got, "PRIVATE KEY") {
		t.Errorf("got %s", got)
	}
}

func TestTimeZone(t *testing.T) {
	for _, spelling := range []string{"Asia/Tokyo", ":Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo"} {
		t.Setenv("TZ", spelling)
		if got, fromTZ := TimeZone(); got != "Asia/Tokyo" || !fromTZ {
			t.Errorf("%s gave %s", spelling, got)
		}
	}
}
