package images

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"gsd/internal/sys/plain"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

// buildInputs is what a build of a Dockerfile takes from outside that file.
type buildInputs struct {
	images  []string // those that it starts from, copies from or mounts
	sources []string // patterns for the files of the context that it may read
}

// dockerfileReader gathers the inputs of one Dockerfile.
type dockerfileReader struct {
	buildInputs
	lexer      *shell.Lex
	args       []string // NAME=VALUE, for the names of images
	stages     []string // the name and the number of each stage so far
	stageCount int
}

// readBuildInputs reads a Dockerfile, whose arguments it takes to have their default values.
func readBuildInputs(dockerfile []byte) (buildInputs, error) {
	dockerfile = []byte(plain.Decode(dockerfile))
	parsed, err := parser.Parse(bytes.NewReader(dockerfile))
	if err != nil {
		return buildInputs{}, err
	}
	r := dockerfileReader{lexer: shell.NewLex(parsed.EscapeToken)}
	if frontend, _, _, ok := parser.DetectSyntax(dockerfile); ok {
		r.images = append(r.images, frontend)
	}
	for _, instruction := range parsed.AST.Children {
		r.read(instruction)
	}
	r.images = slices.DeleteFunc(r.images, func(name string) bool {
		return name == "" || name == "scratch" || slices.Contains(r.stages, strings.ToLower(name))
	})
	return r.buildInputs, nil
}

func (r *dockerfileReader) read(instruction *parser.Node) {
	var words []string
	for word := instruction.Next; word != nil; word = word.Next {
		words = append(words, word.Value)
	}
	switch strings.ToUpper(instruction.Value) {
	case "ARG":
		if r.stageCount == 0 { // only an ARG before the first stage can be part of an image's name
			r.declare(words)
		}
	case "FROM":
		r.startStage(words)
	case "COPY", "ADD":
		r.copy(instruction.Flags, words)
	case "RUN":
		for _, flag := range instruction.Flags {
			if options, ok := strings.CutPrefix(flag, "--mount="); ok {
				r.mount(strings.Split(options, ","))
			}
		}
	case "ONBUILD":
		if instruction.Next != nil && len(instruction.Next.Children) > 0 {
			r.read(instruction.Next.Children[0])
		}
	}
}

func (r *dockerfileReader) declare(words []string) {
	for _, word := range words {
		if strings.Contains(word, "=") {
			r.args = append(r.args, r.expand(word))
		}
	}
}

func (r *dockerfileReader) startStage(words []string) {
	if len(words) > 0 {
		r.images = append(r.images, r.expand(words[0]))
	}
	if len(words) == 3 && !strings.EqualFold(words[0], words[2]) { // IMAGE AS NAME
		r.stages = append(r.stages, strings.ToLower(words[2]))
	}
	r.stages = append(r.stages, fmt.Sprint(r.stageCount))
	r.stageCount++
}

func (r *dockerfileReader) copy(flags, words []string) {
	if from := option(flags, "--from"); from != "" {
		r.images = append(r.images, r.expand(from))
		return
	}
	for _, source := range words[:max(len(words)-1, 0)] {
		r.addSource(source)
	}
}

func (r *dockerfileReader) mount(options []string) {
	kind := option(options, "type")
	from := option(options, "from")
	switch {
	case from != "":
		r.images = append(r.images, r.expand(from))
	case kind == "" || kind == "bind":
		r.addSource(option(options, "source") + option(options, "src"))
	}
}

func (r *dockerfileReader) addSource(source string) {
	name := strings.TrimPrefix(path.Join("/", r.expand(source)), "/")
	if name == "" || strings.Contains(source, "$") { // a variable may come from the base image
		name = "**"
	}
	r.sources = append(r.sources, name)
}

func (r *dockerfileReader) expand(word string) string {
	// An error is left for the builder, which explains it best.
	expanded, _, _ := r.lexer.ProcessWord(word, shell.EnvsFromSlice(r.args))
	return expanded
}

// option returns the value of NAME=VALUE in a list, or "".
func option(list []string, name string) string {
	for _, entry := range list {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
