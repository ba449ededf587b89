package helm

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestDecodeReadsWhatHelmWrites(t *testing.T) {
	written := &release.Release{
		Name: "web", Version: 3, Manifest: "kind: Pod", Info: &Info{Status: StatusDeployed},
		Chart: &Chart{Metadata: &chart.Metadata{Name: "chart"}},
		Config: map[string]any{
			"small": 3.0, "large": int64(9007199254740993), "list": []any{int64(-9007199254740993), 1e30, nil, "text"},
		},
	}
	secrets := fake.NewClientset().CoreV1().Secrets("shop")
	require.NoError(t, driver.NewSecrets(secrets).Create("web", written))
	stored, err := secrets.Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)

	decoded, err := decode(stored.Data[dataKey])
	require.NoError(t, err)
	assert.Equal(t, written.Config, decoded.Values())
	again, err := json.Marshal(decoded)
	require.NoError(t, err)
	byHelm, err := unpack(stored.Data[dataKey])
	require.NoError(t, err)
	assert.Equal(t, byHelm, again, "it is written as Helm writes it")
	stored.Data[dataKey] = encode(again)
	_, err = secrets.Update(t.Context(), stored, metav1.UpdateOptions{})
	require.NoError(t, err)
	read, err := driver.NewSecrets(secrets).Get("web")
	require.NoError(t, err)
	assert.Equal(t, written.Manifest, read.Manifest, "Helm reads it")

	_, err = decode(stored.Data[dataKey][:len(stored.Data[dataKey])-8])
	assert.Error(t, err, "cut short")
}

func TestAnUpdateKeepsWhatItDoesNotKnow(t *testing.T) {
	const stored = `{"apply_method": "ssa", "later": {"a": null}, "config": {"big": 9007199254740993, "unset": null},
		"info": {"status": "STATUS", "rollback_revision": 2},
		"chart": {"modtime": "2026-01-01T00:00:00Z", "values": {"a": null}, "metadata": {"name": "web" MORE}}}`
	before := strings.NewReplacer("STATUS", "deployed", "MORE", "").Replace(stored)
	decoded, err := decode(encode([]byte(before)))
	require.NoError(t, err)
	decoded.SetStatus(StatusSuperseded, "")
	decoded.Chart.Metadata.Annotations = map[string]string{"a": "b"}

	updated, err := decoded.marshal()
	require.NoError(t, err)
	after := strings.NewReplacer("STATUS", "superseded", "MORE", `, "annotations": {"a": "b"}`).Replace(stored)
	whole, err := unpack(updated.encoded)
	require.NoError(t, err)
	assert.JSONEq(t, after, string(whole))
	assert.Contains(t, string(whole), "9007199254740993")
}

func TestDecodeWithoutCompression(t *testing.T) {
	for text, whole := range map[string]bool{
		`{"info": {}, "chart": {"metadata": {}}}`:                 true,
		`{"info": {}, "chart": {"metadata": {}}, "config": null}`: true,
		`{"info": {}, "chart": {"metadata": {}}, "config": []}`:   false,
		`{"info": {}, "chart": {}}`:                               false,
		`{"chart": {"metadata": {}}}`:                             false,
		`null`:                                                    false,
		``:                                                        false,
	} {
		_, err := decode(base64.StdEncoding.AppendEncode(nil, []byte(text)))
		assert.Equal(t, whole, err == nil, "%s: %v", text, err)
	}
}

func TestARollbackIsKnownWhateverItsDescription(t *testing.T) {
	for info, want := range map[string]int{
		`{"description": "Rollback to 2"}`: 2, `{"description": "Undo", "rollback_revision": 3}`: 3, `{}`: 0,
	} {
		release, err := decode(encode([]byte(`{"chart": {"metadata": {}}, "info": ` + info + `}`)))
		require.NoError(t, err)
		assert.Equal(t, want, release.RolledBackTo(), info)
	}
}

func TestALargeRevisionIsCompressedAsByHelm(t *testing.T) {
	noise := make([]byte, base64.StdEncoding.DecodedLen(maxEncoded))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)

	assert.True(t, bytes.Equal(base64.StdEncoding.AppendEncode(nil, compressAsHelm(noise)), encode(noise)))
}
