package release

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// decodeRecord reads what Helm's storage wrote: JSON, gzipped by all but the earliest versions, in base64.
// Helm's own decoder panics on damage, and rounds large integers among the values.
func decodeRecord(encoded []byte) (*revision, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, err
	}
	if unpacker, notPacked := gzip.NewReader(bytes.NewReader(data)); notPacked == nil {
		if data, err = io.ReadAll(unpacker); err != nil {
			return nil, err
		}
	}
	record := &helm.Release{}
	stored := struct {
		*helm.Release
		Config      values.Stored `json:"config"`
		ApplyMethod string        `json:"apply_method"`
	}{Release: record}
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	if record.Info == nil || record.Chart == nil || record.Chart.Metadata == nil {
		return nil, errors.New("it is incomplete")
	}
	record.Config = stored.Config
	return &revision{record: record, serverSide: stored.ApplyMethod == "ssa"}, nil
}
