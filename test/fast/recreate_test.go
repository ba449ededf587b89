package fast

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// selecting returns the Deployment web with one more label in its selector, which is immutable.
func selecting(tier string) string {
	return strings.ReplaceAll(deployment("", "", ""), "{app: web}", "{app: web, tier: "+tier+"}")
}

func jobOf(image string) string { return strings.Replace(job("once", ""), "app:1", image, 1) }

// recreating names objects in the step's recreate, and returns the flags that its commands need for that.
func (s step) recreating(objects ...string) []string {
	if s.isRelease {
		return []string{"--recreate=" + strings.Join(objects, ",")}
	}
	s.writeSteps("{name: app, wait: false, recreate: [" + join(objects...) + "], manifests: {paths: [chart/templates]}}")
	return nil
}

// clearLeases spares a run the wait for one that has been killed.
func (s step) clearLeases() {
	leases := s.Client.CoordinationV1().Leases(s.Namespace)
	require.NoError(s.t, leases.DeleteCollection(s.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (s step) uidOf(object string) string { return s.Get("{.metadata.uid}", object) }

func TestAnImmutableFieldNeedsRecreate(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(selecting("a"), jobOf("app:1")).converge()
		hint := map[bool]string{true: "use --recreate job.batch/once", false: "use recreate: [job.batch/once]"}[s.isRelease]
		s.write(selecting("a"), jobOf("app:2")).assertRefused("field is immutable", hint)
		assert.Contains(t, s.reportOf(s.plan("-ojson").Exits(1)).Message, hint)

		flags, before := s.recreating("job/once", "deploy/web", "job/typo"), s.uidOf("deploy/web")
		planned := s.plan(flags...).OK()
		assert.Regexp(t, `job.batch/once (will be )?deleted and created anew(.|\n)*\n\+.*image: app:2`, planned.Stdout)
		assert.Contains(t, planned.Stderr, "there is no job/typo here that could be recreated")
		done := s.converge(flags...)
		assert.Equal(t, []report.Change{{
			Object: "job.batch/once", Namespace: s.Namespace, Change: report.Created, Replaced: true,
		}}, done.Changes)
		assert.Len(t, done.Warnings, 1)
		assert.Equal(t, "app:2", s.Get("{..image}", "job/once"))
		s.assertSettled(flags...)

		s.write(strings.Replace(selecting("a"), "app:1", "app:2", 1), jobOf("app:2")).converge(flags...)
		assert.Equal(t, before, s.uidOf("deploy/web"), "what can be changed in place is")
	})
}

func TestAPlanToRecreateShowsOnlyWhatChanges(t *testing.T) {
	s := newManifests(t)
	s.recreating("deploy/web")
	s.write(selecting("a")).converge()
	diff := s.reportOf(s.write(selecting("b"), configMap("new", "")).plan("-ojson").OK()).Changes[1].Diff
	assert.Equal(t, []string{"-      tier: a", "+      tier: b", "-        tier: a", "+        tier: b"},
		regexp.MustCompile(`(?m)^[-+] .*`).FindAllString(diff, -1))
}

func TestARecreatedObjectKeepsWhatOthersHaveSet(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		flags := s.recreating("deploy/web")
		s.write(selecting("a")).converge(flags...)
		s.Kubectl("scale", "deploy/web", "--replicas=4").OK()
		s.edit("someone", "deploy/web", `{"metadata": {"annotations": {"note": "theirs"}}}`)
		for _, next := range []string{selecting("b"), strings.Replace(selecting("b"), "app:1", "app:2", 1)} {
			s.write(next).converge(flags...)
			assert.Equal(t, "b 4 theirs",
				s.Get("{.spec.selector.matchLabels.tier} {.spec.replicas} {.metadata.annotations.note}", "deploy/web"))
			s.assertSettled(flags...)
		}
	})
}

func TestARecreatedServiceKeepsItsNodePort(t *testing.T) {
	s := newManifests(t)
	s.recreating("service/web")
	balancer := func(class, port string) string {
		return service("type: LoadBalancer, loadBalancerClass: example.com/" + class + ", ports: [{port: 80" + port + "}]")
	}
	s.write(balancer("a", "")).converge()
	port := s.Get("{..nodePort}", "service/web")
	s.write(balancer("b", ", nodePort: "+port)).converge()
	assert.Equal(t, "example.com/b "+port, s.Get("{.spec.loadBalancerClass} {..nodePort}", "service/web"))
}

func TestRecreateIsRefusedBeforeAnyWrite(t *testing.T) {
	const named = "recreate: [deploy/web]"
	kept := func(text string) string {
		return strings.Replace(text, "name: web", "name: web, annotations: {helm.sh/resource-policy: keep}", 1)
	}
	forEachKind(t, func(_ *testing.T, f file, kind string) {
		refused := func(fields, object, reason string) {
			f.writeSteps(adopting(f.stepOf(kind, "app", fields, configMap("first", "a: new"), object)))
			f.assertRefused(reason)
		}
		reinstall := func(fields, object string) {
			f.applySteps(adopting(f.stepOf(kind, "app", fields, configMap("first", "a: old"), object)))
		}
		reinstall("protect: true", selecting("a"))
		refused(named+", protect: true", selecting("b"), "it cannot be recreated: its step is protected")
		refused("protect: true", selecting("b"), "recreate would be refused: its step is protected")
		reinstall(named, selecting("a"))
		refused(named, strings.Replace(selecting("b"), "name: main", "name: Main", 1), "not valid as a new object either")

		f.Apply(claim("data", "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "+
			f.uidOf("deploy/web")+"}]"))
		refused(named, selecting("b"), "persistentvolumeclaim/data would be deleted with it\n")
		f.apply("--allow-data-loss").Fails("persistentvolumeclaim/data would be deleted with it")
		f.edit("someone", "pvc/data", `{"metadata": {"ownerReferences": null}}`)

		reinstall(named, kept(selecting("a")))
		refused(named, selecting("b"), "its helm.sh/resource-policy is keep")

		other := func(tier string) string { return strings.Replace(selecting(tier), "name: web", "name: other", 1) }
		f.Apply(other("a"))
		refused("recreate: [deploy/other]", other("b"), "the step is only now taking it over")
		reinstall("", other("a"))
		refused("recreate: [deploy/other]", other("b"), "it was adopted")
	})
}

