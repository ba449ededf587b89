package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// The headings of the figures. A workload's has firstRun or rerun added.
const (
	single     = "One release"
	chains     = "20 releases"
	index      = "20 releases, 10 MB index"
	many       = "200 releases"
	largeIndex = "20 releases, 100 MB index"
	firstRun   = ", first run"
	rerun      = ", nothing changed"

	tillerStatus = "tiller status"
	newRelease   = "One revision" + rerun
	oldRelease   = "500 revisions" + rerun
)

const (
	// quickRuns is how often a round repeats a command, until those runs have taken quickBudget.
	quickRuns   = 7
	quickBudget = 5 * time.Second
	// roundBudget is how long a contender may spend on a case, for each round that was asked for.
	roundBudget = 7 * time.Second
)

type bench struct {
	*lab

	rounds  int
	skipped *regexp.Regexp
	log     io.Writer
	results results
}

type benchCase struct {
	name string
	run  func(context.Context) error
}

func (b *bench) cases() []benchCase {
	const megabyte = 1_000_000
	return []benchCase{
		{"single", b.singleRelease},
		{"chains", b.chainsOf(chains, 20, 0, limit(), pluginFile(), tofu(), helmfile())},
		{"index", b.chainsOf(index, 20, 10*megabyte, pluginFile(), tofu(), helmfile())},
		{"tiller", b.tillerStatus},
		{"many", b.chainsOf(many, 200, 0, limit(), pluginFile())},
		{"large-index", b.chainsOf(largeIndex, 20, 100*megabyte, pluginFile())},
		{"history", b.history},
		{"environments", b.environments},
		{"objects", b.manyObjects},
		{"upgrade", b.oneChange},
		{"platform", b.platform},
		{"kustomization", b.kustomization},
	}
}

func (b *bench) chosen(contenders ...contender) []contender {
	return slices.DeleteFunc(contenders, func(c contender) bool { return b.skipped.MatchString(c.name) })
}

// isOutOfTime reports whether a contender that has spent so many seconds on a case skips the remaining rounds.
func (b *bench) isOutOfTime(seconds float64) bool {
	return seconds > float64(b.rounds)*roundBudget.Seconds()
}

// singleRelease has the contenders take turns on one cluster.
func (b *bench) singleRelease(ctx context.Context) error {
	contenders := b.chosen(limit(), pluginRelease(), helm(byHelm4, "helm4"), helm(byHelm3, "helm3"))
	if err := b.freshCluster(ctx); err != nil {
		return err
	}
	for range 2 * b.rounds {
		for _, c := range contenders {
			if err := b.install(ctx, single, c, workload{releases: 1}, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// chainsOf gives each contender a fresh cluster in every round.
func (b *bench) chainsOf(
	heading string,
	releases, indexBytes int,
	contenders ...contender,
) func(context.Context) error {
	return func(ctx context.Context) error {
		w := workload{releases: releases}
		if indexBytes > 0 {
			repository, err := b.serveRepository(ctx, indexBytes)
			if err != nil {
				return err
			}
			defer repository.Close()
			w.repository = repository.URL
		}
		contenders = b.chosen(contenders...)
		for round := range b.rounds {
			for _, c := range contenders {
				if round > 0 && b.isOutOfTime(b.results.of(heading+firstRun, c.name).seconds()*float64(round)) {
					continue
				}
				if err := b.freshCluster(ctx); err != nil {
					return err
				}
				if err := b.install(ctx, heading, c, w, quickRuns); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// install times a first run, and then reruns.
func (b *bench) install(ctx context.Context, heading string, c contender, w workload, reruns int) error {
	s, err := b.newSite(ctx)
	if err != nil {
		return err
	}
	command, err := c.prepare(ctx, s, w)
	if err != nil {
		return err
	}
	// The kubelet looks at its containers about once a second. A run that starts when another
	// has ended, or at any regular offset, would keep meeting the same point of that cycle.
	<-time.After(rand.N(time.Second))
	if err := b.repeat(ctx, heading+firstRun, c.name, s, command, 1); err != nil {
		return err
	}
	if err := s.requireReady(ctx, w.releases); err != nil || c.once {
		return err
	}
	return b.repeat(ctx, heading+rerun, c.name, s, command, reruns)
}

func (b *bench) repeat(ctx context.Context, heading, name string, s *site, command []string, runs int) error {
	for started := time.Now(); runs > 0 && time.Since(started) < quickBudget; runs-- {
		measured, err := s.measure(ctx, command)
		if err != nil {
			return err
		}
		b.results.add(heading, name, measured)
		_, _ = fmt.Fprintf(b.log, "%s: %s: %.3f s, %.0f MiB\n", heading, name, measured.seconds, measured.mebibytes)
	}
	return nil
}

// turn is a quick command, and the figure that it adds to.
type turn struct {
	heading, name string
	command       []string
}

// alternate times quick commands by turns, so that a busy moment hits them all.
func (b *bench) alternate(ctx context.Context, s *site, turns ...turn) error {
	for range quickRuns * b.rounds {
		for _, t := range turns {
			if err := b.repeat(ctx, t.heading, t.name, s, t.command, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) freshSite(ctx context.Context) (*site, error) {
	if err := b.freshCluster(ctx); err != nil {
		return nil, err
	}
	return b.newSite(ctx)
}

func (b *bench) tillerStatus(ctx context.Context) error {
	const version = "v2.17.0"
	s, err := b.freshSite(ctx)
	if err != nil {
		return err
	}
	if _, err := hack(ctx, "standin", "tiller", version); err != nil {
		return err
	}
	plugin, kubectl := b.tools["plugin"], b.tools["kubectl"]
	if _, err := s.run(ctx, plugin, "tiller", "install", "--version", version); err != nil {
		return err
	}
	return b.alternate(ctx, s,
		turn{tillerStatus, byPlugin, []string{plugin, "tiller", "status"}},
		turn{tillerStatus, byKubectl, []string{kubectl, "bootstrap", "tiller", "status"}},
		turn{tillerStatus, byGetAll, []string{kubectl, "get", "all", "-n", "kube-system", "-l", "app=helm"}})
}

// history compares a release that has been upgraded 499 times with a new one in another namespace.
func (b *bench) history(ctx context.Context) error {
	const revisions = 500
	s, err := b.freshSite(ctx)
	if err != nil {
		return err
	}
	install := func(namespace string, revision int) []string {
		return []string{
			b.tools["plugin"], "release", "install", "app", b.chart, "-n", namespace, "--create-namespace",
			"--max-history=0", "--set", "greeting=number-" + strconv.Itoa(revision),
		}
	}
	for revision := 1; revision <= revisions; revision++ {
		if _, err := s.run(ctx, install("old", revision)...); err != nil {
			return err
		}
	}
	if _, err := s.run(ctx, install("new", 1)...); err != nil {
		return err
	}
	return b.alternate(ctx, s, turn{newRelease, byPlugin, install("new", 1)},
		turn{oldRelease, byPlugin, install("old", revisions)})
}
