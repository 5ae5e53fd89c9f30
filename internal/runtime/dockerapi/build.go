package dockerapi

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"

	"gsd/images"
	"gsd/reaper"
)

// A build uses the engine's classic builder, whose steps are ordinary containers and whose cache is ordinary images.
// All of them have the run's labels, so they are reaped with it. The engine ends a step when gsd hangs up.

// maxImages bounds the different images that one sandbox's tests may build.
const maxImages = 100

// build answers with the builder's progress. A sandbox has one build at a time.
func (s *Server) build(r *http.Request) (any, error) {
	options, err := s.allowedBuild(r)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter) {
		s.building.Lock()
		defer s.building.Unlock()
		go s.capSteps(r.Context())
		progress, err := s.startBuild(r, options)
		if err != nil {
			s.writeError(w, err)
			return
		}
		defer progress.Close()
		s.followBuild(startStream(w, "application/json"), progress, r.URL.Query()["t"])
	}), nil
}

// allowedBuild returns the settings of a build on the engine.
func (s *Server) allowedBuild(r *http.Request) (options build.ImageBuildOptions, err error) {
	query := r.URL.Query()
	for _, name := range []string{"remote", "securityopt", "cgroupparent", "extrahosts", "outputs"} {
		if isSet(r, name) {
			return options, refuseHost("a build with the option " + name)
		}
	}
	if query.Get("version") == string(build.BuilderBuildKit) {
		return options, refuseBuildKit("the client asks for it")
	}
	options = build.ImageBuildOptions{
		Version: build.BuilderV1, Remove: true, ForceRemove: true, NetworkMode: network.NetworkNone,
		Dockerfile: path.Clean(cmp.Or(query.Get("dockerfile"), "Dockerfile")), Target: query.Get("target"),
		NoCache: isSet(r, "nocache"), Memory: int64(s.Limits.Memory), MemorySwap: int64(s.Limits.Memory),
		CPUPeriod: 100_000, CPUQuota: int64(s.Limits.CPUs * 100_000),
	}
	if mode := query.Get("networkmode"); mode != network.NetworkNone {
		n, err := s.findNetwork(mode)
		if err != nil {
			return options, err
		}
		options.NetworkMode = n.id
	}
	argsErr := readJSON(strings.NewReader(cmp.Or(query.Get("buildargs"), "{}")), &options.BuildArgs)
	labelsErr := readJSON(strings.NewReader(cmp.Or(query.Get("labels"), "{}")), &options.Labels)
	for name := range options.Labels {
		if strings.HasPrefix(name, reaper.Prefix) {
			delete(options.Labels, name)
		}
	}
	return options, cmp.Or(argsErr, labelsErr)
}

// startBuild sends the engine a request's files, and returns the builder's progress.
func (s *Server) startBuild(r *http.Request, options build.ImageBuildOptions) (progress io.ReadCloser, err error) {
	if len(s.built) >= maxImages {
		return nil, refuse("the tests may build at most %d different images", maxImages)
	}
	archive, err := archiveOf(r)
	if err != nil {
		return nil, err
	}
	rewriter := dockerfileRewriter{
		args: options.BuildArgs, target: options.Target, labels: images.LabelsOfRunImage(s.Claim),
		imageID: func(ref, platform string) (string, error) { return s.baseImage(r.Context(), ref, platform) },
	}
	pack := func(out *tar.Writer) error { return packContext(out, archive, options.Dockerfile, rewriter.rewrite) }
	options.BuildArgs, options.Target = s.Bench.ProxyArgs(options.BuildArgs), ""
	err = sendArchive(pack, func(files io.Reader) error {
		response, err := s.Bench.Docker.ImageBuild(r.Context(), files, options)
		progress = response.Body
		return err
	})
	return progress, err
}

// packContext repacks a build's files, and ends with the rewritten Dockerfile, which replaces the one that was sent.
func packContext(out *tar.Writer, archive io.Reader, name string, rewrite func([]byte) (string, error)) error {
	var sent bytes.Buffer
	err := repack(out, archive, func(entry *tar.Header) io.Writer {
		if path.Clean(entry.Name) != name || entry.Size > maxRequestBytes {
			return out
		}
		sent.Reset()
		return io.MultiWriter(out, &sent)
	})
	if err != nil {
		return err
	}
	if sent.Len() == 0 {
		return failure(http.StatusBadRequest, "the build has no plain file %.200s of at most 1 MiB", name)
	}
	text, err := rewrite(sent.Bytes())
	if err == nil {
		err = out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))})
	}
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}

// baseImage returns the id of an image that a Dockerfile names.
func (s *Server) baseImage(ctx context.Context, ref, platform string) (string, error) {
	found, err := s.provideImage(ctx, ref, platform)
	if err == nil && len(found.Config.OnBuild) > 0 {
		err = refuse("the tests cannot build on %.200s, since it has ONBUILD", ref)
	}
	return found.ID, err
}

// capSteps gives each step of a build the run's cap on processes, for which the builder has no option.
func (s *Server) capSteps(ctx context.Context) {
	started, failed := s.Bench.Docker.Events(ctx, events.ListOptions{
		Filters: filters.NewArgs(filters.Arg("event", "start"), reaper.ServicesOf(s.Claim.ServiceOf)),
	})
	limit := container.UpdateConfig{Resources: container.Resources{PidsLimit: &s.Limits.Pids}}
	for {
		select {
		case message := <-started:
			if own, _ := s.containers.find(message.Actor.ID); own == nil {
				_, _ = s.Bench.Docker.ContainerUpdate(ctx, message.Actor.ID, limit) // the step may be over
			}
		case <-failed:
			return
		}
	}
}

// followBuild passes the builder's progress on, and gives the image its names if the build succeeds.
func (s *Server) followBuild(out io.Writer, progress io.Reader, names []string) {
	var message struct {
		Aux   build.Result // of the last stage so far
		Error *struct{}    `json:"errorDetail"`
	}
	messages := json.NewDecoder(io.TeeReader(progress, out))
	var err error
	for err == nil {
		err = messages.Decode(&message) // a field keeps its value until another message has it
	}
	if err != io.EOF {
		panic(http.ErrAbortHandler) // so that the client sees that the build was cut short
	}
	if message.Error != nil {
		return
	}
	s.built[message.Aux.ID] = true
	s.imageIDs.Store(message.Aux.ID, true)
	for _, name := range names {
		_ = s.nameImage(message.Aux.ID, name) // a bad name is reported when it is used
	}
}
