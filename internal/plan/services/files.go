package services

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"gsd/internal/sys/safepath"
	"gsd/spec"
)

// addEnvironment gives a service its variables. It adds what it can, even if an env file is missing.
func (r *reader) addEnvironment(s *spec.Service, d definition) (err error) {
	s.Env = map[string]string{}
	if d.Hostname != "" {
		s.Env["HOSTNAME"] = d.Hostname // Docker gives all containers on one network the same name in the kernel
	}
	for _, file := range d.EnvFile {
		vars, fileErr := r.serviceEnvFile(file)
		maps.Copy(s.Env, vars)
		err = cmp.Or(err, fileErr)
	}
	maps.Copy(s.Env, r.resolved(d.Environment))
	return err
}

func (r *reader) serviceEnvFile(file envFile) (map[string]string, error) {
	text, isSent := r.text(file.Path)
	if !isSent && file.Required {
		return nil, r.checkSent(file.Path)
	}
	if file.Format != "raw" {
		vars, err := r.envFile(file.Path)
		if err != nil {
			err = fmt.Errorf("cannot read %w", err)
		}
		return vars, err
	}
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimLeft(line, " \t"); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return r.resolved(types.NewMappingWithEquals(lines)), nil
}

// resolved returns the variables that have a value, either their own or that of the compose project.
func (r *reader) resolved(written types.MappingWithEquals) map[string]string {
	vars := map[string]string{}
	for name, value := range written.Resolve(r.lookUp) {
		if value != nil {
			vars[name] = *value
		}
	}
	return vars
}

// addFiles gives a service its mounts, and checks that its build has its files.
func (r *reader) addFiles(s *spec.Service, d definition, model mapping) error {
	if build := s.Build; build != nil {
		if !inProject(build.Context) || !safepath.InProject(build.Dockerfile) {
			return spec.WithHint(errors.New("is built from a Dockerfile that is outside its context or the project"),
				"name an image for it in %s: [services.%s] image = \"...\"", spec.ProjectFile, s.Name)
		}
		if err := r.checkSent(path.Join(build.Context, build.Dockerfile)); err != nil {
			return fmt.Errorf("is built from a Dockerfile, and %w", err)
		}
	}
	for _, tmpfs := range d.Tmpfs {
		folder, options, _ := strings.Cut(tmpfs, ":")
		s.Tmpfs = append(s.Tmpfs, strings.TrimSuffix(folder+":"+spec.SafeTmpfsOptions(options), ":"))
	}
	for _, volume := range d.Volumes {
		if err := r.addVolume(s, volume); err != nil {
			return err
		}
	}
	for _, config := range d.Configs {
		if err := r.addConfig(s, config, child(model, "configs"), "/"); err != nil {
			return err
		}
	}
	for _, secret := range d.Secrets {
		if err := r.addConfig(s, secret, child(model, "secrets"), "/run/secrets"); err != nil {
			return err
		}
	}
	return nil
}

// checkSent refuses a file that is not in the snapshot.
func (r *reader) checkSent(name string) error {
	switch {
	case !inProject(name):
		return spec.WithHint(fmt.Errorf("asks for the host's %s", name), hostHint)
	case !r.files.Has(name) && !r.isFile(name):
		return spec.WithHint(fmt.Errorf("needs %s, which is not among the files that are sent", name),
			"create it or, if git ignores it, list it under `include` in %s", spec.ProjectFile)
	}
	return nil
}

// addVolume mounts a copy of the project's files. Every other volume starts empty.
func (r *reader) addVolume(s *spec.Service, volume mount) error {
	added := spec.Mount{Target: path.Join("/", volume.Target), ReadOnly: volume.ReadOnly}
	source := volume.Source
	switch {
	case volume.Type == "tmpfs":
		s.Tmpfs = append(s.Tmpfs, added.Target+volume.tmpfsOptions())
		return nil
	case volume.Type != "bind":
	case source == "/etc/localtime" || source == "/etc/timezone":
		return nil // the service does without the host's time zone
	case !inProject(source):
		return r.checkSent(source)
	case source == "." || r.files.Exists(source) || r.isFile(source):
		added.Source, added.File = source, r.isFile(source)
	case path.Ext(added.Target) != "" && r.files.LeftBehind(source):
		return r.checkSent(source)
	default: // an ignored folder, in which the service keeps its data on a workstation
	}
	s.Mounts = append(s.Mounts, added)
	return nil
}

func (m mount) tmpfsOptions() string {
	options := fmt.Sprintf(":size=%d,mode=%o", m.Tmpfs.Size, cmp.Or(m.Tmpfs.Mode, 0o1777)) // the size 0 is no limit
	if m.ReadOnly {
		options += ",ro"
	}
	return options
}

// isFile reports whether a name is a file of the project, or a link that leads to one.
func (r *reader) isFile(name string) bool {
	if r.files.Has(name) && !r.files.IsLink(name) {
		return true
	}
	_, isSent := r.text(name)
	return isSent
}

// addConfig mounts one of the configs or the secrets that are defined. A relative target is in dir.
func (r *reader) addConfig(s *spec.Service, use mount, defined mapping, dir string) error {
	var source struct{ File, Content, Environment string }
	if err := decode(defined[use.Source], &source); err != nil {
		return fmt.Errorf("cannot read %s: %w", use.Source, err)
	}
	added := spec.Mount{
		Source: source.File, Content: cmp.Or(source.Content, r.vars[source.Environment]),
		Target: cmp.Or(use.Target, use.Source), File: true, ReadOnly: true,
	}
	if !path.IsAbs(added.Target) {
		added.Target = path.Join(dir, added.Target)
	}
	s.Mounts = append(s.Mounts, added)
	switch {
	case added.Source != "":
		return r.checkSent(added.Source)
	case use.UID+use.GID+use.Mode != "": // Compose applies them only where there is no file
		return spec.WithHint(fmt.Errorf("gives %s a uid, gid or mode, which gsd cannot do", use.Source), otherKeyHint)
	case added.Content == "":
		return spec.WithHint(fmt.Errorf("needs %s, which has no file and no content", use.Source),
			"give it a file of the project's")
	}
	return nil
}
