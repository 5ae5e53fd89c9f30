package main

import (
	"fmt"
	"io"
	"strings"
)

// style is the kind of output that a test binary was asked for.
type style int

const (
	quiet   style = iota
	verbose       // -v
	marked        // -json, which is what the hook itself asks for
)

const (
	marker = "\x16" // starts each line that the testing package writes about a test
	indent = "    "
)

// printer turns a binary's marked output into what it would have printed in another style.
type printer struct {
	out   io.Writer
	style style
	named string // the test that the last line was about
}

// plain prints what looks the same in every style.
func (p *printer) plain(text string) {
	if p.style != marked {
		fmt.Fprint(p.out, text)
	}
}

// raw prints the binary's own bytes if they are what was asked for.
func (p *printer) raw(text string) {
	if p.style == marked {
		fmt.Fprint(p.out, text)
	}
}

// status prints a line such as "=== RUN   TestName".
func (p *printer) status(name, line string) {
	if p.style == verbose {
		p.named = name
		fmt.Fprint(p.out, line)
	}
}

// log prints a line of a test's log, or holds it in case the test fails.
func (p *printer) log(t *test, line string) {
	switch p.style {
	case quiet:
		t.held = append(t.held, line...)
	case verbose:
		if p.named != t.ID {
			p.status(t.ID, "=== NAME  "+t.ID+"\n")
		}
		fmt.Fprint(p.out, line)
	}
}

// result prints a test's "--- " line and what was held for it. A subtest's go under its parent's.
func (p *printer) result(t *test, line string, failed bool) {
	if p.style == marked || (p.style == quiet && !failed) {
		return
	}
	block := line + string(t.held)
	if t.parent == nil {
		p.named = t.ID
		fmt.Fprint(p.out, block)
		return
	}
	for line := range strings.Lines(block) {
		t.parent.held = append(t.parent.held, indent+line...)
	}
}
