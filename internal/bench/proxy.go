package bench

import (
	"io"
	"maps"
	"net/url"
	"slices"

	"github.com/docker/cli/cli/config"

	"gsd/reaper/watchdog/wire"
)

// ProxyArgs returns a build's arguments with the proxies of the user's Docker configuration.
// It is the docker command that applies those, and not the engine.
func (b *Bench) ProxyArgs(args map[string]*string) map[string]*string {
	return config.LoadDefaultConfigFile(io.Discard).ParseProxyConfig(b.endpoint.name, maps.Clone(args))
}

// AddProxies gives a job those proxies, and keeps their passwords out of its log.
func (b *Bench) AddProxies(job *wire.Job) {
	proxies := b.ProxyArgs(nil)
	if len(proxies) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(proxies)) {
		job.Proxies = append(job.Proxies, wire.Var{Name: name, Value: *proxies[name]})
		address, err := url.Parse(*proxies[name])
		if err != nil || address.User == nil {
			continue
		}
		if password, ok := address.User.Password(); ok {
			job.Redact = append(slices.Clip(job.Redact), password)
		}
	}
	// A server that a test starts is in the container, where no proxy can reach it.
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		job.Proxies = append(job.Proxies, wire.Var{Name: name, Value: "localhost,127.0.0.1", Sep: ","})
	}
}
