package dockerapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"

	"github.com/docker/docker/api/types/volume"
)

func (s *Server) createVolume(r *http.Request) (any, error) {
	var asked volume.CreateOptions
	if err := readJSON(r.Body, &asked); err != nil {
		return nil, err
	}
	if err := checkFields(asked, "Name", "Labels", "Driver"); err != nil {
		return nil, err
	}
	if asked.Driver != "" && asked.Driver != "local" {
		return nil, refuseHost("the volume driver " + asked.Driver)
	}
	v, err := s.addVolume(cmp.Or(asked.Name, rand.Text()), asked.Labels)
	return created{v}, err
}

// addVolume returns the run's volume of a name, which it creates if there is none.
func (s *Server) addVolume(name string, labels map[string]string) (v *volume.Volume, err error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	err = s.create(func(ctx context.Context) error {
		if v, _ = s.volumes.find(name); v != nil {
			return nil
		}
		if len(s.volumes.all()) >= maxVolumes {
			return refuseMore(maxVolumes, "volumes")
		}
		options := volume.CreateOptions{Name: s.prefix + name, Driver: "local", Labels: s.Claim.Labels()}
		made, err := s.Bench.Docker.VolumeCreate(ctx, options)
		if err == nil {
			v = &volume.Volume{Name: name, Labels: labels, Driver: "local", Scope: "local", CreatedAt: made.CreatedAt}
			s.volumes.put("", name, labels, v)
		}
		return err
	})
	return v, err
}

func inspectVolume(_ *http.Request, v *volume.Volume) (any, error) { return v, nil }

func (s *Server) listVolumes(r *http.Request) (any, error) {
	wanted, err := readFilters(r, "label", "name")
	answer := volume.ListResponse{Volumes: []*volume.Volume{}}
	for _, v := range s.volumes.all() {
		if wanted.MatchKVList("label", v.labels) && wanted.Match("name", v.name) {
			answer.Volumes = append(answer.Volumes, v.thing)
		}
	}
	return answer, err
}

func (s *Server) removeVolume(r *http.Request, v *volume.Volume) (any, error) {
	err := s.Bench.Docker.VolumeRemove(r.Context(), s.prefix+v.Name, false)
	if err == nil {
		s.volumes.remove(v)
	}
	return http.StatusNoContent, err
}
