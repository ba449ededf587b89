package retry

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// recoverCreate handles "already exists" after an attempt whose reply was lost.
// If the object is no older than that attempt, it is the reply.
func (t *Transport) recoverCreate(
	req *http.Request,
	payload []byte,
	conflict *http.Response,
	started time.Time,
) (*http.Response, error) {
	name := metadataOf(payload).Name
	if name == "" {
		return conflict, nil
	}
	get := req.Clone(req.Context())
	get.Method, get.Body, get.ContentLength = http.MethodGet, nil, 0
	get.URL.Path, get.URL.RawPath, get.URL.RawQuery = path.Join(req.URL.Path, name), "", ""
	resp, err := t.RoundTrip(get)
	if err != nil {
		return nil, err
	}
	body, err := readBody(resp.Body)
	if err != nil {
		return nil, err
	}
	// Both times are the server's, in whole seconds, so this machine's clock may be wrong.
	now, _ := http.ParseTime(resp.Header.Get("Date"))
	if resp.StatusCode != http.StatusOK ||
		now.Sub(metadataOf(body).CreationTimestamp.Time) > time.Since(started)+time.Second {
		return conflict, nil
	}
	resp.StatusCode, resp.Body = http.StatusCreated, io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// generatesName reports whether repeating a create would make a second object.
func generatesName(payload []byte) bool {
	metadata := metadataOf(payload)
	return metadata.Name == "" && metadata.GenerateName != ""
}

func metadataOf(data []byte) metav1.ObjectMeta {
	var obj metav1.PartialObjectMetadata
	_ = json.Unmarshal(data, &obj)
	return obj.ObjectMeta
}
