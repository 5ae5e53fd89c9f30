// Package rewrite sends the test commands of a shell command line through
// gsd run, and leaves every other byte of the line as it was.
//
// A test command that could not do the same job in a container, such as one
// that reads its stdin or a file outside the project, is left alone too.
package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"

	"mvdan.cc/sh/v3/syntax"
)

// The longest line that is parsed, and the most brackets that it may open:
// the parser recurses on each.
const (
	maxLine     = 128 << 10
	maxBrackets = 4096
)

// Result is a command line with its tests routed.
type Result struct {
	// Line is the line to run. It is the original when Routed is empty.
	Line string
	// Routed holds each command that now goes through gsd, in every spelling that a permission rule could have matched:
	// whole, and from each of its wrappers and launchers on.
	Routed [][]string
	// Native lists the tests that stay as they are.
	Native []NativeTest
	// Joined says that a command which prepares a database went into the tests' container.
	Joined bool
	// Anchored says that Line is right only in the folder that was given,
	// because an absolute path was made relative to it.
	Anchored bool
}

// NativeTest is a test command that is left to run on the workstation.
type NativeTest struct {
	Command string // without its arguments, which may be secret
	Why     string
}

// Finding is what is known of one command, from its words and from the project's files.
type Finding struct {
	RunsTests        bool
	PreparesDatabase bool
	// Obstacle, if set, says why the command would not do its job in a container.
	Obstacle string
	// Serves, if set, reports whether the container has a server on a port of localhost.
	Serves func(port int) bool
}

// Inspect finds out about a command that runs in dir, which is "" if it cannot be known.
type Inspect func(dir string, argv []string) Finding

// ByName is the Inspect that reads no file.
func ByName(_ string, argv []string) Finding {
	inv, ok := catalog.Recognize(argv)
	if ok && (inv.Task == "" || inv.IsTestTask()) {
		return Finding{RunsTests: true, Obstacle: inv.Obstacle}
	}
	return Finding{PreparesDatabase: catalog.PreparesDatabase(argv)}
}

// Line routes the tests in a bash command line that starts in the folder dir. A leading ~ and $HOME stand for home.
func Line(line, dir, home string, inspect Inspect) Result {
	return route(line, &shellState{dir: dir, home: home, inspect: inspect, folders: map[string]folder{}}, streams{})
}

func route(line string, sh *shellState, io streams) Result {
	untouched := Result{Line: line}
	brackets := strings.Count(line, "(") + strings.Count(line, "{")
	if len(line) > maxLine || brackets > maxBrackets || strings.Contains(line, placeholder) {
		return untouched
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return untouched
	}
	sh.line = line
	r := &router{}
	r.walk(file, sh, io)

	edited, ok := applyEdits(line, r.settle(line), 0, len(line))
	if !ok {
		return untouched
	}
	r.Line = edited
	return r.Result
}

// applyEdits returns the bytes from start to end of the line, edited. It fails if
// edits overlap, as they do for a test inside a word that another test's rewrite replaces.
func applyEdits(line string, edits []edit, start, end int) (string, bool) {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	for _, e := range edits {
		if e.start < start {
			return "", false
		}
		out.WriteString(line[start:e.start] + e.text)
		start = e.end
	}
	return out.String() + line[start:end], true
}

// edit replaces the bytes from start to end of the line.
type edit struct {
	start, end int
	text       string
}

// streams says what a command's stdin and stdout are connected to.
type streams struct {
	hasInput   bool // stdin carries data
	isCaptured bool // a program or a file takes stdout as data
}

type router struct {
	Result
	steps []step
}

// walk visits the commands below node in the order that the shell runs them.
func (r *router) walk(node syntax.Node, sh *shellState, io streams) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			r.stmt(n, sh, io)
		case *syntax.DblQuoted:
			for _, part := range n.Parts {
				// Backquotes inside a quoted string are usually Markdown, as in a commit message.
				if sub, ok := part.(*syntax.CmdSubst); !ok || !sub.Backquotes {
					r.walk(part, sh, io)
				}
			}
		case *syntax.CmdSubst:
			// Inside backquotes the shell removes backslashes first, so such a command cannot be edited safely.
			if !n.Backquotes || !strings.Contains(sourceOf(sh.line, n), `\`) {
				r.subshell(n.Stmts, sh, streams{isCaptured: true})
			}
		case *syntax.ProcSubst:
			r.subshell(n.Stmts, sh, streams{hasInput: n.Op == syntax.CmdOut, isCaptured: true})
		default:
			return true
		}
		return false
	})
}

func (r *router) subshell(stmts []*syntax.Stmt, sh *shellState, io streams) {
	sh = sh.fork()
	for _, s := range stmts {
		r.stmt(s, sh, io)
	}
}

func (r *router) stmt(s *syntax.Stmt, sh *shellState, io streams) {
	if s.Background {
		outer, before := sh, len(r.steps)
		defer func() {
			if len(r.steps) == before { // the job is not a test, so it may be a server
				outer.obstacle = "it follows a background job, which a container could not reach"
			}
		}()
		sh = sh.fork()
	}
	for _, redirect := range s.Redirs {
		r.walk(redirect.Word, sh, io)
	}
	io = redirected(s, io)

	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.walk(cmd, sh, io)
		r.call(cmd, sh, io)
	case *syntax.DeclClause:
		r.walk(cmd, sh, io)
		sh.declare(cmd)
	case *syntax.Subshell:
		r.subshell(cmd.Stmts, sh, io)
	case *syntax.FuncDecl:
		// Where a function is called, and what reads its output, is not known.
		body := sh.fork()
		body.dir = ""
		r.stmt(cmd.Body, body, streams{isCaptured: true})
	case *syntax.BinaryCmd:
		switch {
		case isPipe(cmd):
			r.stmt(cmd.X, sh.fork(), streams{hasInput: io.hasInput, isCaptured: true})
			r.stmt(cmd.Y, sh.fork(), streams{hasInput: true, isCaptured: io.isCaptured})
		case cmd.Op == syntax.OrStmt:
			r.stmt(cmd.X, sh, io)
			r.walkConditional(cmd.Y, sh, io)
		default:
			r.walk(cmd, sh, io)
		}
	case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause:
		r.walkConditional(cmd, sh, io)
	case *syntax.WhileClause:
		// A loop's input is for its condition to read.
		r.walkConditional(cmd, sh, streams{isCaptured: io.isCaptured})
	default:
		r.walk(cmd, sh, io)
	}
}

// walkConditional walks a node that may run any number of times. After a cd in it, the folder is unknown.
func (r *router) walkConditional(node syntax.Node, sh *shellState, io streams) {
	dir := sh.dir
	r.walk(node, sh, io)
	if sh.dir != dir {
		sh.dir = ""
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// redirected applies a statement's redirections to io.
func redirected(s *syntax.Stmt, io streams) streams {
	for _, r := range s.Redirs {
		isData := r.Word.Lit() != "/dev/null"
		switch r.Op {
		case syntax.RdrIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
			io.hasInput = isData
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
			io.isCaptured = io.isCaptured || isData
		}
	}
	return io
}

// isOneOf reports whether s is one of the space-separated names.
func isOneOf(s, names string) bool {
	return slices.Contains(strings.Fields(names), s)
}
