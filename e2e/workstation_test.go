package e2e

import (
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"gsd/spec"
)

func TestRunHasWhatTheWorkstationHas(t *testing.T) {
	content := fixture(t, "workstation").with(files{"orm/unique": unique()})
	server := httptest.NewTLSServer(nil) // only for its certificate
	server.Close()
	content["user/ca.pem"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	p := newProject(t, content)
	user := filepath.Join(p.dir, "user")
	p = p.withEnv("TZ=America/New_York", "npm_config_userconfig="+user+"/npmrc", "DOCKER_CONFIG="+user+"/docker",
		"NODE_EXTRA_CA_CERTS="+user+"/ca.pem")
	authority := "AUTHORITY=" + content["user/ca.pem"]

	r := p.gsd("run", "--env", authority).wantPass(9).wantCached(false)
	r.require(strings.Contains(r.log(spec.LegTest), "http://[secret]@proxy.example"), "the proxy's login is in the log")
	p.write(files{"schema": "two"})
	p.gsd("run", "--env", authority).wantPass(9).wantCached(true)
}

func TestSecretsValueNamesTheLayerAndStaysInIt(t *testing.T) {
	p := dependent(t, `echo "$TOKEN" >token`)
	p.configure("[defaults]\ninstall_secrets = ['TOKEN']")
	for i, token := range []string{"first-token", "first-token", "second-token"} {
		const show = `test "$(cat node_modules/dep/token)" = "$0-token" && cat node_modules/dep/token`
		r := p.withEnv("TOKEN="+token).gsd("run", "--raw", "--", "sh", "-c", show, strings.TrimSuffix(token, "-token"))
		r.wantCode(0).wantCached(i == 1).require(r.stdout == "[secret]\n", "the secret is not blanked")
	}
}

func TestCheckRefusesAStaleLockfile(t *testing.T) {
	p := newProject(t, nodeProject(passes).with(files{
		"package.json":      `{"scripts": {"test": "node --test"}, "dependencies": {"dep": "file:dep"}}`,
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {}}}`,
		"dep/package.json":  `{"name": "dep", "version": "1.0.0"}`,
	}))
	r := p.gsd("--node", "24").wantLegFailure(spec.LegInstall, 13)
	r.require(strings.Contains(r.verdict().Error.Hint, "commit the lockfile"), "the hint does not name the cause")
}
