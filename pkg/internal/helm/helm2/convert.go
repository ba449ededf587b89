// Package helm2 reads what Tiller has stored, and asks it for its version.
package helm2

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/timestamppb"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	chart2 "k8s.io/helm/pkg/proto/hapi/chart"
	release2 "k8s.io/helm/pkg/proto/hapi/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

// maxSize is far above what Tiller's 20 MiB messages could hold.
const maxSize = 128 << 20

// Decode reads a revision as Tiller stores it, and converts it to Helm 3's form.
func Decode(encoded string) (*helm.Release, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	// The oldest Tillers did not compress.
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(zipped, maxSize)); err != nil {
			return nil, err
		}
	}
	old := &release2.Release{}
	if err := proto.Unmarshal(data, protoadapt.MessageV2Of(old)); err != nil {
		return nil, err
	}
	return convert(old)
}

func convert(old *release2.Release) (*helm.Release, error) {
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
	status := strings.NewReplacer("deleted", "uninstalled", "deleting",
		"uninstalling").Replace(kebab(info.GetStatus().GetCode()))
	converted := &helm.Release{
		Name:      old.GetName(),
		Namespace: old.GetNamespace(),
		Version:   int(old.GetVersion()),
		Manifest:  old.GetManifest(),
		Config:    map[string]any(values),
		Chart:     convertChart(old.GetChart(), defaults),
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

// convertChart leaves out the subcharts, for which Helm 3's revision has no place.
func convertChart(old *chart2.Chart, defaults map[string]any) *chart.Chart {
	m := old.GetMetadata()
	converted := &chart.Chart{Values: defaults, Metadata: &chart.Metadata{
		APIVersion: cmp.Or(m.ApiVersion, chart.APIVersionV1), Type: "application",
		Name: m.Name, Version: m.Version, AppVersion: m.AppVersion, KubeVersion: m.KubeVersion,
		Description: m.Description, Home: m.Home, Icon: m.Icon, Sources: m.Sources, Keywords: m.Keywords,
		Condition: m.Condition, Tags: m.Tags, Deprecated: m.Deprecated, Annotations: m.Annotations,
	}}
	for _, person := range m.Maintainers {
		converted.Metadata.Maintainers = append(converted.Metadata.Maintainers,
			&chart.Maintainer{Name: person.GetName(), Email: person.GetEmail(), URL: person.GetUrl()})
	}
	for _, template := range old.GetTemplates() {
		converted.Templates = append(converted.Templates, &chart.File{Name: template.GetName(), Data: template.GetData()})
	}
	for _, file := range old.GetFiles() {
		converted.Files = append(converted.Files, &chart.File{Name: file.GetTypeUrl(), Data: file.GetValue()})
	}
	return converted
}

func convertHook(old *release2.Hook, tests *release2.TestSuite) *release.Hook {
	hook := &release.Hook{
		Name:     old.GetName(),
		Kind:     old.GetKind(),
		Path:     old.GetPath(),
		Manifest: old.GetManifest(),
		Weight:   int(old.GetWeight()),
	}
	for _, event := range old.GetEvents() {
		if event == release2.Hook_RELEASE_TEST_SUCCESS || event == release2.Hook_RELEASE_TEST_FAILURE {
			hook.Events = append(hook.Events, release.HookTest)
		} else {
			hook.Events = append(hook.Events, release.HookEvent(kebab(event)))
		}
	}
	policies := map[release2.Hook_DeletePolicy]release.HookDeletePolicy{
		release2.Hook_SUCCEEDED:            release.HookSucceeded,
		release2.Hook_FAILED:               release.HookFailed,
		release2.Hook_BEFORE_HOOK_CREATION: release.HookBeforeHookCreation,
	}
	for _, policy := range old.GetDeletePolicies() {
		hook.DeletePolicies = append(hook.DeletePolicies, policies[policy])
	}
	phases := map[release2.TestRun_Status]release.HookPhase{
		release2.TestRun_SUCCESS: release.HookPhaseSucceeded,
		release2.TestRun_FAILURE: release.HookPhaseFailed,
		release2.TestRun_RUNNING: release.HookPhaseRunning,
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
