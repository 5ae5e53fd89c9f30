package dockerapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

// dockerfileRewriter makes a Dockerfile fit for a shared engine. The result names images only by the ids that the
// tests may use, has the engine download nothing, labels every step, and ends with the target stage.
type dockerfileRewriter struct {
	args    map[string]*string // those that the request gives
	target  string
	labels  []string // as NAME=VALUE
	imageID func(ref, platform string) (string, error)

	lexer   *shell.Lex
	globals []string // the ARGs before the first stage, as NAME=VALUE
	stages  []string // the name of each stage so far, or ""
}

func refuseBuildKit(why string) error {
	return refuse("the tests cannot build with BuildKit, and %s; GSD_DISABLE=1 runs them on this machine", why)
}

func (d *dockerfileRewriter) rewrite(dockerfile []byte) (string, error) {
	parsed, err := parser.Parse(bytes.NewReader(dockerfile))
	if err != nil {
		return "", failure(http.StatusBadRequest, "dockerfile parse error: %v", err)
	}
	d.lexer = shell.NewLex(parsed.EscapeToken)
	lines := []string{"# escape=" + string(parsed.EscapeToken)}
	for _, instruction := range parsed.AST.Children {
		verb := strings.ToUpper(instruction.Value)
		if verb == "FROM" && d.hasTarget() {
			break
		}
		line, err := d.rewriteLine(verb, instruction)
		if err != nil {
			return "", err
		}
		lines = append(lines, line)
		if verb == "FROM" || verb == "LABEL" {
			lines = append(lines, "LABEL "+strings.Join(d.labels, " "))
		}
	}
	if d.target != "" && !d.hasTarget() {
		return "", failure(http.StatusBadRequest, "failed to reach build target %.200s in Dockerfile", d.target)
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func (d *dockerfileRewriter) hasTarget() bool {
	return d.target != "" && slices.Contains(d.stages, strings.ToLower(d.target))
}

func (d *dockerfileRewriter) rewriteLine(verb string, instruction *parser.Node) (string, error) {
	var words []string
	for word := instruction.Next; word != nil; word = word.Next {
		words = append(words, word.Value)
	}
	switch {
	case len(instruction.Heredocs) > 0 || verb == "RUN" && len(instruction.Flags) > 0:
		return "", refuseBuildKit(fmt.Sprintf("line %d of their Dockerfile needs it", instruction.StartLine))
	case verb == "ONBUILD":
		return "", refuse("the tests cannot build an image that has ONBUILD")
	case verb == "FROM":
		return d.from(instruction.Flags, words)
	case verb == "COPY" || verb == "ADD":
		return d.copy(verb, instruction.Flags, words)
	case verb == "ARG" && len(d.stages) == 0:
		for _, word := range words {
			name, value, _ := strings.Cut(d.expand(word), "=")
			d.globals = append(d.globals, name+"="+*cmp.Or(d.args[name], &value))
		}
	}
	return instruction.Original, nil
}

func (d *dockerfileRewriter) expand(word string) string {
	expanded, _, _ := d.lexer.ProcessWord(word, shell.EnvsFromSlice(d.globals)) // a bad word names no image
	return expanded
}

// from starts a stage, whose words are IMAGE or IMAGE AS NAME.
func (d *dockerfileRewriter) from(flags, words []string) (string, error) {
	words = append(words, "", "", "")
	platform := d.expand(strings.TrimPrefix(strings.Join(flags, ""), "--platform="))
	base, err := d.source(d.expand(words[0]), platform)
	line := fmt.Sprintf("FROM %s AS stage-%d", base, len(d.stages))
	d.stages = append(d.stages, strings.ToLower(words[2]))
	return line, err
}

// source returns what the engine calls a stage or an image.
func (d *dockerfileRewriter) source(ref, platform string) (string, error) {
	for i, name := range d.stages {
		if ref == strconv.Itoa(i) || name != "" && strings.EqualFold(ref, name) {
			return fmt.Sprint("stage-", i), nil
		}
	}
	if ref == "scratch" {
		return ref, nil
	}
	return d.imageID(ref, platform)
}

// copy rewrites a COPY or an ADD, whose last word is the destination.
func (d *dockerfileRewriter) copy(verb string, flags, words []string) (string, error) {
	line := []string{verb}
	for _, flag := range flags {
		if ref, ok := strings.CutPrefix(flag, "--from="); ok {
			source, err := d.source(ref, "")
			if err != nil {
				return "", err
			}
			flag = "--from=" + source
		}
		line = append(line, "--"+strconv.Quote(strings.TrimPrefix(flag, "--")))
	}
	for i := range len(words) - 1 {
		if strings.Contains(words[i], "://") {
			return "", refuse("the tests' build cannot ADD a URL, since the bench would fetch it; download it with RUN")
		}
		words[i] = "./" + words[i] // so that no variable can make it a URL
	}
	list, err := json.Marshal(words)
	return strings.Join(append(line, string(list)), " "), err
}
