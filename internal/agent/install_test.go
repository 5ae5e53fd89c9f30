//go:build unix

package agent

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"gsd/internal/agent/settings"
	"gsd/spec"
)

// tree describes every file, folder and link below the home.
func tree(t *testing.T, s Scope) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.Walk(s.Home, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		all[strings.TrimPrefix(path, s.Home+"/")] = fmt.Sprintf("%v %s %s", info.Mode(), target, content)
		return nil
	}))
	return all
}

func same(t *testing.T, what string, got, want map[string]string) {
	t.Helper()
	names := maps.Clone(got)
	maps.Copy(names, want)
	for name := range names {
		if got[name] != want[name] {
			t.Errorf("%s: %s is %q, want %q", what, name, got[name], want[name])
		}
	}
}

func do(t *testing.T, r InstallOptions) Report {
	t.Helper()
	report, err := r.Do()
	must(t, err)
	return report
}

// fakeGsd makes a shell script the first gsd on PATH.
func fakeGsd(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "gsd"), []byte("#!/bin/sh\n"+script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	const theirs = "\ufeff{\r\n\t\"z\": 1, // mine\r\n" +
		"\t\"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"command\": \"lint\"}]}]},\r\n\t\"mcpServers\": {}\r\n}"
	sets := [][]Agent{All()}
	for _, a := range All() {
		sets = append(sets, []Agent{a})
	}
	for _, agents := range sets {
		for _, global := range []bool{false, true} {
			for _, used := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s of %d,global=%v,used=%v", agents[0].Name, len(agents), global, used), func(t *testing.T) {
					s := sandbox(t, nil)
					if global {
						s.Project = ""
					}
					for _, a := range agents {
						for _, item := range a.layout(s).items(true) {
							contents := map[string]string{".json": theirs, ".toml": "# mine\nmodel = 'x'"}
							if content, ok := contents[filepath.Ext(item.File())]; ok && used {
								write(t, item.File(), content)
							}
						}
					}
					roundTrip(t, InstallOptions{Scope: s, Agents: agents, MCP: true})
				})
			}
		}
	}
}

func roundTrip(t *testing.T, install InstallOptions) {
	t.Helper()
	s := install.Scope
	original := tree(t, s)
	dry := install
	dry.DryRun = true
	planned := do(t, dry)
	same(t, "dry run", tree(t, s), original)

	if done := do(t, install); len(done.Changes) < 3 || !slices.Equal(done.Changes, planned.Changes) {
		t.Errorf("did %v, planned %v", done.Changes, planned.Changes)
	}
	for name, now := range tree(t, s) {
		if was, ok := original[name]; ok && was[:10] != now[:10] {
			t.Errorf("the mode of %s changed from %s to %s", name, was[:10], now[:10])
		}
		if now != original[name] && now[0] == '-' && (strings.Contains(now, s.Home) || strings.Contains(now, `"allow"`)) {
			t.Errorf("%s has an absolute path or an allow rule: %s", name, now)
		}
	}
	if again := do(t, install); len(again.Changes) > 0 {
		t.Errorf("installing again did %v", again.Changes)
	}
	do(t, InstallOptions{Scope: s, Uninstall: true})
	same(t, "uninstalled", tree(t, s), original)
}

func TestWhatTheFirstReleaseInstalledCanBeUpgradedAndRemoved(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/version1.txtar")
	must(t, err)
	for _, upgrade := range []bool{false, true} {
		t.Run(fmt.Sprintf("upgrade=%v", upgrade), func(t *testing.T) {
			s := sandbox(t, map[string]string{"project/.claude/settings.json": `{"model":  "x"}` + "\n"})
			original := tree(t, s)
			for _, file := range archive.Files {
				write(t, s.path(file.Name), string(file.Data))
			}
			if upgrade {
				do(t, InstallOptions{Scope: s, Agents: All(), MCP: true})
				got, err := os.ReadFile(s.path(".claude/skills/gsd/SKILL.md"))
				must(t, err)
				if string(got) != skill {
					t.Errorf("the old skill was not replaced: %s", got)
				}
			}
			do(t, InstallOptions{Scope: s, Uninstall: true})
			same(t, "uninstalled", tree(t, s), original)
		})
	}
}

