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
	"runtime"
	"strings"
	"syscall"
	"time"
)

// site is where one contender works: an empty namespace, and an empty home, so no cache.
type site struct {
	*lab

	namespace, home string
	// countedKubeconfig is set by countRequests.
	countedKubeconfig string
}

// newHome returns a site that has no namespace yet.
func (l *lab) newHome() (*site, error) {
	l.sites++
	s := &site{lab: l, namespace: fmt.Sprintf("bench-%d", l.sites)}
	s.home = filepath.Join(l.scratch, s.namespace)
	return s, os.Mkdir(s.home, 0o700)
}

func (l *lab) newSite(ctx context.Context) (*site, error) {
	s, err := l.newHome()
	if err == nil {
		_, err = s.run(ctx, l.tools["kubectl"], "create", "namespace", s.namespace)
	}
	return s, err
}

func (s *site) command(ctx context.Context, command ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = s.home
	cmd.Env = []string{
		"HOME=" + s.home, "KUBECONFIG=" + s.kubeconfig, "HELMFILE_UPGRADE_NOTICE_DISABLED=true",
		"PATH=" + filepath.Dir(s.tools["plugin"]) + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
	return cmd
}

func (s *site) run(ctx context.Context, command ...string) (string, error) {
	return output(s.command(ctx, command...))
}

func (s *site) write(name, content string) error {
	return os.WriteFile(filepath.Join(s.home, name), []byte(content), 0o600)
}

func (s *site) writeAll(folder string, files tree) error {
	for name, content := range files {
		name = filepath.Join(folder, name)
		err := os.MkdirAll(filepath.Join(s.home, filepath.Dir(name)), 0o700)
		if err = errors.Join(err, s.write(name, content)); err != nil {
			return err
		}
	}
	return nil
}

// measure runs a command, which must succeed.
func (s *site) measure(ctx context.Context, command []string) (sample, error) {
	before, err := s.requests(ctx)
	if err != nil {
		return sample{}, err
	}
	cmd := s.command(ctx, command...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+cmp.Or(s.countedKubeconfig, s.kubeconfig))
	// What it prints is not kept, since it can have megabytes.
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	started := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	elapsed := time.Since(started)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts in bytes, and Linux in KiB.
		peak /= 1024
	}
	after, err := s.requests(ctx)
	return sample{seconds: elapsed.Seconds(), mebibytes: peak, requests: after - before}, err
}

// requireObjects fails unless that many of the generated objects exist.
func (s *site) requireObjects(ctx context.Context, objects int) error {
	names, err := s.run(ctx, s.tools["kubectl"], "get", plainKinds, "-n", s.namespace, "-l", label, "-o=name")
	if found := len(strings.Fields(names)); err == nil && found != objects {
		return fmt.Errorf("there are %d objects, and not %d", found, objects)
	}
	return err
}

// requireReady fails unless that many Deployments are available, so that nobody wins by returning early.
func (s *site) requireReady(ctx context.Context, deployments int) error {
	counts, err := s.run(ctx, s.tools["kubectl"], "get", "deployments", "-n", s.namespace,
		"-o=jsonpath={.items[*].status.availableReplicas}")
	if found := len(strings.Fields(counts)); err == nil && found != deployments {
		return fmt.Errorf("%d of %d Deployments are available", found, deployments)
	}
	return err
}
