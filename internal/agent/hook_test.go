//go:build unix

package agent

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gsd/internal/plan/project"
	"gsd/internal/run/history"
	"gsd/internal/sys/home"
)

// sandbox returns a git project in a temporary home, with files relative to
// that home. No variable points outside it.
func sandbox(t testing.TB, files map[string]string) Scope {
	t.Helper()
	for _, name := range []string{
		"CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
		"GSD_DISABLE",
	} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	must(t, exec.Command("git", "init", "-q", filepath.Join(home, "project")).Run())
	for name, content := range files {
		write(t, filepath.Join(home, name), content)
	}
	return Scope{Project: filepath.Join(home, "project"), Home: home}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o640))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jsonOf(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

// answer returns an agent's reply as JSON. DIR in the payload is the project.
func answer(t testing.TB, s Scope, name, payload string) string {
	t.Helper()
	a, err := Named(name)
	must(t, err)
	return jsonOf(t, a.Answer(strings.NewReader(strings.ReplaceAll(payload, "DIR", s.Project)), s.Home))
}

func before(t testing.TB, command string) string {
	t.Helper()
	input := `{"command":` + jsonOf(t, command) + `}`
	return `{"cwd":"DIR","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":` + input + `}`
}

func TestRepliesToATestCommand(t *testing.T) {
	s := sandbox(t, nil)
	const (
		reason   = `"Tests run in a container here. Run this instead:\ncommand gsd run --as-typed -- npm test"`
		input    = `"tool_input":{"command":"npm test"}`
		claudish = `"hook_event_name":"PreToolUse",` + input
		cursors  = `{"permission":"deny","user_message":` + reason + `,"agent_message":` + reason + `}`
		denial   = `"permissionDecision":"deny","permissionDecisionReason":` + reason
		copilots = `{` + denial + `,"hookSpecificOutput":{"hookEventName":"PreToolUse",` + denial + `}}`
	)
	for _, c := range []struct{ agent, fields, want string }{
		{"claude", `"hook_event_name":"PreToolUse","tool_name":"Bash",` +
			`"tool_input":{"command":"npm test","timeout":600000,"description":"é"}`,
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse",` +
				`"updatedInput":{"command":"command gsd run --as-typed -- npm test","timeout":600000,"description":"é"}}}`},
		{"codex", `"tool_name":"Bash",` + claudish,
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow",` +
				`"updatedInput":{"command":"command gsd run --as-typed -- npm test"}}}`},
		{
			"gemini",
			`"hook_event_name":"BeforeTool","tool_name":"run_shell_command",` + input,
			`{"decision":"deny","reason":` + reason + `}`,
		},
		{"cursor", `"hook_event_name":"preToolUse","tool_name":"Shell",` + input, cursors},
		{"copilot", `"toolName":"bash","toolArgs":{"command":"npm test"}`, copilots},
		{"copilot", `"toolName":"bash","toolArgs":"{\"command\":\"npm test\"}"`, copilots},
		{"opencode", input, `{"deny":` + reason + `}`},
		// Cursor, Copilot and DeepSeek Harness, running Claude Code's hook.
		{"claude", `"cursor_version":"2","tool_name":"Shell",` + claudish, cursors},
		{"claude", `"timestamp":"2027-01-01T00:00:00Z","tool_name":"Bash",` + claudish, copilots},
		{"claude", `"tool_name":"bash",` + claudish, `{"hookSpecificOutput":{"hookEventName":"PreToolUse",` + denial + `}}`},
	} {
		payload := "\ufeff{\"cwd\":\"DIR\"," + c.fields + "}\r\n"
		var got, want any
		must(t, json.Unmarshal([]byte(answer(t, s, c.agent, payload)), &got))
		must(t, json.Unmarshal([]byte(c.want), &want))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s %s\n got %v\nwant %v", c.agent, c.fields, got, want)
		}
		if got := answer(t, s, c.agent, strings.Replace(payload, "npm test", "ls", 1)); got != "null" {
			t.Errorf("%s has an opinion on ls: %s", c.agent, got)
		}
	}
}

