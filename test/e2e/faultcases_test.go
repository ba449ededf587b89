package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// lifeCycle returns the install, upgrade and uninstall of a component. Each but the first starts from an install.
func lifeCycle(
	component string,
	scope lab.Scope,
	commands func(*testing.T) (e *lab.Env, install, upgrade, uninstall []string),
) []operation {
	var operations []operation
	for i, verb := range []string{"install", "upgrade", "uninstall"} {
		operations = append(
			operations,
			operation{name: component + " " + verb, scope: scope, prepare: func(t *testing.T) (*lab.Env, []string) {
				e, install, upgrade, uninstall := commands(t)
				if verb != "install" {
					e.Bootstrap(install...).OK()
				}
				return e, [][]string{install, upgrade, uninstall}[i]
			}},
		)
	}
	return operations
}

func tillerOperations() []operation {
	return lifeCycle("tiller", lab.OwnNamespace, func(t *testing.T) (e *lab.Env, install, upgrade, uninstall []string) {
		e = cluster.Env(t)
		e.LoadTiller()
		install, uninstall = []string{
			"tiller",
			"-n",
			e.Namespace,
			"--net-host=false",
		}, []string{
			"tiller",
			"uninstall",
			"-n",
			e.Namespace,
		}
		t.Cleanup(func() { e.Bootstrap(append(uninstall, "--wait=false")...).OK() })
		return e, install, append(slices.Clone(install), "--version=v2.17.0", "--service-account=other", "--force"), uninstall
	})
}

func releaseOperations() []operation {
	return lifeCycle("release", lab.OwnNamespace, func(t *testing.T) (e *lab.Env, install, upgrade, uninstall []string) {
		e = cluster.Env(t)
		install = []string{"release", "web", e.Path("test/e2e/testdata/faults")}
		return e, install, append(slices.Clone(install), "--set=edition=second"), []string{"release", "uninstall", "web"}
	})
}

// fileOperations upgrade a file by moving an object between steps and pruning a release.
func fileOperations() []operation {
	return lifeCycle("file", lab.OwnNamespace, func(t *testing.T) (e *lab.Env, install, upgrade, uninstall []string) {
		e = cluster.Env(t)
		e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
		e.WriteFile("chart/templates/map.yaml", emptyMap("of-chart"))
		file := func(name, steps string) string {
			return e.WriteFile(name,
				"{apiVersion: bootstrap/v1, kind: Bootstrap, name: faults, namespace: "+e.Namespace+", recordNamespace: "+
					e.Namespace+", steps: ["+steps+"]}")
		}
		first := file("first.yaml",
			"{name: base, manifests: {objects: ["+emptyMap("stays")+", "+emptyMap("moves")+", "+emptyMap("goes")+"]}},"+
				"{name: app, dependsOn: [base], release: {chart: ./chart}}")
		second := file("second.yaml", "{name: base, manifests: {objects: ["+emptyMap("stays")+"]}},"+
			"{name: new, dependsOn: [base], manifests: {objects: ["+emptyMap("moves")+"]}}")
		return e, []string{
				"apply",
				"-f",
				first,
			}, []string{
				"apply",
				"-f",
				second,
				"--prune",
				"--yes",
			}, []string{
				"destroy",
				"-f",
				first,
				"--yes",
			}
	})
}

// recreateOperations change a Deployment's selector and grow a StatefulSet's claims.
func recreateOperations() []operation {
	var operations []operation
	for kind, settings := range map[string]string{"manifests": "{paths: [chart/templates]}", "release": "{chart: chart}"} {
		prepare := func(t *testing.T) (*lab.Env, []string) {
			e := cluster.Env(t)
			provideClaims(t, e, 1)
			e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
			e.WriteFile("bootstrap.yaml", fmt.Sprintf("{apiVersion: bootstrap/v1, kind: Bootstrap, name: faults, "+
				"namespace: %s, recordNamespace: %[1]s, steps: [{name: app, recreate: [deploy/web, sts/db], %s: %s}]}",
				e.Namespace, kind, settings))
			write := func(size, labels string) {
				e.WriteFile("chart/templates/all.yaml", database(e, size, "replicas: 1")+"\n---"+
					strings.ReplaceAll(workload("web", "", ""), "{app: web}", labels))
			}
			write("1Mi", "{app: web}")
			e.Bootstrap("apply").OK()
			write("2Mi", "{app: other}")
			return e, []string{"apply"}
		}
		operations = append(operations, operation{name: kind + " recreate", scope: lab.OwnNamespace, prepare: prepare})
	}
	slices.SortFunc(operations, func(a, b operation) int { return strings.Compare(a.name, b.name) })
	return operations
}