func TestWhatHoldsDataIsNeverRecreated(t *testing.T) {
	s := newRelease(t)
	s.write(claim("data", "")).converge()
	s.write(strings.Replace(claim("data", ""), "ReadWriteOnce", "ReadWriteMany", 1))
	s.assertRefused("--recreate would be refused: a PersistentVolumeClaim holds data")
	for _, name := range []string{"pvc/data", "PersistentVolumeClaims/data", "namespace/a", "crd/a"} {
		s.apply("--recreate", name).Fails("--recreate: ", "are never recreated")
	}
	s.apply("--recreate=data").Fails(`--recreate: "data" is not valid: write TYPE/NAME`)
	s.writeSteps("{name: app, recreate: [job/a], run: {command: [a]}}")
	s.Bootstrap("validate").Fails("recreate: is only for the objects of a release or of manifests")
}

func TestAnObjectStaysIfAdmissionWouldRefuseItsSuccessor(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "app", "", selecting("a")))
	f.writeSteps(f.stepOf("manifests", "app", "recreate: [deploy/web]", selecting("b")))
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodPost && strings.HasSuffix(x.Path, "/deployments") {
			x.Fail(http.StatusBadRequest, `admission webhook "policy" denied the request`)
		}
	})
	f.assertSurvives(func() { f.apply().Kubeconfig(proxy.Kubeconfig).Fails("denied the request") }, "deploy/web")
}

func TestAHookMayDeleteWhatIsImmutable(t *testing.T) {
	s := newRelease(t)
	s.write(selecting("a")).converge()
	const hint = "use --recreate deployment.apps/web"
	s.write(selecting("b"), configMap("hook, annotations: {helm.sh/hook: pre-upgrade}", "")).assertRefused(hint)
	s.write(selecting("b"), job("smoke", "helm.sh/hook: pre-upgrade"))
	assert.Contains(t, s.plan().OK().Stderr, hint)
	run := s.apply().Start()
	s.finishJob("smoke")
	assert.Contains(t, run.Wait().Stderr, hint)
	s.runTest(s.apply("--recreate=deploy/web"), true)
	assert.Equal(t, "b", s.Get("{.spec.selector.matchLabels.tier}", "deploy/web"))
}

func TestASavedPlanRecreatesOnlyWhatItLists(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		write := func(data string) {
			f.writeSteps(f.stepOf(kind, "app", "recreate: [cm/one, deploy/web]", configMap("one", data), selecting(data[3:])))
		}
		write("a: x")
		f.apply().OK()
		write("a: z")
		assert.Regexp(t, `Will be deleted:\n  app: deployment.apps/web\n(.|\n)*1 replacement`,
			f.plan("--out=saved.json").OK().Stdout)
		f.applySaved().OK()
		assert.Equal(t, "z", f.Get("{.spec.selector.matchLabels.tier}", "deploy/web"))

		// The ConfigMap becomes immutable after the step has planned to change it in place.
		write("a: v")
		f.save()
		proxy := f.Proxy(func(x *lab.Exchange) {
			if x.IsWrite() && strings.HasSuffix(x.Path, "/configmaps/one") {
				f.edit("someone", "cm/one", `{"immutable": true}`)
			}
		})
		f.assertSurvives(func() {
			f.applySaved().Kubeconfig(proxy.Kubeconfig).Fails("the saved plan does not list the deletion of configmap/one")
		}, "cm/one")
	})
}

func TestARecreationThatIsKilledConverges(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.orphanForDeletedSets()
		f.installClass(true)
		write := func(n int) {
			f.writeSteps(f.stepOf(kind, "app", "recreate: [job/once, sts/db]", jobOf(fmt.Sprint("app:", n)),
				statefulSet(fmt.Sprint(n+1, "Gi"), "")))
		}
		write(0)
		f.apply().OK()
		f.bindClaims("1Gi", "data-db-0", "data-db-1")
		for n, killed := 1, true; killed; n++ {
			write(n)
			killed = false
			f.cutOff(f.apply(), n, func(run *lab.Process) { killed = true; kill(run) })
			f.clearLeases()
			f.apply().OK()
			assert.Equal(t, fmt.Sprintf("app:%d", n), f.Get("{..image}", "job/once"))
			assert.Equal(t, fmt.Sprintf("%dGi %[1]dGi %[1]dGi", n+1), f.Get("{..spec.resources.requests.storage}", "sts,pvc"))
		}
		f.assertNoWrites()
	})
}
