// Package rewrite sends the test commands of a shell command line through
// gsd run, and leaves every other byte of the line as it was.
//
// A test command that could not do the same job in a container, such as one
// that reads its stdin or a file outside the project, is left alone too.
package rewrite

import (
	"cmp"
	"path"
	"slices"
	"strings"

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
	// Routed holds each command that now goes through gsd, as it was: once
	// whole, and again from each of its wrappers and launchers on. These are
	// the forms that a permission rule could have matched.
	Routed [][]string
	// Tests says that the line runs tests, whether or not they were routed.
	Tests bool
	// Anchored says that Line is right only in the folder that was given,
	// because an absolute path was made relative to it.
	Anchored bool
}

// Check reports whether gsd would give the native result of a command that runs in dir.
type Check func(dir string, argv []string) bool

// Line routes the tests in a bash command line that starts in the folder dir.
// A leading ~ and $HOME stand for home. A test that fails the check stays as it is; a nil check passes all.
func Line(line, dir, home string, check Check) Result {
	return route(line, &shellState{dir: dir, home: home, check: check, folders: map[string]folder{}}, streams{})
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

	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	at := 0
	for _, e := range r.edits {
		if e.start < at { // A test inside a word that another test's rewrite replaced.
			return untouched
		}
		out.WriteString(line[at:e.start] + e.text)
		at = e.end
	}
	r.Line = out.String() + line[at:]
	return r.Result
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
	edits []edit
}

// walk visits the commands below node in the order that the shell runs them.
func (r *router) walk(node syntax.Node, sh *shellState, io streams) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			r.stmt(n, sh, io)
		case *syntax.DblQuoted:
			for _, part := range n.Parts {
				// Backquotes in a quoted string are Markdown in a message.
				if sub, ok := part.(*syntax.CmdSubst); !ok || !sub.Backquotes {
					r.walk(part, sh, io)
				}
			}
		case *syntax.CmdSubst:
			// Backquotes give a backslash a second meaning.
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
			r.stmt(cmd.X, sh.fork(), streams{hasInput: io.hasInput, isCaptured: io.isCaptured || !onlyShows(cmd.Y)})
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

// onlyShows reports whether a pipeline stage passes its input on to the
// reader without depending on its format.
func onlyShows(s *syntax.Stmt) bool {
	if redirected(s, streams{}).isCaptured {
		return false
	}
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		return len(cmd.Args) > 0 && isOneOf(path.Base(cmd.Args[0].Lit()), "cat head tail less more")
	case *syntax.BinaryCmd:
		return isPipe(cmd) && onlyShows(cmd.X) && onlyShows(cmd.Y)
	}
	return false
}

// isOneOf reports whether s is one of the space-separated names.
func isOneOf(s, names string) bool {
	for name := range strings.FieldsSeq(names) {
		if name == s {
			return true
		}
	}
	return false
}
