package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gsd/reaper"
	"gsd/spec"
)

func TestAWaitFollowsItsPodAndTheEventsOfIt(t *testing.T) {
	const (
		pod = `{"kind":"Pod","apiVersion":"v1",` +
			`"metadata":{"name":"pod","labels":{"batch.kubernetes.io/job-name":"job"}}}`
		event      = `{"kind":"Event","apiVersion":"v1","reason":"Pulling","message":"pulling the image"}`
		kubeconfig = `{current-context: c, contexts: [{name: c, context: {cluster: c}}],
			clusters: [{name: c, cluster: {server: %q}}]}`
	)
	told := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		query := r.URL.Query()
		switch {
		case path.Base(r.URL.Path) == "events" && query.Get("fieldSelector") == "involvedObject.name=pod":
			fmt.Fprintf(w, `{"type":"ADDED","object":%s}`, event)
		case !strings.HasPrefix(query.Get("labelSelector"), reaper.LabelOwner):
			w.WriteHeader(http.StatusBadRequest)
		case query.Get("watch") == "":
			fmt.Fprintf(w, `{"kind":"PodList","apiVersion":"v1","metadata":{"resourceVersion":"7"},"items":[%s]}`, pod)
		case query.Get("resourceVersion") == "7":
			select {
			case <-told:
				fmt.Fprintf(w, `{"type":"DELETED","object":%s}`, pod)
			case <-r.Context().Done():
			}
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "config")
	t.Setenv("KUBECONFIG", file)
	if err := os.WriteFile(file, fmt.Appendf(nil, kubeconfig, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Connect(t.Context(), spec.Bench{Host: "kubernetes:///tests"}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = c.Await(ctx, "job", func(reason string) {
		if reason == "pulling the image" {
			close(told)
		}
	})
	if err == nil || !strings.Contains(err.Error(), "the Pod was deleted") {
		t.Errorf("got %v", err)
	}
}