func TestBadPayloadsGetNoOpinion(t *testing.T) {
	s := sandbox(t, nil)
	good := before(t, "npm test")
	for _, name := range Names() {
		for _, payload := range []string{
			"", "null", "[]", "{}", "npm test", "\xff\x00", good[:len(good)-1], good + good,
			strings.Replace(good, `"npm test"`, `["npm","test"]`, 1), `{"tool_input":7,"toolArgs":"{","cwd":[]}`,
		} {
			if got := answer(t, s, name, payload); got != "null" {
				t.Errorf("%s on %q: %s", name, payload, got)
			}
		}
	}
	for _, payload := range []string{strings.Replace(good, "Bash", "Edit", 1), strings.Repeat(" ", maxPayload) + good} {
		if got := answer(t, s, "claude", payload); got != "null" {
			t.Errorf("got %s", got)
		}
	}
	t.Setenv("GSD_DISABLE", "1")
	if got := answer(t, s, "claude", good); got != "null" {
		t.Errorf("disabled, yet got %s", got)
	}
}

func TestNoRewriteSlipsPastARule(t *testing.T) {
	const (
		project = "project/.claude/settings.json"
		local   = "project/.claude/settings.local.json"
		user    = ".claude/settings.json"
	)
	const rules = ".codex/rules/default.rules"
	permit := func(kind, rule string) string { return `{"permissions":{"` + kind + `":["` + rule + `"]}}` }
	for _, c := range []struct {
		agent, file, content, command string
		rewrites                      bool
	}{
		{"claude", project, permit("deny", "Bash(npm test)"), "cd . && CI=1 timeout 5 npm  'test' | tail", false},
		{"claude", project, permit("deny", "Bash(npm test)"), "npm test -- a.js", true},
		{"claude", local, permit("ask", "Bash(npm run test:*)"), "npm run test:e2e", false},
		{"claude", user, "\ufeff" + permit("deny", "Bash(npm test *)"), "npm test", false},
		{"claude", user, permit("deny", "Bash(* --force *)"), "pytest --force a", false},
		{"claude", user, permit("deny", "Bash(pytest *)"), ".venv/bin/pytest a", false},
		{"claude", user, permit("deny", "Bash(poetry *)"), "poetry run pytest", false},
		{"claude", user, permit("deny", "Bash(timeout *)"), "timeout 5 pytest", false},
		{"claude", user, permit("deny", "Bash(DB=prod *)"), "DB=prod pytest", false},
		{"claude", user, permit("deny", `Bash(pytest -k \"a b\")`), `ls; pytest -k "a b"`, false},
		{"claude", user, permit("deny", "Bash(pytest)"), "sh -c 'ls; pytest'", false},
		{"claude", user, permit("deny", "Bash(git push *)"), "npm test && git push", true},
		{"claude", user, permit("ask", "Bash"), "npm test", true},
		{"claude", user, permit("allow", "Bash(npm test)"), "npm test", true},
		{"claude", user, "{", "npm test", false},
		{"codex", rules, `prefix_rule(pattern=["npm", ["t", "test"]], decision="forbidden")`, "A=1 npm test -- a", false},
		{"codex", rules, `prefix_rule(pattern=["npm", "publish"], decision="forbidden")`, "npm test", true},
		{"codex", "project/" + rules, "prefix_rule(\r\n ['go'],\r\n 'prompt',\r\n)\r\n", "/usr/local/go/bin/go test", false},
		{"codex", rules, `prefix_rule(pattern=["npm"])`, "npm test", true},
		{"codex", rules, `prefix_rule(pattern=["npm"], decision="allow")`, "npm test", true},
		{"codex", rules, `[prefix_rule(pattern=[t, "test"], decision="prompt") for t in ["npm"]]`, "npm test", false},
		{"codex", rules, `prefix_rule(`, "npm test", false},
		{"codex", "project/.codex", "", "npm test", true},
	} {
		got := answer(t, sandbox(t, map[string]string{c.file: c.content}), c.agent, before(t, c.command))
		if strings.Contains(got, "updatedInput") != c.rewrites || strings.Contains(got, "permissionDecisionReason") {
			t.Errorf("%s with %s on %s: %s", c.agent, c.content, c.command, got)
		}
	}
}