func TestSymlinksStay(t *testing.T) {
	s := sandbox(t, map[string]string{
		"dotfiles/claude.json": "{}\n", "project/.agents/skills/mine/SKILL.md": "", "project/.claude/x": "",
	})
	must(t, os.Symlink("../../dotfiles/claude.json", s.path(".claude/settings.json")))
	must(t, os.Symlink("../.agents/skills", s.path(".claude/skills")))
	roundTrip(t, InstallOptions{Scope: s})

	write(t, s.path(".agents/skills/gsd/mine.md"), skill)
	must(t, os.Symlink("mine.md", s.path(".agents/skills/gsd/SKILL.md")))
	original := tree(t, s)
	do(t, InstallOptions{Scope: s, Agents: All(), Uninstall: true})
	same(t, "a linked skill", tree(t, s), original)
}

func TestDefaultAgents(t *testing.T) {
	s := sandbox(t, map[string]string{"project/.cursor/rules/a": "", "project/.github/workflows/ci.yml": ""})
	if got := do(t, InstallOptions{Scope: s}).Agents; !slices.Equal(got, []string{"claude", "codex", "cursor"}) {
		t.Errorf("got %v", got)
	}
	if exists(s.path(".mcp.json")) {
		t.Error("the MCP server was registered unasked")
	}
}

func TestSharedFilesStayWhileAnAgentNeedsThem(t *testing.T) {
	s := sandbox(t, nil)
	original := tree(t, s)
	do(t, InstallOptions{Scope: s, Agents: All(), MCP: true})
	do(t, InstallOptions{Scope: s, Agents: []Agent{claude(), codex()}, Uninstall: true})
	if !exists(s.path(".mcp.json")) || !exists(s.path(".agents/skills/gsd/SKILL.md")) || exists(s.path(".claude")) {
		t.Errorf("left %v", slices.Sorted(maps.Keys(tree(t, s))))
	}
	do(t, InstallOptions{Scope: s, Uninstall: true})
	same(t, "uninstalled", tree(t, s), original)
}

func TestTheUsersOwnSkillAndServerStay(t *testing.T) {
	s := sandbox(t, map[string]string{
		"project/.claude/skills/gsd/SKILL.md": "mine",
		"project/.mcp.json":                   `{"mcpServers":{"gsd":{"command":"gsd","args":["mcp"]}}}`,
	})
	roundTrip(t, InstallOptions{Scope: s, Agents: []Agent{codex(), gemini()}})
	original := tree(t, s)
	got := do(t, InstallOptions{Scope: s, MCP: true}).Changes
	if !slices.Contains(got, settings.Change{Path: s.path(".claude/skills/gsd/SKILL.md"), Action: "kept"}) {
		t.Errorf("got %v", got)
	}
	do(t, InstallOptions{Scope: s, Uninstall: true})
	same(t, "uninstalled", tree(t, s), original)
}

func TestUninstallWithoutTheManifest(t *testing.T) {
	s := sandbox(t, nil)
	do(t, InstallOptions{Scope: s, Agents: All(), MCP: true})
	must(t, os.Remove(s.path(".gsd-hooks.json")))
	do(t, InstallOptions{Scope: s, Uninstall: true})
	for name, content := range tree(t, s) {
		if strings.Contains(content, "gsd") {
			t.Errorf("%s is still %s", name, content)
		}
	}
}

func TestABadFileChangesNothing(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{".codex/hooks.json", "{\n\"a\": 1\n\"b\": 2}", "hooks.json: line 3"},
		{".claude/settings.json", "{\n\"hooks\": []}", "settings.json: line 2"},
		{".claude/settings.json", "[]", "settings.json: line 1"},
		{".codex/config.toml", "a = 1\nb = \n", "config.toml: line 2"},
		{".codex/config.toml", "mcp_servers = {}\n", "cannot add a [mcp_servers.gsd] table"},
		{".codex", "", "not a directory"},
		{".mcp.json/x", "", "not a regular file"},
		{".gsd-hooks.json", `{"version":2,"files":7}`, "has version 2"},
	} {
		s := sandbox(t, map[string]string{"project/" + c.file: c.content})
		original := tree(t, s)
		_, err := (InstallOptions{Scope: s, MCP: true}).Do()
		if err == nil || !strings.Contains(err.Error(), c.want) || spec.HintOf(err) == "" {
			t.Errorf("%s: got %v, want %q and a hint", c.content, err, c.want)
		}
		same(t, c.content, tree(t, s), original)
	}
}