// testOperations upgrade a release and test it. The last test leaves a ConfigMap, which shows that all have passed.
func testOperations() []operation {
	var operations []operation
	for _, atomic := range []string{"--atomic=false", "--atomic"} {
		prepare := func(t *testing.T) (*lab.Env, []string) {
			e := cluster.Env(t)
			e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
			e.WriteFile("chart/templates/all.yaml",
				strings.Join([]string{settingsMap(greetingLine), testPod("smoke", "true"), markerHook("test")}, "\n---\n"))
			e.Bootstrap("release", "web", "./chart").OK()
			return e, []string{"release", "web", "./chart", "--set=greeting=hi", "--test", atomic}
		}
		operations = append(operations, operation{name: "release test " + atomic, scope: lab.OwnNamespace, prepare: prepare})
	}
	return operations
}

// rolloutOperations upgrade a release and a manifests step: with --atomic, and in three environments of two waves.
func rolloutOperations() []operation {
	of := func(name, head string, flags ...string) operation {
		return operation{name: name, scope: lab.OwnNamespace, prepare: func(t *testing.T) (*lab.Env, []string) {
			e := cluster.Env(t)
			e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
			e.WriteFile("chart/templates/map.yaml", emptyMap("'{{ .Release.Name }}-{{ .Values.edition }}'"))
			e.WriteFile("bootstrap.yaml", fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, %s,
  name: faults, namespace: %s, recordNamespace: %[2]s, vars: {edition: {}, place: {default: a}}, steps: [
    {name: base, manifests: {objects: [%s]}},
    {name: app, dependsOn: [base],
     release: {name: 'app-${var.place}', chart: chart, values: {edition: '${var.edition}'}}}]}`,
				head, e.Namespace, emptyMap("'base-${var.place}-${var.edition}'")))
			e.Bootstrap("apply", "--var=edition=first").With(flags...).OK()
			return e, append([]string{"apply", "--var=edition=second"}, flags...)
		}}
	}
	return []operation{
		of("apply --atomic", "environments: {}", "--atomic"),
		of("many environments", "environments: {a: {name: a}, b: {name: b, vars: {place: b}}, "+
			"c: {name: c, wave: 2, vars: {place: c}}}", "--all-environments"),
	}
}

func olmOperations() []operation {
	return lifeCycle("olm", lab.SharedObjects, func(t *testing.T) (e *lab.Env, install, upgrade, uninstall []string) {
		o := withOLMImages(t)
		return o.Env, o.installArgs(), o.installArgs("--version=v0.28.0", "--default-catalog=false"), []string{
			"olm",
			"uninstall",
		}
	})
}

// operatorOperations need OLM and the test catalog.
func operatorOperations() []operation {
	return lifeCycle("operator", lab.OwnNamespace, func(t *testing.T) (e *lab.Env, install, upgrade, uninstall []string) {
		e = cluster.Env(t)
		command := func(args ...string) []string {
			return append([]string{"operator", "--namespace=" + e.Namespace}, args...)
		}
		return e, command("local", "--version=1.0.0"), command("local", "--version=1.2.0"), command("uninstall", "local")
	})
}

func tryInParallel(t *testing.T, operations []operation) {
	t.Helper()
	for _, op := range operations {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			op.try(t, true, clientFaults)
		})
	}
}

// sample returns all operations for the whole suite, and one of them for a slice.
func sample(t *testing.T, operations []operation) []operation {
	if wholeSuite() {
		return operations
	}
	i := draw(len(operations), t.Name())
	return operations[i : i+1]
}

func TestFaultsInANamespace(t *testing.T) {
	t.Parallel()
	tryInParallel(t, slices.Concat(tillerOperations(), releaseOperations()))
}

func TestFaultsOfAFile(t *testing.T) {
	t.Parallel()
	tryInParallel(t, sample(t, fileOperations()))
}

func TestFaultsOfHardUpgrades(t *testing.T) {
	t.Parallel()
	tryInParallel(t, sample(t, slices.Concat(recreateOperations(), testOperations(), rolloutOperations())))
}

func TestFaultsOfTheAPIServer(t *testing.T) {
	for _, op := range sample(t, slices.Concat(tillerOperations(), releaseOperations())) {
		t.Run(op.name, func(t *testing.T) { op.try(t, false, serverFaults) })
	}
}

func TestFaultsOfOLM(t *testing.T) {
	for _, op := range sample(t, olmOperations()) {
		t.Run(op.name, func(t *testing.T) {
			op.try(t, false, func(op operation, writes int) map[string]fault {
				faults := clientFaults(op, writes)
				if wholeSuite() {
					maps.Copy(faults, serverFaults(op, writes))
				}
				return faults
			})
		})
	}
	if wholeSuite() {
		t.Run("operators", func(t *testing.T) {
			withOLMImages(t).installWithCatalog()
			tryInParallel(t, operatorOperations())
		})
	}
}
