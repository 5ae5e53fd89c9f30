package services

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gsd/spec"
)

// A key that changes a service is honoured or refused. This file has the keys that are not refused.

// honouredKeys lists the keys of a service, and those below some of them. A * stands for any name.
var honouredKeys = map[string]string{
	"": `image build platform profiles entrypoint command user working_dir restart environment env_file
		ports expose healthcheck depends_on links volumes configs secrets tmpfs post_start hostname container_name
		networks network_mode extra_hosts mem_limit cpus pids_limit deploy shm_size ulimits security_opt init`,
	"build.":                 "context dockerfile args target",
	"deploy.":                "replicas resources restart_policy",
	"deploy.resources.":      "limits reservations",
	"deploy.restart_policy.": "condition max_attempts",
	"networks.":              "*",
	"networks.*.":            "aliases",
	"post_start.":            "command user working_dir environment",
	"volumes.":               "type source target read_only tmpfs volume",

	"deploy.resources.reservations.": "",
	"volumes.volume.":                "",
}

// idleKeys concern only how Compose shows, fetches, schedules or stops a service, so gsd passes over them.
var idleKeys = map[string]string{
	"": `annotations attach cpu_shares develop label_file labels logging mem_reservation mem_swappiness
		memswap_limit oom_score_adj pre_stop pull_policy pull_refresh_after stdin_open stop_grace_period stop_signal tty`,
	"build.":                 "labels tags cache_from cache_to pull no_cache",
	"deploy.":                "endpoint_mode labels mode placement rollback_config update_config",
	"deploy.restart_policy.": "delay window",
	"networks.*.":            "priority gw_priority",
	"volumes.":               "bind consistency",

	"deploy.resources.reservations.": "cpus memory",
	"volumes.volume.":                "labels",
}

const hostHint = "a service gets nothing of the host; remove that key, or point `compose` in " +
	spec.ProjectFile + " at a file without it"

const otherKeyHint = "remove it, point `compose` in " + spec.ProjectFile +
	" at a file without it, or have the tests run `docker compose up`"

// checkKeys refuses a service that asks for a privilege, something of the host, or a setting that gsd cannot give.
func checkKeys(service mapping, d definition) error {
	for _, key := range []string{
		"privileged", "cap_add", "devices", "device_cgroup_rules", "gpus", "volumes_from", "use_api_socket", "provider",
	} {
		if isSet(service[key]) {
			return spec.WithHint(fmt.Errorf("asks for %s", key), hostHint)
		}
	}
	for _, key := range []string{"network_mode", "pid", "ipc", "uts", "userns_mode", "cgroup"} {
		if mode := fmt.Sprint(service[key]); mode == "host" || strings.HasPrefix(mode, "container:") {
			return spec.WithHint(fmt.Errorf("asks for %s: %s", key, mode), hostHint)
		}
	}
	if unknown := append(otherKeys("", service), d.otherValues()...); len(unknown) > 0 {
		return spec.WithHint(fmt.Errorf("has %s, which gsd cannot give a service", slices.Min(unknown)), otherKeyHint)
	}
	return nil
}

func isSet(value any) bool {
	return !slices.Contains([]string{"<nil>", "", "false", "[]", "map[]"}, fmt.Sprint(value))
}

// otherKeys lists the keys below prefix that are set and not known. An extension such as x-note is no key.
func otherKeys(prefix string, value any) (others []string) {
	list, _ := value.([]any)
	for _, item := range list {
		others = append(others, otherKeys(prefix, item)...)
	}
	all, _ := value.(mapping)
	honoured, isChecked := honouredKeys[prefix]
	for key, item := range all {
		switch {
		case !isChecked || !isSet(item) || strings.HasPrefix(key, "x-"):
		case honoured == "*":
			others = append(others, otherKeys(prefix+"*.", item)...)
		case slices.Contains(strings.Fields(honoured), key):
			others = append(others, otherKeys(prefix+key+".", item)...)
		case !slices.Contains(strings.Fields(idleKeys[prefix]), key):
			others = append(others, prefix+key)
		}
	}
	return others
}

// otherValues lists the values that gsd cannot honour, of the keys that it knows.
func (d definition) otherValues() (others []string) {
	add := func(isOther bool, what string) {
		if isOther {
			others = append(others, what)
		}
	}
	add(d.NetworkMode == "none", "network_mode: none")
	add(d.Deploy.Replicas != nil && *d.Deploy.Replicas != 1, "deploy.replicas")
	for _, option := range d.SecurityOpt {
		add(!strings.HasPrefix(option, "no-new-privileges"), "security_opt: "+option)
	}
	for name := range d.Ulimits {
		add(!spec.IsSafeUlimit(name), "ulimits."+name)
	}
	for name, addresses := range d.ExtraHosts {
		add(!slices.Equal(addresses, []string{hostGateway}), "an address for "+name+" in extra_hosts")
	}
	for _, volume := range d.Volumes {
		add(!slices.Contains([]string{"bind", "volume", "tmpfs"}, volume.Type), "volumes of the type "+volume.Type)
	}
	return others
}

// checkVolumes refuses a service that shares a named volume with one that it depends on. Each would get its own.
func (d definition) checkVolumes(all map[string]definition) error {
	for _, other := range slices.Sorted(maps.Keys(d.DependsOn)) {
		for _, own := range d.Volumes {
			isSame := func(m mount) bool { return m.Type == "volume" && m.Source != "" && m.Source == own.Source }
			if slices.ContainsFunc(all[other].Volumes, isSame) {
				return spec.WithHint(fmt.Errorf("shares the volume %s with %s, which services cannot do", own.Source, other),
					otherKeyHint)
			}
		}
	}
	return nil
}