func TestTheHookCommand(t *testing.T) {
	s := sandbox(t, nil)
	do(t, InstallOptions{Scope: s, Agents: []Agent{cursor()}})
	content, err := os.ReadFile(s.path(".cursor/hooks.json"))
	must(t, err)
	var file struct {
		Hooks struct{ PreToolUse []struct{ Command string } }
	}
	must(t, settings.DecodeJSON("", content, &file))
	for script, want := range map[string]string{
		"cat": "payload\n", "echo panic >&2; exit 2": "", "exec no-such-program": "",
	} {
		fakeGsd(t, script)
		asCursorRunsIt := file.Hooks.PreToolUse[0].Command + " <<'E'\npayload\nE"
		out, err := exec.CommandContext(t.Context(), "sh", "-c", asCursorRunsIt).CombinedOutput()
		if err != nil || string(out) != want {
			t.Errorf("with a gsd that does %q, the hook ended with %v and said %q", script, err, out)
		}
	}
}

func TestAHookThatCallsGsdDirectlyIsKnown(t *testing.T) {
	const hooks = `{"version":1,"hooks":{"preToolUse":[{"command":"gsd hook cursor 2>/dev/null || true"}]}}`
	s := sandbox(t, map[string]string{"project/.cursor/hooks.json": hooks})
	do(t, InstallOptions{Scope: s, Uninstall: true})
	if left := tree(t, s)["project/.cursor/hooks.json"]; strings.Contains(left, "gsd") {
		t.Errorf("left %s", left)
	}
}

func TestOpencodePlugin(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("needs node")
	}
	s := sandbox(t, map[string]string{"plugin.mjs": opencodePlugin})
	const host = `
		import plugin from "./plugin.mjs";
		const v1 = await plugin.server({ directory: "/p" }), v2 = {};
		await plugin.setup({ location: { directory: "/p" }, tool: { hook: async (name, f) => { v2[name] = f; } } });
		const args = { command: "npm test" }, result = { output: "out", metadata: { exit: 1 } };
		const event = { tool: "shell", input: args, result: { content: "out" } };
		await v1["tool.execute.before"]({ tool: "bash" }, { args }).catch((e) => console.log(e.message));
		try { v2["execute.before"](event); } catch (e) { console.log(e.message); }
		await v1["tool.execute.after"]({ tool: "bash", args }, result);
		v2["execute.after"](event);
		console.log(JSON.stringify([result.output, event.result.content]));`
	for script, want := range map[string]string{
		`echo '{"deny":"no","note":"why"}'`: "no\nno\n" +
			`["out\n\nwhy",[{"type":"text","text":"out"},{"type":"text","text":"why"}]]`,
		"echo panic; exit 2": `["out","out"]`,
	} {
		fakeGsd(t, script)
		cmd := exec.CommandContext(t.Context(), node, "--input-type=module", "-e", host)
		cmd.Dir = s.Home
		if out, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != want {
			t.Errorf("with %s: %v\n%s", script, err, out)
		}
	}
}

func TestInspect(t *testing.T) {
	s := sandbox(t, nil)
	fakeGsd(t, "")
	if got := Inspect(s.Project, s.Home); len(got) > 0 {
		t.Errorf("got %v", got)
	}
	do(t, InstallOptions{Scope: s})
	do(t, InstallOptions{Scope: Scope{Home: s.Home}, Agents: []Agent{gemini()}})
	if got := fmt.Sprint(Inspect(s.Project, s.Home)); got != "[{claude false []} {codex false []} {gemini true []}]" {
		t.Errorf("got %s", got)
	}

	write(t, s.path(".claude/settings.json"), `{"disableAllHooks":true}`)
	write(t, s.path(".codex/config.toml"), "[features]\nhooks = false\n")
	write(t, filepath.Join(s.Home, ".gemini/settings.json"), "{")
	t.Setenv("PATH", "")
	got := fmt.Sprint(Inspect(s.Project, s.Home))
	for _, want := range []string{
		"not on PATH", "run gsd install-agent-hooks --claude", "remove disableAllHooks", "remove hooks = false",
		"settings.json: line",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}
