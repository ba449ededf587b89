// Command bench times the plugin beside Helm, helmfile and OpenTofu, on fresh
// clusters, and prints the figures as Markdown. docs/performance.md has the method.
//
// It imports only the standard library and streams what is large, because a
// child's peak memory starts at its parent's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
)

func main() {
	plugin := flag.String("plugin", "bin/kubectl-bootstrap", "the `program` to measure")
	rounds := flag.Int("rounds", 9,
		"how often to repeat each case; quick ones get several runs a round, and slow ones fewer rounds")
	cases := flag.String("cases", "",
		"run only the cases that match this `regexp`: single, chains, index, tiller, many, large-index, history, "+
			"environments, objects, upgrade, platform, kustomization")
	skip := flag.String("skip", "^$", "leave out the contenders that match this `regexp`, such as 'helmfile|OpenTofu'")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *plugin, *rounds, *cases, *skip)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, plugin string, rounds int, cases, skip string) (err error) {
	chosen, casesErr := regexp.Compile("^(?:" + cases + ")")
	skipped, skipErr := regexp.Compile(skip)
	if err := errors.Join(casesErr, skipErr); err != nil {
		return err
	}
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	machine, err := newLab(ctx, plugin)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, machine.close(ctx)) }()

	b := &bench{lab: machine, rounds: rounds, skipped: skipped, log: os.Stderr}
	// What was measured before a failure is still worth having.
	defer func() { b.results.print(os.Stdout) }()
	for _, c := range b.cases() {
		if chosen.MatchString(c.name) {
			if err := c.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}
