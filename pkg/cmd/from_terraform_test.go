package cmd

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// replacedTool is a section of docs/from-terraform.md.
type replacedTool struct {
	heading, command string
	settings         reflect.Type
	// inputs and outputs are the tool's own, which no longer change.
	inputs, outputs string
}

func replacedTools() []replacedTool {
	return []replacedTool{
		{
			heading: "helm_release", command: "release install", settings: reflect.TypeFor[spec.Release](),
			inputs: `name namespace chart repository version devel repository_username repository_password repository_ca_file
			repository_cert_file repository_key_file verify keyring timeout wait atomic cleanup_on_fail create_namespace
			dependency_update description disable_webhooks disable_crd_hooks disable_openapi_validation force_update lint
			max_history recreate_pods render_subchart_notes replace reset_values reuse_values skip_crds postrender.binary_path
			values set set_sensitive wait_for_jobs pass_credentials postrender.args set_list upgrade_install set_wo
			set_wo_revision take_ownership timeouts`,
			outputs: "id status version metadata manifest resources",
		},
		{
			heading:  "The Tiller module",
			command:  "tiller install",
			settings: reflect.TypeFor[spec.Tiller](),
			inputs: "tiller_namespace tiller_replicas tiller_service_account tiller_image tiller_version tiller_history " +
				"tiller_net_host tiller_node_selector",
		},
		{
			heading: "The OLM module", command: "olm install", settings: reflect.TypeFor[spec.OLM](),
			inputs: "olm_version", outputs: "subscription_resource",
		},
		{
			heading:  "Gardener's Terraformer",
			command:  "terraform apply",
			settings: reflect.TypeFor[spec.Terraform](),
			inputs: `--configuration-configmap-name --state-configmap-name --variables-secret-name
				--kubeconfig --namespace --base-dir
			--zap-log-level KUBECONFIG NAMESPACE TF_STATE_CONFIG_MAP_NAME MAX_TIME_SEC MAX_BACKOFF_SEC KUBERNETES_SERVICE_HOST
			KUBERNETES_SERVICE_PORT_HTTPS /tf /tfvars /tf-state-in`,
			outputs: "terraform.tfstate /terraform-termination-log /success",
		},
	}
}

// tableRows returns the cells of a section's table whose first column has a title.
func tableRows(section, title string) (rows [][]string) {
	_, table, _ := strings.Cut(section, "\n| "+title+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	for i, line := range strings.Split(table, "\n") {
		if i > 1 && line != "" {
			rows = append(rows, strings.Split(line, "|")[1:])
		}
	}
	return rows
}

func codeSpans(text string) (spans []string) {
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(text, -1) {
		spans = append(spans, match[1])
	}
	return spans
}

// findSetting follows keys, joined by dots, from a spec struct.
func findSetting(within reflect.Type, path string) (settings.Setting, bool) {
	key, rest, nested := strings.Cut(path, ".")
	for _, setting := range settings.Of(within) {
		if setting.Key == key && nested {
			return findSetting(setting.Type.Elem(), rest)
		} else if setting.Key == key {
			return setting, true
		}
	}
	return settings.Setting{}, false
}

func flagSpellings(cmd *cobra.Command) (spellings []string) {
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { spellings = append(spellings, "--"+flag.Name, "-"+flag.Shorthand) })
	}
	return spellings
}

// checkInput checks that a row's flags and fields exist, and belong together.
func (tool replacedTool) checkInput(t *testing.T, cmd *cobra.Command, flags, fields string) {
	t.Helper()
	assert.Subset(t, flagSpellings(cmd), codeSpans(flags))
	within := tool.settings
	if strings.Contains(fields, "the step's") {
		within = reflect.TypeFor[spec.Step]()
	}
	for _, field := range codeSpans(fields) {
		setting, found := findSetting(within, field)
		if assert.True(t, found, "there is no field %s", field) && len(setting.Flags) > 0 && !strings.Contains(field, ".") {
			assert.Contains(t, codeSpans(flags), "--"+setting.Flags[0])
		}
	}
}

func TestEveryOldInputIsListedWithItsFlagAndField(t *testing.T) {
	page, err := os.ReadFile("../../docs/from-terraform.md")
	require.NoError(t, err)
	for _, tool := range replacedTools() {
		t.Run(tool.heading, func(t *testing.T) {
			_, section, _ := strings.Cut(string(page), "\n## "+tool.heading+"\n")
			section, _, _ = strings.Cut(section, "\n## ")
			cmd, _, err := newApp(Program{}).rootCommand().Find(strings.Fields(tool.command))
			require.NoError(t, err)

			var inputs, outputs []string
			for _, row := range tableRows(section, "Input") {
				inputs = append(inputs, codeSpans(row[0])...)
				tool.checkInput(t, cmd, row[1], row[2])
			}
			for _, row := range tableRows(section, "Output") {
				outputs = append(outputs, codeSpans(row[0])...)
			}

			assert.Subset(t, inputs, strings.Fields(tool.inputs))
			assert.ElementsMatch(t, outputs, strings.Fields(tool.outputs))
		})
	}
}
