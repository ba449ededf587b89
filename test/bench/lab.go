package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// clusterID keeps the benchmark's cluster apart from the one for tests.
const clusterID = "200"

// lab is the programs under test and the current cluster.
type lab struct {
	// tools holds paths by the names that hack/tool knows, and as "plugin" and "limit".
	tools      map[string]string
	chart      string
	scratch    string
	kubeconfig string
	sites      int
}

func newLab(ctx context.Context, plugin string) (*lab, error) {
	l := &lab{tools: map[string]string{}}
	var err error
	for _, name := range []string{"kubectl", "helm3", "helm4", "helmfile", "tofu", "provider-helm"} {
		if l.tools[name], err = hack(ctx, "tool", name); err != nil {
			return nil, err
		}
	}
	checkout, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	l.chart, l.tools["limit"] = filepath.Join(checkout, "test/bench/chart"), filepath.Join(checkout, "bin/limit")
	if _, err := output(
		exec.CommandContext(ctx, "go", "build", "-o", l.tools["limit"], "./test/bench/limit"),
	); err != nil {
		return nil, err
	}
	if l.tools["plugin"], err = filepath.Abs(plugin); err != nil {
		return nil, err
	}
	l.scratch, err = os.MkdirTemp("", "bench-")
	return l, err
}

func (l *lab) close(ctx context.Context) error {
	_, err := hack(context.WithoutCancel(ctx), "cluster", "down")
	return errors.Join(err, os.RemoveAll(l.scratch))
}

// freshCluster replaces the cluster, and runs one pod in it, so that no contender pays for unpacking the image.
func (l *lab) freshCluster(ctx context.Context) (err error) {
	if l.kubeconfig, err = hack(ctx, "cluster", "up"); err != nil {
		return err
	}
	warmUp, err := l.newSite(ctx)
	if err != nil {
		return err
	}
	command, err := limit().prepare(ctx, warmUp, workload{releases: 1})
	if err == nil {
		_, err = warmUp.run(ctx, command...)
	}
	return err
}

func hack(ctx context.Context, script string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join("hack", script), args...)
	cmd.Env = append(os.Environ(), "CLUSTER_ID="+cmp.Or(os.Getenv("CLUSTER_ID"), clusterID))
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