func TestTheMainCheckoutsRulesHoldInItsWorktrees(t *testing.T) {
	s := sandbox(t, map[string]string{"main/.claude/settings.local.json": `{"permissions":{"deny":["Bash(npm test)"]}}`})
	setUp := exec.CommandContext(t.Context(), "sh", "-c",
		"git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m a && "+
			"git worktree add -q ../linked")
	setUp.Dir = filepath.Join(s.Home, "main")
	must(t, setUp.Run())
	s.Project = filepath.Join(s.Home, "linked")
	if got := answer(t, s, "claude", before(t, "npm test")); !strings.Contains(got, "a permission rule covers it") {
		t.Errorf("got %s", got)
	}
	if got := answer(t, s, "claude", before(t, "pytest")); !strings.Contains(got, "updatedInput") {
		t.Error("a command that no rule matches was not routed")
	}
}

func TestCodexRequirements(t *testing.T) {
	s := sandbox(t, map[string]string{
		"r.toml": "[rules]\nprefix_rules = [{pattern = [{token = 'npm'}, {any_of = ['t', 'test']}], decision = 'prompt'}]\n",
	})
	rules, err := codexRequirements(filepath.Join(s.Home, "r.toml"))
	must(t, err)
	if len(rules) != 1 || !rules[0]([]string{"npm", "test", "a"}) || rules[0]([]string{"npm", "run", "test"}) {
		t.Error("the rule does not match just npm t and npm test")
	}
}

func TestCodexIsToldTheFolderThatPathsAreRelativeTo(t *testing.T) {
	s := sandbox(t, nil)
	got := answer(t, s, "codex", before(t, "pytest DIR/a.py"))
	if !strings.Contains(got, "from "+s.Project+`:\ncommand gsd run --as-typed -- pytest ./a.py`) {
		t.Errorf("got %s", got)
	}
}

func TestANativeTestIsSaidAndCounted(t *testing.T) {
	s := sandbox(t, nil)
	const (
		input = `"cwd":"DIR","tool_input":{"command":"pytest --pdb --token=secret"}`
		note  = `"gsd: not in a container: pytest runs on this machine, because it waits for a person."`
	)
	// Claude Code is told before the command. Codex takes no note then, so it is told afterwards.
	for _, c := range []struct{ agent, event, want string }{
		{"claude", "PreToolUse", `{"hookSpecificOutput":{"additionalContext":` + note +
			`,"hookEventName":"PreToolUse"},"systemMessage":` + note + `}`},
		{"claude", "PostToolUseFailure", "null"},
		{"codex", "PreToolUse", "null"},
		{"codex", "PostToolUse", `{"hookSpecificOutput":{"additionalContext":` + note + `,"hookEventName":"PostToolUse"}}`},
	} {
		if got := answer(t, s, c.agent, `{"hook_event_name":"`+c.event+`","tool_name":"Bash",`+input+`}`); got != c.want {
			t.Errorf("%s at %s: %s", c.agent, c.event, got)
		}
	}
	p, err := project.Open(t.Context(), s.Project)
	must(t, err)
	past, err := history.Load(home.Key(p.Tree.ID()))
	must(t, err)
	if len(past.Native) != 1 || past.Native[0].Count != 2 {
		t.Errorf("the history has %+v", past.Native)
	}
}

func TestASandboxExclusionGetsTheWordThatItMatches(t *testing.T) {
	s := sandbox(t, map[string]string{".claude/settings.json": `{"sandbox": {"excludedCommands": ["gsd *"]}}`})
	if got := answer(t, s, "claude", before(t, "npm test")); !strings.Contains(got, `"gsd run --as-typed -- npm test"`) {
		t.Errorf("got %s", got)
	}
}

