package transcript

import "strings"

// cutTask splits off the prefix that a task runner puts on each line: "web:test:"
// for turbo and "packages/web test:" for pnpm. The prefix is "" if there is none.
func cutTask(line string) (prefix, rest string) {
	end := 0
	for end < len(line) && inPackageName(line[end]) {
		end++
	}
	if end == 0 || end == len(line) || (line[end] != ':' && line[end] != ' ') {
		return "", line
	}
	if 'A' <= line[0] && line[0] <= 'Z' && !strings.Contains(line[:end], "/") {
		return "", line // a heading, such as "Failed tests:"
	}
	task, rest, _ := strings.Cut(line[end+1:], " ")
	if !strings.HasSuffix(task, ":") || strings.Contains(task, "::") || !isTestTask(task) {
		return "", line
	}
	return line[:end+1+len(task)], rest
}

func inPackageName(c byte) bool {
	return 'a' <= c && c <= 'z' || '-' <= c && c <= '9' || 'A' <= c && c <= 'Z' || c == '@' || c == '_'
}

// isTestTask keeps ordinary lines such as "main.go:12: ..." from being taken for a task's.
func isTestTask(task string) bool {
	name := task[:strings.IndexAny(task, ":-")]
	switch name {
	case "test", "tests", "spec", "unit", "integration", "e2e", "coverage", "check", "ci", "jest", "vitest", "mocha":
		return true
	}
	return false
}
