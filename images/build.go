package images

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/registry"
	"google.golang.org/protobuf/encoding/protowire"
)

type buildRequest struct {
	ref, dockerfile string
	context         Context
	args            map[string]*string
	labels          map[string]string
	own             bool // the Dockerfile is the project's
}

// build makes an image. The images that it needs should be on the bench: BuildKit can pull only for the docker command.
func (s *Store) build(ctx context.Context, r buildRequest) error {
	archive, err := r.context.archive()
	if err != nil {
		return err
	}
	options := build.ImageBuildOptions{
		Version: build.BuilderV1, Tags: []string{r.ref}, Dockerfile: r.dockerfile, Platform: s.Bench.Platform,
		BuildArgs: s.Bench.ProxyArgs(r.args), Labels: r.labels, Remove: true, ForceRemove: true,
	}
	// The classic builder passes over a heredoc in silence, and on the containerd store it cannot build for
	// another platform. It stays for gsd's own recipes, since it leaves no cache that a prune cannot find.
	if s.Bench.HasBuildKit() && (r.own || s.Bench.Platform != "") {
		options.Version = build.BuilderBuildKit
	} else if r.own {
		options.AuthConfigs = allCredentials()
	}
	response, err := s.Bench.Docker.ImageBuild(ctx, archive, options)
	if err == nil {
		err = s.relay(response.Body)
	}
	if err != nil {
		return fmt.Errorf("build %s on %s: %w", r.ref, s.Bench.Name, err)
	}
	return nil
}

func allCredentials() map[string]registry.AuthConfig {
	all, _ := config.LoadDefaultConfigFile(io.Discard).GetAllCredentials() // public images need none
	credentials := map[string]registry.AuthConfig{}
	for server, auth := range all {
		credentials[server] = registry.AuthConfig(auth)
	}
	return credentials
}

// The numbers of the fields that gsd reads in BuildKit's StatusResponse, Vertex and VertexLog messages.
const (
	statusSteps, statusLogs = 1, 3
	stepName, stepStarted   = 3, 5
	logText                 = 4
)

// traceLog turns BuildKit's progress into text. It reads the protocol buffers
// by field number, since their generated code would bring all of gRPC with it.
type traceLog struct {
	out   io.Writer
	shown map[string]bool
}

func (t *traceLog) write(status []byte) {
	for _, step := range fieldsOf(status, statusSteps) {
		for _, name := range fieldsOf(step, stepName) {
			if len(fieldsOf(step, stepStarted)) > 0 && !t.shown[string(name)] {
				t.shown[string(name)] = true
				fmt.Fprintln(t.out, strings.TrimSpace(string(name)))
			}
		}
	}
	for _, log := range fieldsOf(status, statusLogs) {
		for _, text := range fieldsOf(log, logText) {
			fmt.Fprintf(t.out, "%s", text)
		}
	}
}

// fieldsOf returns the values of a field that holds text or another message.
func fieldsOf(message []byte, wanted protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}
