package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
)

// The headings of the figures for large inputs.
const (
	manyObjects   = "5,000 objects"
	destroy       = ", destroy"
	oneChange     = "1 of a chart's 2,000 objects changed"
	platform      = "8 large charts"
	planOfBump    = ", plan of one new version"
	kustomization = "A kustomization of 1,500 objects"
)

const (
	manifestObjects  = 5000
	chartObjects     = 2000
	kustomizeObjects = 1500
	platformCharts   = 8
)

// stage is one command of a script. Without a heading it is not timed.
type stage struct {
	heading string
	command []string
	// repeats says that the command changes nothing, so that it can be timed several times.
	repeats bool
	// leaves is how many objects with the benchmark's label exist afterwards.
	leaves int
}

// script is what one contender does on a cluster of its own.
type script struct {
	name   string
	stages func(*site) ([]stage, error)
}

// play gives each script a fresh cluster in every round, until it has used up its time.
func (b *bench) play(ctx context.Context, scripts ...script) error {
	spent := map[string]float64{}
	for range b.rounds {
		for _, one := range scripts {
			if b.skipped.MatchString(one.name) || b.isOutOfTime(spent[one.name]) {
				continue
			}
			before := b.results.total()
			if err := b.playOnce(ctx, one); err != nil {
				return fmt.Errorf("%s: %w", one.name, err)
			}
			spent[one.name] += b.results.total() - before
		}
	}
	return nil
}

