package main

import (
	"context"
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
}

func (l *lab) newSite(ctx context.Context) (*site, error) {
	l.sites++
	s := &site{lab: l, namespace: fmt.Sprintf("bench-%d", l.sites)}
	s.home = filepath.Join(l.scratch, s.namespace)
	if err := os.Mkdir(s.home, 0o700); err != nil {
		return nil, err
	}
	_, err := s.run(ctx, l.tools["kubectl"], "create", "namespace", s.namespace)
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

// measure runs a command, which must succeed.
func (s *site) measure(ctx context.Context, command []string) (sample, error) {
	cmd := s.command(ctx, command...)
	started := time.Now()
	if _, err := output(cmd); err != nil {
		return sample{}, err
	}
	elapsed := time.Since(started)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // It counts in bytes, and Linux in KiB.
		peak /= 1024
	}
	return sample{seconds: elapsed.Seconds(), mebibytes: peak}, nil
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
