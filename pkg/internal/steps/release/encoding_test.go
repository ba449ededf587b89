package release

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestDecodeRecordReadsWhatHelmWrites(t *testing.T) {
	record := &helm.Release{
		Name:     "web",
		Version:  3,
		Manifest: "kind: Pod",
		Info:     &helm.Info{Status: helm.StatusDeployed},
		Chart:    &chart.Chart{Metadata: &chart.Metadata{Name: "chart"}},
		Config: map[string]any{
			"small": 3.0,
			"large": int64(9007199254740993),
			"list":  []any{int64(-9007199254740993), 1e30, nil, "text"},
		},
	}
	secrets := fake.NewClientset().CoreV1().Secrets("shop")
	require.NoError(t, driver.NewSecrets(secrets).Create("record", record))
	stored, err := secrets.Get(t.Context(), "record", metav1.GetOptions{})
	require.NoError(t, err)

	decoded, err := decodeRecord(stored.Data["release"])
	require.NoError(t, err)
	assert.Equal(t, record, decoded.record)

	_, err = decodeRecord(stored.Data["release"][:len(stored.Data["release"])-8])
	assert.Error(t, err, "cut short")
}

func TestDecodeRecordWithoutCompression(t *testing.T) {
	for text, whole := range map[string]bool{
		`{"info": {}, "chart": {"metadata": {}}}`:                 true,
		`{"info": {}, "chart": {"metadata": {}}, "config": null}`: true,
		`{"info": {}, "chart": {"metadata": {}}, "config": []}`:   false,
		`{"info": {}, "chart": {}}`:                               false,
		`{"chart": {"metadata": {}}}`:                             false,
		`null`:                                                    false,
		``:                                                        false,
	} {
		_, err := decodeRecord(base64.StdEncoding.AppendEncode(nil, []byte(text)))
		assert.Equal(t, whole, err == nil, "%s: %v", text, err)
	}
}