const spawnStack = `Error: spawn EPERM
    at ChildProcess.spawn (node:internal/child_process:421:11) {
  errno: -4048,
  code: 'EPERM',
  syscall: 'spawn'
}
`

func TestLens(t *testing.T) {
	s := sandbox(t, nil)
	// OUT is the output and CODE its exit code.
	for _, c := range []struct{ agent, fields, key string }{
		{
			"claude",
			`"hook_event_name":"PostToolUseFailure","tool_name":"Bash","error":"Exit code CODE\nOUT"`,
			`"additionalContext"`,
		},
		{
			"claude",
			`"hook_event_name":"PostToolUse","tool_name":"bash","tool_response":"OUT[exit code: CODE]"`,
			`"additionalContext"`,
		},
		{
			"codex",
			`"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":"Process exited with code CODE\nOutput:\nOUT"`,
			`"additionalContext"`,
		},
		{
			"gemini",
			`"hook_event_name":"AfterTool","tool_name":"run_shell_command",` +
				`"tool_response":{"llmContent":"Output: \nOUT\nExit Code: CODE"}`,
			`"additionalContext"`,
		},
		{
			"cursor",
			`"hook_event_name":"postToolUse","tool_name":"Shell","tool_output":{"exitCode":CODE,"stdout":"OUT"}`,
			`"additional_context"`,
		},
		{
			"copilot",
			`"toolName":"bash","toolArgs":{"command":"make"},` +
				`"toolResult":{"textResultForLlm":"OUT<exited with exit code CODE>"}`,
			`"additionalContext"`,
		},
		{"opencode", `"output":"OUT","exit_code":CODE`, `"note"`},
	} {
		reply := func(output, code string) string {
			fields := strings.NewReplacer("OUT", strings.Trim(jsonOf(t, output), `"`), "CODE", code).Replace(c.fields)
			return answer(t, s, c.agent, `{"cwd":"DIR","tool_input":{"command":"make"},`+fields+`}`)
		}
		if got := reply(spawnStack, "1"); !strings.Contains(got, c.key+`:"gsd diagnosis (windows-spawn-eperm)`) {
			t.Errorf("%s: %s", c.fields, got)
		}
		if got := reply(spawnStack, "0") + reply("1 failed\n", "1"); got != "nullnull" {
			t.Errorf("%s, with nothing to diagnose: %s", c.fields, got)
		}
	}
}

func TestLensWithNoExitCodeNeedsFailedTests(t *testing.T) {
	const failed, passed = "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\ta\t0.1s\n", "ok  \ta\t0.1s\n"
	for _, c := range []struct {
		command, end string
		noted        bool
	}{{"go test", failed, true}, {"go test", passed, false}, {"cat log", failed, false}} {
		if note := explainFailure(call{command: c.command, output: spawnStack + c.end}); note != "" != c.noted {
			t.Errorf("%s ending in %q: %q", c.command, c.end, note)
		}
	}
}

func TestLensDoesNotRepeatGsdRun(t *testing.T) {
	c := call{output: spawnStack, exitCode: new(1)}
	c.output += explainFailure(c)
	if note := explainFailure(c); note != "" || c.output == spawnStack {
		t.Errorf("got %q", note)
	}
}

func BenchmarkAnswer(b *testing.B) {
	s, payload := sandbox(b, nil), before(b, "cd sub && CI=1 npm test 2>&1 | tail")
	for b.Loop() {
		answer(b, s, "claude", payload)
	}
}

func TestRewriteCannotSlipByACodexRuleOnGsd(t *testing.T) {
	const guard = `prefix_rule(pattern=["gsd"], decision="forbidden")`
	home := t.TempDir()
	t.Setenv("CODEX_HOME", home)
	t.Setenv("XDG_STATE_HOME", home)
	if err := os.Mkdir(filepath.Join(home, "rules"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "rules", "a.rules"), []byte(guard), 0o644); err != nil {
		t.Fatal(err)
	}
	if reply := codex().route(call{command: "npm test", dir: home, home: home}); reply != nil {
		t.Errorf("got %v", reply)
	}
}
