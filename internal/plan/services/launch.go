package services

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gsd/images"
	"gsd/internal/lang/toolchain"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// Docker's defaults for a health check.
const (
	defaultInterval = 30 * time.Second
	defaultTimeout  = 30 * time.Second
	defaultRetries  = 3
)

// minHealthLimit allows for a busy bench, on which a check that is tuned to a workstation runs out too soon.
const minHealthLimit = 10 * time.Second

// WithImage fills in what a service leaves to its image.
func WithImage(s spec.Service, image images.Image) spec.Service {
	config := image.Config
	if s.Entrypoint == nil {
		s.Entrypoint = config.Entrypoint
		if s.Command == nil {
			s.Command = config.Cmd
		}
	}
	s.User, s.Dir = cmp.Or(s.User, config.User), cmp.Or(s.Dir, config.WorkingDir)
	if own, check := valueOf(s.Health), config.Healthcheck; len(own.Test) == 0 && check != nil {
		s.Health = &spec.Health{
			Test: check.Test, Retries: cmp.Or(own.Retries, check.Retries), Interval: cmp.Or(own.Interval, check.Interval),
			Timeout: cmp.Or(own.Timeout, check.Timeout), StartPeriod: cmp.Or(own.StartPeriod, check.StartPeriod),
		}
	}
	if len(s.Ports) == 0 && !s.Completes {
		for _, exposed := range slices.Sorted(maps.Keys(config.ExposedPorts)) {
			if target, err := strconv.Atoi(strings.TrimSuffix(exposed, "/tcp")); err == nil {
				s.Ports = append(s.Ports, spec.Port{Target: target})
			}
		}
	}
	return s
}

// Unstarted returns what the watchdog must know of a service that is not started.
func Unstarted(s spec.Service) wire.Service {
	unstarted := wire.Service{Name: s.Name, Aliases: s.Aliases, Unstarted: true, WellKnown: isWellKnown(s.Image)}
	for _, port := range s.Ports {
		unstarted.Ports = append(unstarted.Ports, wire.Port(port))
	}
	return unstarted
}

// Launch returns how the watchdog runs a service that has been through [WithImage].
func Launch(s spec.Service, image images.Image) (wire.Service, error) {
	launch := wire.Service{
		Name: s.Name, Aliases: s.Aliases, Needs: s.Needs, NeedsStarted: s.NeedsStarted, User: s.User, Dir: s.Dir,
		Argv: slices.Concat(s.Entrypoint, s.Command), Health: healthCheck(s.Health), Restarts: s.Restarts, Retries: s.Retries,
	}
	if len(launch.Argv) == 0 {
		return launch, spec.WithHint(fmt.Errorf("the service %s has no command", s.Name), "give it one")
	}
	for _, command := range s.PostStart {
		launch.PostStart = append(launch.PostStart, wire.ServiceCommand{
			Argv: command.Argv, User: cmp.Or(command.User, s.User), Dir: cmp.Or(command.Dir, s.Dir), Env: Vars(command.Env),
		})
	}
	for _, port := range s.Ports {
		launch.Ports = append(launch.Ports, wire.Port(port))
	}
	for _, mount := range s.Mounts {
		launch.Mounts = append(launch.Mounts, wire.Mount(mount))
	}
	launch.OneOff = s.Completes || len(s.Ports) == 0 && launch.Health == nil && !s.Restarts

	env := map[string]string{}
	for _, entry := range image.Config.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	if home, isSet := env["HOME"]; isSet { // otherwise it is the account's
		launch.Env = []wire.Var{{Name: "HOME", Value: home}}
	}
	launch.Env = append(launch.Env, Vars(s.Env)...)
	maps.Copy(env, s.Env)
	requirePassword(&launch, env)
	if !launch.OneOff {
		launch.DataCache = dataCacheOf(s, image, env)
	}
	return launch, nil
}

// Vars returns variables sorted by name.
func Vars(env map[string]string) (vars []wire.Var) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		vars = append(vars, wire.Var{Name: name, Value: env[name]})
	}
	return vars
}

func healthCheck(health *spec.Health) *wire.Health {
	if health == nil || len(health.Test) < 2 {
		return nil
	}
	argv := health.Test[1:]
	if health.Test[0] == "CMD-SHELL" {
		argv = []string{"/bin/sh", "-c", strings.Join(argv, " ")}
	}
	retries := time.Duration(cmp.Or(health.Retries, defaultRetries))
	limit := health.StartPeriod + retries*cmp.Or(health.Interval, defaultInterval)
	return &wire.Health{
		Argv:      argv,
		TimeoutMs: cmp.Or(health.Timeout, defaultTimeout).Milliseconds(),
		LimitMs:   max(limit, minHealthLimit).Milliseconds(),
	}
}

// requirePassword makes PostgreSQL check the tests' password, as it does for a published port.
// Here the tests connect over loopback, which the image trusts by default, so a wrong password would pass.
func requirePassword(launch *wire.Service, env map[string]string) {
	major, err := strconv.Atoi(env["PG_MAJOR"])
	if err != nil {
		return
	}
	method := "scram-sha-256"
	if major < 14 {
		method = "md5"
	}
	method = cmp.Or(env["POSTGRES_HOST_AUTH_METHOD"], method)
	args := "--auth-host=" + method + " " + env["POSTGRES_INITDB_ARGS"]
	launch.Env = append(launch.Env, wire.Var{Name: "POSTGRES_INITDB_ARGS", Value: args})
	if env["POSTGRES_INITDB_ARGS_FILE"] != "" { // the image refuses to have both
		launch.Argv = after(`POSTGRES_INITDB_ARGS="$POSTGRES_INITDB_ARGS $(cat "$POSTGRES_INITDB_ARGS_FILE")"; `+
			`unset POSTGRES_INITDB_ARGS_FILE`, launch.Argv)
	}
	switch check := launch.Health; {
	case check == nil || env["PGPASSWORD"] != "":
	case env["POSTGRES_PASSWORD_FILE"] != "":
		check.Argv = after(`export PGPASSWORD="$(cat "$POSTGRES_PASSWORD_FILE")"`, check.Argv)
	default:
		check.Env = []wire.Var{{Name: "PGPASSWORD", Value: env["POSTGRES_PASSWORD"]}}
	}
}

// after returns a command that runs a line of shell, and then becomes argv.
func after(line string, argv []string) []string {
	return append([]string{"/bin/sh", "-c", line + `; exec "$@"`, "sh"}, argv...)
}

// dataCacheOf says how to keep a service's first state, if it is PostgreSQL or MySQL and depends on nothing else.
// Those images are slow to make their data folder, and start from one that is there.
func dataCacheOf(s spec.Service, image images.Image, env map[string]string) *wire.DataCache {
	ownStart := !slices.Equal(s.Entrypoint, image.Config.Entrypoint) ||
		slices.ContainsFunc(s.Command, func(word string) bool { return strings.Contains(word, "datadir") })
	if ownStart || len(s.Needs) > 0 || s.Private || s.Build != nil || env["POSTGRES_INITDB_WALDIR"] != "" {
		return nil
	}
	for volume := range image.Config.Volumes {
		if volume == "/var/lib/mysql" || env["PG_MAJOR"] != "" && toolchain.Within(env["PGDATA"], volume) {
			return &wire.DataCache{Dir: volume, ImageID: image.ID}
		}
	}
	return nil
}
