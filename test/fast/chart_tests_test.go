package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func smokeTest() string { return job("smoke", "helm.sh/hook: test") }

// runTest runs a command that is to start smokeTest, and ends that.
func (s step) runTest(command *lab.Command, passes bool) lab.Result {
	s.t.Helper()
	run := command.Start()
	run.WaitFor("job.batch/smoke created")
	if passes {
		s.finishJob("smoke")
	} else {
		s.failJob("smoke")
	}
	result := run.Wait()
	assert.Equal(s.t, passes, result.ExitCode == 0, result.Stderr)
	return result
}

func (s step) killDuringTest(command *lab.Command) {
	run := command.Start()
	run.WaitFor("job.batch/smoke created")
	kill(run)
	s.clearLeases()
}

func TestTestsRunUntilTheyHavePassed(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: b"), smokeTest())
	assert.NotContains(t, s.plan().OK().Stdout, "smoke")
	assert.Contains(t, s.plan("--test").OK().Stdout, "job.batch/smoke created as a test hook")

	s.killDuringTest(s.apply("--test"))
	assert.Contains(t, s.runTest(s.apply("--test"), false).Stderr, "test hook: job.batch/smoke failed")
	assert.Regexp(t, `STATUS: deployed(.|\n)*TEST SUITE: +smoke(.|\n)*Phase: +Failed`,
		s.Helm3("status", "app").OK().Stdout)
	assert.Contains(t, s.status("--detailed-exitcode").Exits(2).Stderr, "the tests of revision 1 have failed")
	planned := s.reportOf(s.plan("--test", "-ojson").OK())
	assert.Equal(t, report.Broken, planned.State)
	assert.Equal(t, "test", planned.Changes[0].Hook)

	s.runTest(s.apply("--test", "--no-hooks"), true)
	assert.Regexp(t, `TEST SUITE: +smoke(.|\n)*Phase: +Succeeded`, s.Helm4("status", "app").OK().Stdout)
	assert.Equal(t, "1=deployed", s.revisions())
	s.assertSettled("--test")
	s.assertSettled()
	s.status("--detailed-exitcode").OK()

	// A test that is no longer asked for no longer counts.
	s.runTest(s.apply("--test", "--set=a=b"), false)
	s.converge("--set=a=b")
	s.status("--detailed-exitcode").OK()
	s.assertSettled("--set=a=b")
}

func TestTheResultOfHelmTestCounts(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: b"), smokeTest())
	s.Helm3("install", "app", "./chart").OK()
	assert.Equal(t, report.Repaired, s.reportOf(s.plan("--test", "-ojson").OK()).Action)
	run := s.Helm3("test", "app").Start()
	s.finishJob("smoke")
	assert.Zero(t, run.Wait().ExitCode)
	s.assertSettled("--test")
}

func TestAFailedTestRollsBackAnAtomicReleaseAndHoldsUpItsDependents(t *testing.T) {
	f := newFile(t)
	write := func(value string) {
		app := f.stepOf("release", "app", "", configMap("one", "a: "+value), smokeTest())
		f.writeSteps(strings.Replace(app, "release: {", "release: {test: true, atomic: true, ", 1),
			f.stepOf("manifests", "next", "dependsOn: [app]", configMap("two", "a: "+value)))
	}
	write("old")
	f.runTest(f.apply(), false)
	assert.Empty(t, f.Get("{.items[*].metadata.name}", "secrets")+f.Get("{.data}", "cm/one", "--ignore-not-found"))
	f.runTest(f.apply(), true)

	write("new")
	f.killDuringTest(f.apply())
	assert.Contains(t, f.runTest(f.apply(), false).Stderr, "Rolled back to revision 1")
	assert.Equal(t, "old old", f.Get("{.items[*].data.a}", "cm/one", "cm/two"))
	assert.Equal(t, "1=superseded 2=failed 3=failed 4=deployed", f.revisions())
	write("old")
	f.assertNoWrites()
}

func TestAnInstallOnlyStepIsNotInstalledUntilItsTestsPass(t *testing.T) {
	f := newFile(t)
	app := f.stepOf("release", "app", "installOnly: true", configMap("one", ""), smokeTest())
	f.writeSteps(strings.Replace(app, "release: {", "release: {test: true, ", 1))
	f.runTest(f.apply(), false)
	f.runTest(f.apply(), true)
	f.assertNoWrites()
}

func TestASavedPlanRunsATestWithARandomName(t *testing.T) {
	f := newFile(t)
	app := f.stepOf("release", "app", "", configMap("one", ""),
		configMap("'test-{{ randNumeric 8 }}', annotations: {helm.sh/hook: test}", "a: ran"))
	f.writeSteps(strings.Replace(app, "release: {", "release: {test: true, ", 1))
	f.save()
	assert.Contains(t, f.applySaved().OK().Stdout, "configmap/test-")
	f.assertNoWrites()
}

func TestAChangedTestOfHelmsRevisionIsTheOneThatRuns(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: b"), job("old", "helm.sh/hook: test"))
	s.Helm3("install", "app", "./chart").OK()
	s.write(configMap("one", "a: b"), smokeTest())
	s.assertSettled()

	s.runTest(s.apply("--test"), true)
	assert.Equal(t, "1=superseded 2=deployed", s.revisions())
}
