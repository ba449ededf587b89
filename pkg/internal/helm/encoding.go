package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	fastgzip "github.com/klauspost/compress/gzip"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// storedRelease is a revision as it was last read or written.
type storedRelease struct {
	resourceVersion string
	// encoded has the fields that Release lacks too. It is kept compressed, since a chart's CRDs make megabytes of JSON.
	encoded []byte
	// changeable is what Release.changeable gave then.
	changeable []byte
}

// changeable returns the JSON of the parts of a revision that change after it has been stored.
func (r *Release) changeable() ([]byte, error) {
	return json.Marshal(Release{Info: r.Info, Hooks: r.Hooks, Chart: &Chart{Metadata: r.Chart.Metadata}})
}

// marshal returns the revision as it is to be stored. A stored one gets only what has changed, so that it keeps
// the fields that Release lacks, such as those of a later Helm.
func (r *Release) marshal() (*storedRelease, error) {
	changeable, err := r.changeable()
	if err != nil {
		return nil, err
	}
	next := &storedRelease{changeable: changeable}
	if r.stored == nil {
		whole, err := json.Marshal(r)
		next.encoded = encode(whole)
		return next, err
	}
	patch, err := jsonpatch.CreateMergePatch(r.stored.changeable, changeable)
	if err != nil {
		return nil, err
	}
	whole, err := unpack(r.stored.encoded)
	if err == nil {
		whole, err = jsonpatch.MergePatch(whole, patch)
	}
	next.resourceVersion, next.encoded = r.stored.resourceVersion, encode(whole)
	return next, err
}

// encode gives JSON the form in which Helm stores it. Helm's compressor takes ten times as long, so it is used only
// near the limit of a Secret, where whatever fits for Helm must fit too.
func encode(data []byte) []byte {
	var packed bytes.Buffer
	compress(fastgzip.NewWriter(&packed), data)
	if base64.StdEncoding.EncodedLen(packed.Len()) >= maxEncoded {
		return base64.StdEncoding.AppendEncode(nil, compressAsHelm(data))
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

func compressAsHelm(data []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid.
	compress(writer, data)
	return packed.Bytes()
}

// compress is for a writer to memory, which cannot fail.
func compress(writer io.WriteCloser, data []byte) {
	_, _ = writer.Write(data)
	_ = writer.Close()
}

// unpack returns the JSON of what Helm has stored: it is in base64, and gzipped by all but the earliest versions.
func unpack(encoded []byte) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, err
	}
	if unpacker, notPacked := fastgzip.NewReader(bytes.NewReader(data)); notPacked == nil {
		return io.ReadAll(unpacker)
	}
	return data, nil
}

// decode reads what Helm has stored. Helm's own decoder panics on damage, and rounds large integers among the values.
func decode(encoded []byte) (*Release, error) {
	data, err := unpack(encoded)
	if err != nil {
		return nil, err
	}
	release := &Release{stored: &storedRelease{encoded: encoded}}
	if err := json.Unmarshal(data, release); err != nil {
		return nil, err
	}
	if release.Info == nil || release.Chart == nil || release.Chart.Metadata == nil {
		return nil, errors.New("it is incomplete")
	}
	release.stored.changeable, err = release.changeable()
	return release, err
}
