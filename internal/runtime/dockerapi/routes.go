package dockerapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/containerd/errdefs/pkg/errhttp"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/filters"

	"gsd/reaper/watchdog/wire"
)

// apiVersion is the version that the server claims, whatever the engine's. The newest clients accept no older one.
const apiVersion = "1.44"

// maxRequestBytes bounds the JSON of a request.
const maxRequestBytes = 1 << 20

// handler returns the answer to a request. [Server.writeAnswer] lists the kinds of answer.
type handler func(r *http.Request) (answer any, err error)

// created is the answer to a request that has created something.
type created struct{ description any }

// stream is an answer that writes itself.
type stream func(w http.ResponseWriter)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /_ping":           ping,
		"GET /version":         s.version,
		"GET /info":            s.info,
		"GET /events":          s.events,
		wire.DockerClientRoute: s.client,

		"POST /build":              s.build,
		"GET /images/json":         s.listImages,
		"POST /images/create":      s.pullImage,
		"GET /images/{path...}":    s.inspectImage,
		"POST /images/{path...}":   s.tagImage,
		"DELETE /images/{path...}": s.removeImage,

		"POST /containers/create":       s.createContainer,
		"GET /containers/json":          s.listContainers,
		"GET /containers/{id}/json":     s.containers.on(s.inspectContainer),
		"POST /containers/{id}/start":   s.containers.on(s.startContainer),
		"POST /containers/{id}/restart": s.containers.on(s.restartContainer),
		"POST /containers/{id}/stop":    s.containers.on(s.stopContainer),
		"POST /containers/{id}/kill":    s.containers.on(s.killContainer),
		"POST /containers/{id}/pause":   s.containers.on(s.pauseContainer),
		"POST /containers/{id}/unpause": s.containers.on(s.unpauseContainer),
		"POST /containers/{id}/rename":  s.containers.on(s.renameContainer),
		"POST /containers/{id}/wait":    s.containers.on(s.waitForContainer),
		"DELETE /containers/{id}":       s.containers.on(s.removeContainer),
		"GET /containers/{id}/logs":     s.containers.on(s.logs),
		"POST /containers/{id}/attach":  s.containers.on(s.attach),
		"POST /containers/{id}/resize":  s.containers.on(s.resize),
		"GET /containers/{id}/archive":  s.containers.on(s.copyOut),
		"PUT /containers/{id}/archive":  s.containers.on(s.copyIn),
		"POST /containers/{id}/exec":    s.containers.on(s.createExec),
		"POST /exec/{id}/start":         s.execs.on(s.startExec),
		"POST /exec/{id}/resize":        s.execs.on(s.resizeExec),
		"GET /exec/{id}/json":           s.execs.on(s.inspectExec),

		"POST /networks/create":          s.createNetwork,
		"GET /networks":                  s.listNetworks,
		"GET /networks/{$}":              s.listNetworks,
		"GET /networks/{id}":             s.networks.on(s.inspectNetwork),
		"POST /networks/{id}/connect":    s.connect,
		"POST /networks/{id}/disconnect": s.networks.on(s.disconnect),
		"DELETE /networks/{id}":          s.networks.on(s.removeNetwork),

		"POST /volumes/create": s.createVolume,
		"GET /volumes":         s.listVolumes,
		"GET /volumes/{id}":    s.volumes.on(inspectVolume),
		"DELETE /volumes/{id}": s.volumes.on(s.removeVolume),

		"POST /containers/prune": s.containers.prune("ContainersDeleted", s.removeContainer),
		"POST /networks/prune":   s.networks.prune("NetworksDeleted", s.removeNetwork),
		"POST /volumes/prune":    s.volumes.prune("VolumesDeleted", s.removeVolume),
		"POST /images/prune":     pruneImages,

		"/": notOffered,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer, err := handle(r)
			if err != nil {
				s.writeError(w, err)
				return
			}
			s.writeAnswer(w, r, answer)
		})
	}
	version := regexp.MustCompile(`^/v[0-9.]+/+`)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = version.ReplaceAllString(r.URL.Path, "/"), ""
		w.Header().Set("Api-Version", apiVersion)
		w.Header().Set("Ostype", "linux")
		w.Header().Set("Builder-Version", "1") // the classic builder
		mux.ServeHTTP(w, r)
	})
}

func notOffered(r *http.Request) (any, error) {
	return nil, refuse("the run's Docker API does not offer %.20s %.100s", r.Method, r.URL.Path)
}

func (s *Server) writeAnswer(w http.ResponseWriter, r *http.Request, answer any) {
	switch answer := answer.(type) {
	case int: // a status with no body
		w.WriteHeader(answer)
	case stream:
		answer(w)
	case io.ReadCloser: // a container's log
		defer answer.Close()
		_, _ = io.Copy(startStream(w, types.MediaTypeRawStream), answer) // either side may end it
	case types.HijackedResponse:
		s.join(w, r, answer)
	case created:
		writeJSON(w, http.StatusCreated, answer.description)
	default:
		writeJSON(w, http.StatusOK, answer)
	}
}

// apiError is an error that has its own HTTP status.
type apiError struct {
	status  int
	message string
}

func (e apiError) Error() string { return e.message }

func failure(status int, format string, args ...any) error {
	return apiError{status, fmt.Sprintf(format, args...)}
}

// refuse returns the error for a request that an engine would carry out. The run's result tells of each.
func refuse(format string, args ...any) error { return failure(http.StatusForbidden, format, args...) }

func (s *Server) writeError(w http.ResponseWriter, err error) {
	ours, isOurs := errors.AsType[apiError](err)
	if !isOurs {
		ours = apiError{errhttp.ToHTTP(err), s.ownName(strings.TrimPrefix(err.Error(), "Error response from daemon: "))}
	} else if ours.status == http.StatusForbidden {
		_, _ = s.news.tell(wire.DockerNews{Refusal: ours.message}) // if the watchdog is cut off, the run fails anyway
		ours.message = "gsd: " + ours.message
	}
	writeJSON(w, ours.status, map[string]string{"message": ours.message})
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
}

// readJSON decodes a request's body.
func readJSON(body io.Reader, into any) error {
	data, err := io.ReadAll(io.LimitReader(body, maxRequestBytes+1))
	if len(data) > maxRequestBytes {
		return failure(http.StatusRequestEntityTooLarge, "the request is larger than 1 MiB")
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return failure(http.StatusBadRequest, "invalid JSON: %v", err)
	}
	return nil
}

// isSet reads a parameter of a request as the engine reads a boolean.
func isSet(r *http.Request, name string) bool {
	return !slices.Contains([]string{"", "0", "no", "false", "none"}, strings.ToLower(r.URL.Query().Get(name)))
}

// readFilters returns a request's filters, and refuses any but those that are known.
func readFilters(r *http.Request, known ...string) (filters.Args, error) {
	args, err := filters.FromJSON(r.URL.Query().Get("filters"))
	if err != nil {
		return args, failure(http.StatusBadRequest, "%v", err)
	}
	for _, key := range args.Keys() {
		if !slices.Contains(known, key) {
			return args, refuse("the run's Docker API does not offer the filter %.50q", key)
		}
	}
	return args, nil
}
