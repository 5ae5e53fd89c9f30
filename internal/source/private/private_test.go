package private

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyAllowedSettingsAreKept(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		".npmrc": {
			"legacy-peer-deps = true\r\n//a.example/:_authToken=${TOKEN}\r\n//b.example/:_authToken=SECRET\n" +
				"; _auth=SECRET\notp=123456\nregistry=old\nregistry=\"https://me:SE/CRET@c.example/\"\nforce\n" +
				"hoist-pattern[]=*a*\nhoist-pattern[]=b\n@a:registry=https://a.example/@a ; SECRET\nnew_kind=SECRET",
			"//a.example/:_authToken=${TOKEN}\n@a:registry=https://a.example/@a\nforce=true\nhoist-pattern[]=*a*\n" +
				"hoist-pattern[]=b\nlegacy-peer-deps=true\nregistry=https://c.example/\n",
		},
		"web/.yarnrc": {
			"# SECRET\n\"@a:registry\" \"https://a.example\"\n\"//a.example/:_authToken\" \"SECRET\"\nignore-engines true\n",
			"\"@a:registry\" \"https://a.example\"\n\"ignore-engines\" true\n",
		},
		".yarnrc.yml": {
			"npmAuthToken: >-\n  SECRET\nnodeLinker: pnp\nnpmScopes: {a: {npmAuthIdent: SECRET}}", "nodeLinker: pnp\n",
		},
		"bunfig.toml": {"install.scopes.a = {token = 'SECRET'}\npreload = ['./a.ts']", "preload = ['./a.ts']\n"},
		"pip.conf": {
			"[global]\nproxy: SECRET\nextra-index-url =\n  https://SECRET@a.example\n  https://b.example?k=SECRET\n",
			"[global]\nextra-index-url=https://a.example https://b.example\n",
		},
		"uv.toml":     {"[[index]]\nname = 'a'\npassword = 'SECRET'", "[[index]]\nname = 'a'\n"},
		"poetry.toml": {"[pypi-token]\npypi = 'SECRET'", ""},
		"a/.cargo/config.toml": {
			"[env]\nAWS_KEY = 'SECRET'\nB = {value = 'SECRET'}\n[build]\njobs = 2", "[build]\njobs = 2\n",
		},
	} {
		installer, _ := InstallerOf(name)
		got, dropped, err := installer.Filter(c.text)
		if got != c.want || len(dropped) == 0 || err != nil {
			t.Errorf("%s: got %q without %q, %v", name, got, dropped, err)
		}
	}
}

func TestTokensInAddresses(t *testing.T) {
	for address, want := range map[string][]string{
		"https://a.example/artifactory/api/npm/npm-remote-2024/":                   nil,
		"https://a.example/api/v4/projects/12345678/packages/pypi/simple":          nil,
		"https://a1b2c3d4e5.example/MyCompany/_packaging/k8s-operators/npm,direct": nil,
		"https://a.example/x9Fq2LmP7aZ/acme/":                                      {"x9Fq2LmP7aZ"},
		"//a.example/t/3f2c9a1e-77b0-4c/:_authToken=${TOKEN}":                      {"3f2c9a1e-77b0-4c"},
	} {
		if got := Tokens(address); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

func TestMaskedHidesATokenAndKeepsTheLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := rapid.StringMatching(`[A-Za-z0-9]{4,30}[0-9][A-Z][A-Za-z0-9]{2,30}`).Draw(t, "token")
		text := "registry=https://a.example/" + token + "/npm/\n"
		if got := Masked(text); strings.Contains(got, token) || len(got) != len(text) {
			t.Fatalf("got %q", got)
		}
	})
}
