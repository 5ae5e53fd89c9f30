package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"gsd/internal/agent/settings"
)

func claude() Agent {
	return Agent{
		Name: "claude", Title: "Claude Code", always: true,
		read: readClaude, deny: denyToolUse, annotate: addContext, readRules: claudeRules, layout: claudeLayout,
		replace: replaceClaude, warn: warnClaude,
		todo: []string{
			"Trust the folder when asked. Allow rules for test commands do not cover gsd run, so it will prompt.",
			`If the sandbox is on, it blocks Docker; "gsd *" in sandbox.excludedCommands lifts that ` +
				"for a test with no cd, pipe or redirect. " + dockerWarning,
		},
	}
}

// replaceClaude gives no decision, so Claude Code's own permission checks run on the new command.
func replaceClaude(c call, line string) object {
	all, _ := allClaudeSettings(c.dir, c.home) // they have just been read for their rules
	for _, s := range all {
		// Claude Code's sandbox exclusion "gsd *" matches only a line that starts with the bare word gsd.
		if slices.ContainsFunc(s.Sandbox.ExcludedCommands, func(p string) bool { return strings.HasPrefix(p, "gsd") }) {
			line = strings.ReplaceAll(line, "command gsd run --as-typed", "gsd run --as-typed")
		}
	}
	return eventReply("PreToolUse", object{"updatedInput": c.inputWith(line)})
}

// warnClaude gives a note to the model, and shows it to the user.
func warnClaude(reply object, note string) object {
	fields, ok := reply["hookSpecificOutput"].(object)
	if !ok {
		fields = object{}
	}
	fields["additionalContext"] = note
	reply = eventReply("PreToolUse", fields)
	reply["systemMessage"] = note
	return reply
}

func readClaude(p payload) (call, bool) {
	c := p.shellCall("tool_input", "workdir")
	tool := p.text("tool_name")
	// DeepSeek Harness runs these hooks for its tool "bash".
	c.denyOnly = tool == "bash"
	switch c.event {
	case "PreToolUse":
	case "PostToolUseFailure":
		c.done, c.output = true, p.text("error")
		status, _, _ := strings.Cut(c.output, "\n")
		c.exitCode = cmp.Or(numberAfter(status, "Exit code "), new(1))
	case "PostToolUse": // Only DeepSeek Harness reports a failure here, as text.
		c.done, c.output = true, p.text("tool_response")
		c.exitCode = cmp.Or(numberAfter(c.output, "[exit code: "), new(0))
	default:
		return c, false
	}
	return c, strings.EqualFold(tool, "bash")
}

type claudeSettings struct {
	Permissions     struct{ Deny, Ask []string }
	Sandbox         struct{ ExcludedCommands []string }
	DisableAllHooks bool
}

func readClaudeSettings(path string) (claudeSettings, error) {
	var s claudeSettings
	content, err := settings.Read(path)
	if err == nil {
		err = settings.DecodeJSON(path, content, &s)
	}
	return s, err
}

func claudeFolder(s Scope) string { return s.folder(".claude", "CLAUDE_CONFIG_DIR") }

// allClaudeSettings reads every settings file that may apply to a command in dir.
func allClaudeSettings(dir, home string) ([]claudeSettings, error) {
	managed := cmp.Or(map[string]string{
		"darwin":  "/Library/Application Support/ClaudeCode",
		"windows": `C:\Program Files\ClaudeCode`,
	}[runtime.GOOS], "/etc/claude-code")
	paths, err := filepath.Glob(filepath.Join(managed, "managed-settings.d", "*.json"))
	if err != nil {
		return nil, err
	}
	user := claudeFolder(Scope{Home: home})
	paths = append(paths, filepath.Join(managed, "managed-settings.json"), filepath.Join(user, "remote-settings.json"))
	folders, dirs := []string{user}, ruleFolders(dir)
	if project := os.Getenv("CLAUDE_PROJECT_DIR"); project != "" && !slices.Contains(dirs, project) {
		dirs = append(dirs, ruleFolders(project)...)
	}
	for _, d := range dirs {
		folders = append(folders, filepath.Join(d, ".claude"))
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, "settings.json"), filepath.Join(folder, "settings.local.json"))
	}

	all := make([]claudeSettings, len(paths))
	for i, path := range paths {
		if all[i], err = readClaudeSettings(path); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func claudeRules(dir, home string) (rules []rule, err error) {
	all, err := allClaudeSettings(dir, home)
	for _, s := range all {
		for _, text := range slices.Concat(s.Permissions.Deny, s.Permissions.Ask) {
			// The rules Bash and Bash(*) are left out, since they also cover the rewritten command.
			if pattern, ok := strings.CutPrefix(text, "Bash("); ok && pattern != "*)" {
				rules = append(rules, claudeRule(strings.TrimSuffix(pattern, ")")))
			}
		}
	}
	return rules, err
}

// claudeRule matches as Bash(pattern) does: * is any text, and a final " *"
// or ":*" also matches the command with no arguments.
func claudeRule(pattern string) rule {
	pattern = strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(strings.Join(strings.Fields(pattern), " "))
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = prefix + "*"
	}
	pattern, takesArguments := strings.CutSuffix(pattern, " *")
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	if takesArguments {
		expression += "( .*)?"
	}
	matcher := regexp.MustCompile("(?s)^" + expression + "$")
	return func(argv []string) bool { return matcher.MatchString(strings.Join(argv, " ")) }
}

// bashGroup is an entry in Claude Code's hook format, which Codex shares.
const bashGroup = `{"matcher":"Bash","hooks":[{"type":"command","command":%q,"timeout":10}]}`

func claudeLayout(s Scope) layout {
	folder := claudeFolder(s)
	file, servers := filepath.Join(folder, "settings.json"), s.path(".mcp.json")
	if s.global() {
		servers = filepath.Join(s.folder("", "CLAUDE_CONFIG_DIR"), ".claude.json")
	}
	return layout{
		hooks: []settings.Item{
			hookEntry(file, "claude", "PreToolUse", bashGroup),
			hookEntry(file, "claude", "PostToolUseFailure", bashGroup),
		},
		skills: filepath.Join(folder, "skills"),
		mcp:    mcpEntry(servers),
		fault: func() *Fault {
			for _, path := range []string{file, filepath.Join(folder, "settings.local.json")} {
				s, err := readClaudeSettings(path)
				if err != nil {
					return faultOf(err)
				}
				if s.DisableAllHooks {
					return &Fault{path + " turns all hooks off", "remove disableAllHooks from it"}
				}
			}
			return nil
		},
	}
}
