package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the terminal sessions in testdata/script. Each starts in a git
// repository that holds its files, committed. Beside testscript's own commands there is:
//
//	verdict FIELD=VALUE...
//
// which checks the last verdict on stdout. A field may be a path such as top.0.name,
// FIELD~TEXT checks that a field holds a text, and a field that is absent is empty.
func TestScripts(t *testing.T) {
	t.Parallel()
	needEngine(t)
	runScripts(t, "script", roomyBench)
}

// TestConformance runs the sessions in testdata/conformance on each runtime. The condition [docker] tells them apart.
func TestConformance(t *testing.T) {
	t.Parallel()
	t.Run("docker", func(t *testing.T) {
		t.Parallel()
		needEngine(t)
		runScripts(t, "conformance", roomyBench)
	})
	t.Run("kubernetes", func(t *testing.T) {
		t.Parallel()
		runScripts(t, "conformance", clusterConfig(t), noDocker)
	})
}

// runScripts runs the sessions in a folder of testdata, with a configuration and more variables.
func runScripts(t *testing.T, folder, config string, vars ...string) {
	testscript.Run(t, testscript.Params{
		Dir:      filepath.Join("testdata", folder),
		Setup:    func(env *testscript.Env) error { return setUpScript(env, config, vars) },
		Deadline: time.Now().Add(8 * patience),
		Cmds:     map[string]func(*testscript.TestScript, bool, []string){"verdict": checkVerdict},
		Condition: func(name string) (bool, error) {
			if name != "docker" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return config == roomyBench, nil
		},
	})
}

func setUpScript(env *testscript.Env, configText string, vars []string) error {
	home, err := os.MkdirTemp(scratch, "home")
	if err != nil {
		return err
	}
	config := filepath.Join(home, "config", "gsd-test")
	if err := os.MkdirAll(config, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(config, "config.toml"), []byte(configText), 0o600); err != nil {
		return err
	}
	env.Vars = append(environment(home), "WORK="+env.WorkDir, "PWD="+env.WorkDir)
	env.Vars = append(env.Vars, vars...)
	commit := exec.Command("sh", "-ec", "git init -q -b main && git add -A && git commit -q --allow-empty -m first")
	commit.Dir, commit.Env = env.WorkDir, env.Vars
	if out, err := commit.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func checkVerdict(ts *testscript.TestScript, _ bool, args []string) {
	lines := strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	var verdict any
	ts.Check(json.Unmarshal([]byte(lines[len(lines)-1]), &verdict))
	for _, arg := range args {
		at := strings.IndexAny(arg, "=~")
		if at < 0 {
			ts.Fatalf("usage: verdict FIELD=VALUE FIELD~TEXT...")
		}
		got, want := fieldOf(verdict, arg[:at]), arg[at+1:]
		if arg[at] == '=' && got != want || !strings.Contains(got, want) {
			ts.Fatalf("%s is %q", arg[:at], got)
		}
	}
}

func fieldOf(value any, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
