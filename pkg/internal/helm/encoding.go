package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// storedRelease is a revision as it was last read or written.
type storedRelease struct {
	resourceVersion string
	// whole is its JSON, with the fields that Release lacks. changeable is what Release.changeable gave then.
	whole, changeable []byte
}

// changeable returns the JSON of the parts of a revision that change after it has been stored.
func (r *Release) changeable() ([]byte, error) {
	return json.Marshal(Release{Info: r.Info, Hooks: r.Hooks, Chart: &Chart{Metadata: r.Chart.Metadata}})
}

// marshal returns the revision's JSON. A stored one gets only what has changed, so that it keeps
// the fields that Release lacks, such as those of a later Helm.
func (r *Release) marshal() (*storedRelease, error) {
	changeable, err := r.changeable()
	if err != nil {
		return nil, err
	}
	next := &storedRelease{changeable: changeable}
	if r.stored == nil {
		next.whole, err = json.Marshal(r)
		return next, err
	}
	patch, err := jsonpatch.CreateMergePatch(r.stored.changeable, changeable)
	if err != nil {
		return nil, err
	}
	next.resourceVersion = r.stored.resourceVersion
	next.whole, err = jsonpatch.MergePatch(r.stored.whole, patch)
	return next, err
}

// encode gives JSON the form in which Helm stores it.
func encode(data []byte) []byte {
	return base64.StdEncoding.AppendEncode(nil, compress(gzip.BestCompression, data))
}

func compress(level int, data []byte) []byte {
	var packed bytes.Buffer
	// Neither the level nor writing to memory can fail.
	writer, _ := gzip.NewWriterLevel(&packed, level)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

// decode reads what Helm has stored: JSON, gzipped by all but the earliest versions, in base64.
// Helm's own decoder panics on damage, and rounds large integers among the values.
func decode(encoded []byte) (*Release, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, err
	}
	if unpacker, notPacked := gzip.NewReader(bytes.NewReader(data)); notPacked == nil {
		if data, err = io.ReadAll(unpacker); err != nil {
			return nil, err
		}
	}
	release := &Release{stored: &storedRelease{whole: data}}
	if err := json.Unmarshal(data, release); err != nil {
		return nil, err
	}
	if release.Info == nil || release.Chart == nil || release.Chart.Metadata == nil {
		return nil, errors.New("it is incomplete")
	}
	release.stored.changeable, err = release.changeable()
	return release, err
}