func (b *bench) playOnce(ctx context.Context, one script) error {
	s, err := b.freshSite(ctx)
	if err == nil {
		err = s.countRequests(ctx)
	}
	if err != nil {
		return err
	}
	stages, err := one.stages(s)
	if err != nil {
		return err
	}
	for _, next := range stages {
		switch {
		case next.heading == "":
			_, err = s.run(ctx, next.command...)
		case next.repeats:
			err = b.repeat(ctx, next.heading, one.name, s, next.command, quickRuns)
		default:
			err = b.repeat(ctx, next.heading, one.name, s, next.command, 1)
		}
		if err == nil && !next.repeats {
			err = s.requireObjects(ctx, next.leaves)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeSteps writes a bootstrap file for the site's namespace.
func (s *site) writeSteps(name, steps string) error {
	return s.write(name, fmt.Sprintf("apiVersion: bootstrap/v1\nkind: Bootstrap\nname: %s\nnamespace: %[1]s\n%s",
		s.namespace, steps))
}

func (b *bench) manyObjects(ctx context.Context) error {
	plugin, kubectl := b.tools["plugin"], b.tools["kubectl"]
	objects := plainObjects("app", manifestObjects)
	stages := func(apply, remove []string) []stage {
		return []stage{
			{heading: manyObjects + firstRun, command: apply, leaves: manifestObjects},
			{heading: manyObjects + rerun, command: apply, repeats: true},
			{heading: manyObjects + destroy, command: remove},
		}
	}
	return b.play(ctx,
		script{byPlugin, func(s *site) ([]stage, error) {
			return stages([]string{plugin, "apply"}, []string{plugin, "destroy", "--yes"}), errors.Join(
				s.write("objects.yaml", objects),
				s.writeSteps("bootstrap.yaml", "steps: [{name: objects, manifests: {paths: [objects.yaml]}}]\n"))
		}},
		script{byKubectlAlone, func(s *site) ([]stage, error) {
			return stages(
				[]string{kubectl, "apply", "--server-side", "-n", s.namespace, "-f", "objects.yaml"},
				// Its wait takes a fifth of a second for each object, because of its own rate limit.
				[]string{kubectl, "delete", "--wait=false", "-n", s.namespace, "-f", "objects.yaml"},
			), s.write("objects.yaml", objects)
		}})
}

func (b *bench) oneChange(ctx context.Context) error {
	const upgrades = 3
	with := func(name string, install ...string) script {
		return script{name, func(s *site) (stages []stage, _ error) {
			for revision := range 1 + upgrades {
				arguments := []string{"wide", "./wide", "-n", s.namespace, "--set", fmt.Sprint("greeting=number-", revision)}
				stages = append(stages, stage{heading: oneChange, command: slices.Concat(install, arguments), leaves: chartObjects})
			}
			stages[0].heading = ""
			return stages, s.writeAll("wide", wideChart(chartObjects))
		}}
	}
	return b.play(ctx,
		with(byPlugin, b.tools["plugin"], "release", "install"),
		with(byHelm4, b.tools["helm4"], "upgrade", "--install"))
}

func (b *bench) platform(ctx context.Context) error {
	repository, err := b.servePlatform(ctx)
	if err != nil {
		return err
	}
	defer repository.Close()
	// releases writes an item for each chart. The first one gets the given version.
	releases := func(item, version string) (text string) {
		for i := range platformCharts {
			text += strings.NewReplacer("NAME", platformChartName(i), "VERSION", version).Replace(item)
			version = chartVersion
		}
		return text
	}
	stages := func(apply, plan []string) []stage {
		return []stage{
			{heading: platform + firstRun, command: apply, leaves: platformCharts * platformObjects},
			{heading: platform + rerun, command: apply, repeats: true},
			{heading: platform + planOfBump, command: plan, repeats: true},
		}
	}
	return b.play(ctx,
		script{byPlugin, func(s *site) ([]stage, error) {
			head := fmt.Sprintf("repositories: {bench: {url: %q}}\ndefaults: {wait: false}\nsteps:\n", repository.URL)
			const item = "  - {name: NAME, release: {chart: bench/NAME, version: VERSION, values: {logLevel: debug}}}\n"
			return stages([]string{b.tools["plugin"], "apply"}, []string{b.tools["plugin"], "plan", "-f", "next.yaml"}),
				errors.Join(s.writeSteps("bootstrap.yaml", head+releases(item, chartVersion)),
					s.writeSteps("next.yaml", head+releases(item, nextVersion)))
		}},
		script{byHelmfile, func(s *site) ([]stage, error) {
			head := fmt.Sprintf("repositories: [{name: bench, url: %q}]\nhelmDefaults: {createNamespace: false}\nreleases:\n",
				repository.URL)
			item := "  - {name: NAME, namespace: " + s.namespace +
				", chart: bench/NAME, version: VERSION, values: [{logLevel: debug}]}\n"
			program, helm := b.tools["helmfile"], "--helm-binary="+b.tools["helm3"]
			return stages([]string{program, helm, "sync"}, []string{program, helm, "template", "-f", "next.yaml"}),
				errors.Join(s.write("helmfile.yaml", head+releases(item, chartVersion)),
					s.write("next.yaml", head+releases(item, nextVersion)))
		}})
}

// servePlatform serves the large charts on loopback, and a second version of the first.
func (b *bench) servePlatform(ctx context.Context) (*httptest.Server, error) {
	s, err := b.newHome()
	if err != nil {
		return nil, err
	}
	helm := b.tools["helm3"]
	commands := [][]string{{helm, "package", platformChartName(0), "--version", nextVersion, "--app-version", nextVersion}}
	for i := range platformCharts {
		if err := s.writeAll(platformChartName(i), platformChart(i)); err != nil {
			return nil, err
		}
		commands = append(commands, []string{helm, "package", platformChartName(i)})
	}
	for _, command := range append(commands, []string{helm, "repo", "index", "."}) {
		if _, err := s.run(ctx, command...); err != nil {
			return nil, err
		}
	}
	return httptest.NewServer(http.FileServer(http.Dir(s.home))), nil
}

func (b *bench) kustomization(ctx context.Context) error {
	s, err := b.freshSite(ctx)
	if err != nil {
		return err
	}
	folder, apply := filepath.Join("kustomize", "overlay"), []string{b.tools["plugin"], "apply"}
	if err := errors.Join(s.writeAll("kustomize", largeKustomization(kustomizeObjects)),
		s.writeSteps("bootstrap.yaml", "steps: [{name: apps, manifests: {paths: ["+folder+"]}}]\n")); err != nil {
		return err
	}
	if _, err := s.run(ctx, apply...); err != nil {
		return err
	}
	for range b.rounds {
		if err := errors.Join(b.repeat(ctx, kustomization+rerun, byPlugin, s, apply, 1),
			b.repeat(ctx, kustomization+rerun, byKustomize, s, []string{b.tools["kubectl"], "kustomize", folder}, 1),
		); err != nil {
			return err
		}
	}
	return s.requireObjects(ctx, kustomizeObjects)
}
