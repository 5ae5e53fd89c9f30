package dockerapi

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/storage"

	"gsd/images"
	"gsd/reaper"
)

// findImage returns an image that the tests may use. They may not use one that holds a project's files.
// Nor may they use one that they know only by its id, which could be a step of someone else's build.
func (s *Server) findImage(ctx context.Context, ref string) (image.InspectResponse, error) {
	missing := failure(http.StatusNotFound, "No such image: %.200s", ref)
	if _, err := reference.ParseAnyReference(ref); err != nil {
		return image.InspectResponse{}, failure(http.StatusBadRequest, "invalid reference format: %.200q", ref)
	}
	if id, isOwn := s.imageNames.Load(fullName(ref)); isOwn {
		ref = id.(string)
	}
	found, err := s.Bench.Docker.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) || err == nil && found.Config == nil {
		return found, missing
	}
	if err != nil {
		return found, err
	}
	_, isKnown := s.imageIDs.Load(found.ID)
	if isIDOf(ref, found.ID) && !isKnown || (images.Image{Labels: found.Config.Labels}).IsLayer() {
		return found, missing
	}
	s.imageIDs.Store(found.ID, true)
	for name, id := range s.imageNames.Range {
		if id == found.ID {
			found.RepoTags = append(found.RepoTags, name.(string))
		}
	}
	found.GraphDriver = storage.DriverData{} // it has paths of the host
	return found, nil
}

func isIDOf(ref, id string) bool {
	return strings.HasPrefix(id, "sha256:"+strings.TrimPrefix(ref, "sha256:"))
}

// fullName spells an image's name as the engine lists it, such as "redis:latest". It returns "" for a bad name.
func fullName(ref string) string {
	named, err := reference.ParseDockerRef(ref)
	if err != nil {
		return ""
	}
	return reference.FamiliarString(named)
}

// provideImage is findImage, but pulls the image if the bench lacks it. The platform may be "".
// It never replaces an image that the bench has, since other runs use it too.
func (s *Server) provideImage(ctx context.Context, ref, platform string) (image.InspectResponse, error) {
	found, err := s.findImage(ctx, ref)
	_, isOwn := s.imageNames.Load(fullName(ref))
	if isOwn || isIDOf(ref, found.ID) || fullName(ref) == "" {
		return found, err
	}
	pulled, err := s.Pull(ctx, ref, platform)
	if err != nil {
		// Libraries try again for minutes after a server's error, and not after this one.
		return found, failure(http.StatusNotFound, "gsd: %v", err)
	}
	return s.findImage(ctx, pulled.Ref)
}

func (s *Server) inspectImage(r *http.Request) (any, error) {
	ref, ok := strings.CutSuffix(r.PathValue("path"), "/json")
	if !ok {
		return notOffered(r)
	}
	return s.findImage(r.Context(), ref)
}

// tagImage gives an image a name that only this run knows.
func (s *Server) tagImage(r *http.Request) (any, error) {
	ref, ok := strings.CutSuffix(r.PathValue("path"), "/tag")
	if !ok {
		return notOffered(r)
	}
	found, err := s.findImage(r.Context(), ref)
	if err != nil {
		return nil, err
	}
	return http.StatusCreated, s.nameImage(found.ID, withTag(r.URL.Query().Get("repo"), r.URL.Query().Get("tag")))
}

func (s *Server) nameImage(id, name string) error {
	if fullName(name) == "" {
		return failure(http.StatusBadRequest, "invalid reference format: %.200q", name)
	}
	s.imageNames.Store(fullName(name), id)
	return nil
}

// removeImage forgets the tests' own names for an image. One that they have built stays until the run ends.
func (s *Server) removeImage(r *http.Request) (any, error) {
	ref := r.PathValue("path")
	found, err := s.findImage(r.Context(), ref)
	if err != nil {
		return nil, err
	}
	untagged := []image.DeleteResponse{}
	for _, name := range found.RepoTags {
		if (name == fullName(ref) || isIDOf(ref, found.ID)) && s.imageNames.CompareAndDelete(name, found.ID) {
			untagged = append(untagged, image.DeleteResponse{Untagged: name})
		}
	}
	if len(untagged) == 0 && found.Config.Labels[reaper.LabelServiceOf] != s.Claim.ServiceOf {
		return nil, refuse("the tests cannot remove the image %.200s, since other runs share it", ref)
	}
	return untagged, nil
}

// pruneImages removes nothing, since the run's own images go with the run. Testcontainers for Java calls it at exit.
func pruneImages(*http.Request) (any, error) {
	return image.PruneReport{ImagesDeleted: []image.DeleteResponse{}}, nil
}

// listImages shows only the images that the tests have built, or have asked for by name.
func (s *Server) listImages(r *http.Request) (any, error) {
	wanted, err := readFilters(r, "reference", "label", "dangling")
	for _, ref := range wanted.Get("reference") {
		_, _ = s.findImage(r.Context(), ref) // a pattern finds nothing
	}
	answer := []image.Summary{}
	for id := range s.imageIDs.Range {
		found, err := s.findImage(r.Context(), id.(string))
		if err == nil && matchesImage(wanted, found) {
			made, _ := time.Parse(time.RFC3339Nano, found.Created) // an image may have no date
			answer = append(answer, image.Summary{
				ID: found.ID, RepoTags: found.RepoTags, RepoDigests: found.RepoDigests, Size: found.Size,
				Labels: found.Config.Labels, Created: made.Unix(),
			})
		}
	}
	return answer, err
}

func matchesImage(wanted filters.Args, found image.InspectResponse) bool {
	hasName := !wanted.Contains("reference")
	for _, tag := range found.RepoTags {
		repository := tag[:max(strings.LastIndex(tag, ":"), 0)]
		hasName = hasName || wanted.ExactMatch("reference", tag) || wanted.ExactMatch("reference", repository)
	}
	isDangling := strconv.FormatBool(len(found.RepoTags) == 0)
	return hasName && wanted.ExactMatch("dangling", isDangling) && wanted.MatchKVList("label", found.Config.Labels)
}

func (s *Server) pullImage(r *http.Request) (any, error) {
	query := r.URL.Query()
	if query.Get("fromImage") == "" {
		return nil, refuse("the tests cannot import an image")
	}
	ref := withTag(query.Get("fromImage"), query.Get("tag"))
	_, err := s.provideImage(r.Context(), ref, query.Get("platform"))
	return map[string]string{"status": "Status: Image is up to date for " + ref}, err
}

// withTag joins the two parameters by which a request names an image. The tag may be a digest, or "".
func withTag(ref, tag string) string {
	named, err := reference.ParseNormalizedNamed(ref)
	switch {
	case err != nil || tag == "":
		return ref
	case strings.Contains(tag, ":"):
		return reference.FamiliarName(named) + "@" + tag
	}
	return reference.FamiliarName(named) + ":" + tag
}
