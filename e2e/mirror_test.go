package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/docker/docker/api/types/network"

	"gsd/internal/runtime/bench"
	"gsd/spec"
)

// cargoMirror serves a registry that has the crate "seven" where containers can reach it, and returns its address.
func cargoMirror(t *testing.T, token string) string {
	needEngine(t)
	engine, err := bench.Connect(t.Context(), spec.Bench{Name: spec.Local, Host: spec.Local, OS: spec.Linux})
	check(t, err)
	defer engine.Close()
	bridge, err := engine.Docker.NetworkInspect(t.Context(), "bridge", network.InspectOptions{})
	if err != nil || len(bridge.IPAM.Config) == 0 || bridge.IPAM.Config[0].Gateway == "" {
		t.Skipf("needs an engine with a bridge: %v", err)
	}
	listener, err := net.Listen("tcp", bridge.IPAM.Config[0].Gateway+":0")
	if err != nil {
		t.Skipf("needs an engine whose bridge is on this machine: %v", err)
	}

	var crate bytes.Buffer
	compressed := gzip.NewWriter(&crate)
	archive := tar.NewWriter(compressed)
	check(t, archive.AddFS(fstest.MapFS{
		"seven-1.0.0/Cargo.toml": {Mode: 0o644, Data: []byte("[package]\nname = 'seven'\nversion = '1.0.0'\n")},
		"seven-1.0.0/src/lib.rs": {Mode: 0o644, Data: []byte("pub const N: i32 = 7;\n")},
		"seven-1.0.0":            {Mode: fs.ModeDir | 0o755},
		"seven-1.0.0/src":        {Mode: fs.ModeDir | 0o755},
	}))
	check(t, errors.Join(archive.Close(), compressed.Close()))

	address := fmt.Sprintf("http://%s/%s", listener.Addr(), token)
	const entry = `{"name":"seven","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.FileServerFS(fstest.MapFS{
		token + "/config.json":          {Data: fmt.Appendf(nil, `{"dl":%q}`, address)},
		token + "/se/ve/seven":          {Data: fmt.Appendf(nil, entry, sha256.Sum256(crate.Bytes()))},
		token + "/seven/1.0.0/download": {Data: crate.Bytes()},
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return "sparse+" + address + "/"
}

func TestCargosTestsNeverSeeAMirrorsToken(t *testing.T) {
	token := "Z9" + unique()
	settings := fmt.Sprintf("registries.mirror.index = %q\n", cargoMirror(t, token))
	const replace = "[source.crates-io]\nreplace-with = 'mirror'\n"
	type setting struct{ user, project, registry string }
	cases := map[string]setting{"the user's mirror": {user: settings + replace}}
	if *allCases {
		cases["a registry"] = setting{settings, "", ", registry = 'mirror'"}
		cases["the project's mirror"] = setting{"", settings + replace, ""}
		cases["a mirror that the project names"] = setting{settings, replace, ""}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			writeFile(t, filepath.Join(home, "config.toml"), c.user)
			p := newProject(t, files{
				".gitignore": ".cargo\ntarget\nCargo.lock\n", ".cargo/config.toml": c.project,
				"Cargo.toml": "[package]\nname = 'a'\nedition = '2021'\n" +
					"[dependencies]\nseven = { version = '1'" + c.registry + " }",
				"src/lib.rs": "#[test]\nfn seven() { assert_eq!(seven::N, 7) }\n",
			}).withEnv("CARGO_HOME=" + home)
			hunt := fmt.Sprintf("cargo test --lib && ! grep -rs '[Z]%s' /home /work /tmp /opt/gsd/cache", token[1:])
			p.gsd("run", "--", "sh", "-c", hunt).wantPass(1)
		})
	}
}
