package spec

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const withRepository = "[images]\nrepository = 'registry.example.com/gsd'\n[[benches]]\nname = 'pool'\n"

func TestClusterAddress(t *testing.T) {
	for host, want := range map[string][2]string{
		"kubernetes://dev/tests":                      {"dev", "tests"},
		"Kubernetes:///tests":                         {"", "tests"},
		"kubernetes://arn:aws:eks:1:cluster/ci/tests": {"arn:aws:eks:1:cluster/ci", "tests"},
	} {
		config, err := ParseConfig("config.toml", strings.NewReader(withRepository+"host = '"+host+"'"))
		if err != nil {
			t.Fatal(err)
		}
		context, namespace := config.Benches[0].ClusterAddress()
		if [2]string{context, namespace} != want {
			t.Errorf("%s gives %q and %q, want %q", host, context, namespace, want)
		}
	}
}

func TestBadClusters(t *testing.T) {
	for text, want := range map[string]string{
		withRepository + "host = 'kubernetes://dev'":                    "names no namespace",
		withRepository + "host = 'kubernetes://dev/a'\nos = 'windows'":  "only Linux",
		withRepository + "host = 'kubernetes://dev/a'\ncpu_request=nan": "not a number of CPUs",
		withRepository + "host = 'local'\nkeep_log = '1h'":              "only a cluster",
		withRepository + "host = 'local'\nnode_selectors = {}":          "unknown key",
		"[[benches]]\nname = 'pool'\nhost = 'kubernetes://dev/a'":       "no repository",
	} {
		_, err := ParseConfig("config.toml", strings.NewReader(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}

// An async run hands its benches to a worker as JSON.
func TestClusterSurvivesJSON(t *testing.T) {
	text := withRepository + "host = 'kubernetes://dev/a'\nkeep_log = '1h'\nlabels = { team = 'web' }"
	config, err := ParseConfig("config.toml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(config.Benches)
	var again []Bench
	if err := json.Unmarshal(data, &again); err != nil || !reflect.DeepEqual(again, config.Benches) {
		t.Errorf("got %+v, %v; want %+v", again, err, config.Benches)
	}
}
