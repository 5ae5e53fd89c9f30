//go:build linux

package lab

import (
	"context"
	"errors"
	"os"

	"gsd/reaper"
)

// ClusterConfig returns the configuration whose only bench is the cluster of scripts/dev-cluster.
func ClusterConfig() (string, error) {
	file := os.Getenv("GSD_CLUSTER_CONFIG")
	if file == "" {
		return "", errors.New("there is no cluster; scripts/dev-cluster starts one")
	}
	config, err := os.ReadFile(file)
	return string(config), err
}

// Kubectl runs kubectl as that cluster's administrator, and returns the words that it prints.
func (l *Lab) Kubectl(ctx context.Context, args ...string) ([]string, error) {
	checkout, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return l.list(ctx, append([]string{checkout + "/scripts/dev-cluster", "kubectl"}, args...)...)
}

// JobsAndPods returns the names of all that the lab has in the cluster.
func (l *Lab) JobsAndPods(ctx context.Context) ([]string, error) {
	return l.Kubectl(ctx, "get", "jobs,pods", "--output=name", "--selector="+reaper.LabelBranch+"="+l.Branch)
}
