package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// The headings of the figures for several environments.
const (
	fewEnvironments  = "10 environments of 20 releases" + rerun
	manyEnvironments = "50 environments of 20 releases" + rerun
)

// environments puts each in a namespace of one cluster. Their Deployments have no pods, of which one node could not run
// a thousand.
func (b *bench) environments(ctx context.Context) error {
	const few, all = 10, 50
	s, err := b.freshSite(ctx)
	if err != nil {
		return err
	}
	file := fmt.Sprintf(`apiVersion: bootstrap/v1
kind: Bootstrap
name: fleet
namespace: ${environment.name}
defaults:
  release:
    chart: %q
    createNamespace: true
    patches: [{target: {kind: Deployment}, patch: {spec: {replicas: 0}}}]
environments:
`, b.chart)
	var names []string
	for i := range all {
		names = append(names, fmt.Sprintf("cluster-%d", i))
		file += fmt.Sprintf("  %s: {name: %[1]s}\n", names[i])
	}
	file += "steps:\n" + workload{releases: 20}.each("  - name: NAME\n    release: {}\n", "    dependsOn: [NAME]\n", "")
	apply := func(count int) []string {
		return []string{b.tools["plugin"], "apply", "-e", strings.Join(names[:count], ",")}
	}
	if err := s.write("bootstrap.yaml", file); err != nil {
		return err
	}
	if _, err := s.run(ctx, apply(all)...); err != nil {
		return err
	}
	for range b.rounds {
		if err := errors.Join(b.repeat(ctx, fewEnvironments, byPlugin, s, apply(few), 1),
			b.repeat(ctx, manyEnvironments, byPlugin, s, apply(all), 1)); err != nil {
			return err
		}
	}
	return nil
}
