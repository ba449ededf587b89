package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	chart2 "k8s.io/helm/pkg/proto/hapi/chart"
	helm2 "k8s.io/helm/pkg/proto/hapi/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// migratedLabel marks the revisions that were written here, and holds the format.
const migratedLabel = object.Prefix + "migrated"

func convert(old *helm2.Release) (*release.Release, error) {
	if old.GetInfo() == nil || old.GetChart().GetMetadata() == nil || old.GetVersion() < 1 {
		return nil, errors.New("it lacks its chart, its status or its revision")
	}
	// The parser's message may quote a secret.
	values, errValues := chartutil.ReadValues([]byte(old.GetConfig().GetRaw()))
	defaults, errDefaults := chartutil.ReadValues([]byte(old.GetChart().GetValues().GetRaw()))
	if errValues != nil || errDefaults != nil {
		return nil, errors.New("its values are not YAML")
	}
	info := old.GetInfo()
	status := strings.NewReplacer(
		"deleted",
		"uninstalled",
		"deleting",
		"uninstalling",
	).Replace(
		kebab(info.GetStatus().GetCode()),
	)
	converted := &release.Release{
		Name:      old.GetName(),
		Namespace: old.GetNamespace(),
		Version:   int(old.GetVersion()),
		Manifest:  old.GetManifest(),
		Config:    values,
		Chart:     convertChart(old.GetChart(), defaults),
		Labels:    map[string]string{migratedLabel: "1"},
		Info: &release.Info{
			FirstDeployed: timeOf(info.GetFirstDeployed()),
			LastDeployed:  timeOf(info.GetLastDeployed()),
			Deleted:       timeOf(info.GetDeleted()),
			Description:   info.GetDescription(),
			Status:        release.Status(status),
			Notes:         info.GetStatus().GetNotes(),
		},
	}
	for _, hook := range old.GetHooks() {
		converted.Hooks = append(converted.Hooks, convertHook(hook, info.GetStatus().GetLastTestSuiteRun()))
	}
	return converted, nil
}

// convertChart leaves out the subcharts, for which Helm 3's record has no place.
func convertChart(old *chart2.Chart, defaults map[string]any) *chart.Chart {
	m := old.GetMetadata()
	converted := &chart.Chart{Values: defaults, Metadata: &chart.Metadata{
		APIVersion: cmp.Or(m.ApiVersion, chart.APIVersionV1), Type: "application",
		Name: m.Name, Version: m.Version, AppVersion: m.AppVersion, KubeVersion: m.KubeVersion,
		Description: m.Description, Home: m.Home, Icon: m.Icon, Sources: m.Sources, Keywords: m.Keywords,
		Condition: m.Condition, Tags: m.Tags, Deprecated: m.Deprecated, Annotations: m.Annotations,
	}}
	for _, person := range m.Maintainers {
		converted.Metadata.Maintainers = append(
			converted.Metadata.Maintainers,
			&chart.Maintainer{Name: person.GetName(), Email: person.GetEmail(), URL: person.GetUrl()},
		)
	}
	for _, template := range old.GetTemplates() {
		converted.Templates = append(converted.Templates, &chart.File{Name: template.GetName(), Data: template.GetData()})
	}
	for _, file := range old.GetFiles() {
		converted.Files = append(converted.Files, &chart.File{Name: file.GetTypeUrl(), Data: file.GetValue()})
	}
	return converted
}

func convertHook(old *helm2.Hook, tests *helm2.TestSuite) *release.Hook {
	hook := &release.Hook{
		Name:     old.GetName(),
		Kind:     old.GetKind(),
		Path:     old.GetPath(),
		Manifest: old.GetManifest(),
		Weight:   int(old.GetWeight()),
	}
	for _, event := range old.GetEvents() {
		if event == helm2.Hook_RELEASE_TEST_SUCCESS || event == helm2.Hook_RELEASE_TEST_FAILURE {
			hook.Events = append(hook.Events, release.HookTest)
		} else {
			hook.Events = append(hook.Events, release.HookEvent(kebab(event)))
		}
	}
	policies := map[helm2.Hook_DeletePolicy]release.HookDeletePolicy{
		helm2.Hook_SUCCEEDED:            release.HookSucceeded,
		helm2.Hook_FAILED:               release.HookFailed,
		helm2.Hook_BEFORE_HOOK_CREATION: release.HookBeforeHookCreation,
	}
	for _, policy := range old.GetDeletePolicies() {
		hook.DeletePolicies = append(hook.DeletePolicies, policies[policy])
	}
	phases := map[helm2.TestRun_Status]release.HookPhase{
		helm2.TestRun_SUCCESS: release.HookPhaseSucceeded,
		helm2.TestRun_FAILURE: release.HookPhaseFailed,
		helm2.TestRun_RUNNING: release.HookPhaseRunning,
	}
	for _, run := range tests.GetResults() {
		if run.GetName() == hook.Name {
			hook.LastRun = release.HookExecution{
				StartedAt:   timeOf(run.GetStartedAt()),
				CompletedAt: timeOf(run.GetCompletedAt()),
				Phase:       cmp.Or(phases[run.GetStatus()], release.HookPhaseUnknown),
			}
		}
	}
	return hook
}

// kebab turns PENDING_INSTALL into pending-install.
func kebab(value fmt.Stringer) string {
	return strings.ReplaceAll(strings.ToLower(value.String()), "_", "-")
}

func timeOf(stamp *timestamppb.Timestamp) helmtime.Time {
	if stamp == nil {
		return helmtime.Time{}
	}
	return helmtime.Time{Time: stamp.AsTime()}
}
