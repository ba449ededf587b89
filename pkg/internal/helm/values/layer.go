package values

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

type layerReader struct {
	Sources

	secrets   *redact.Redactor
	documents Documents
}

// read returns one of a release's valuesFiles or valuesFrom. field is where its value is, if it is inline.
func (r layerReader) read(ctx context.Context, source spec.ValuesSource, field string) (layer Merged, err error) {
	if source.File != "" || len(source.Command) > 0 {
		layer, err = r.readText(ctx, source)
	} else {
		if source.Sensitive {
			r.secrets.Declare(source.Value)
		}
		layer.Values, _ = asHelmReads(ctx, "valuesFrom", source.Value, r.secrets).(map[string]any)
		layer.addSource(layer.Values, r.inField(field))
	}
	if source.Sensitive || isDecrypted(source.File) {
		walk(layer.Values, func(path string, leaf any) {
			layer.Sensitive = append(layer.Sensitive, path)
			r.conceal(leaf)
		})
	}
	return layer, err
}

func (r layerReader) conceal(leaf any) {
	if text, isText := leaf.(string); isText {
		r.secrets.AddDecrypted(text)
	} else {
		r.secrets.AddValue(leaf)
	}
}

func (r layerReader) readText(ctx context.Context, source spec.ValuesSource) (layer Merged, err error) {
	name, content, err := r.fetch(ctx, source)
	if err != nil {
		return layer, err
	}
	text, err := textfile.Decode(name, content)
	if err != nil {
		return layer, err
	}
	if layer, err = r.parseText(ctx, source, name, text); err == nil {
		layer.addSource(layer.Values, inText(name, text, r.documents))
	}
	return layer, err
}

func (r layerReader) parseText(
	ctx context.Context,
	source spec.ValuesSource,
	name string,
	text []byte,
) (layer Merged, err error) {
	if strings.HasSuffix(name, ".gotmpl") && bytes.Contains(text, []byte("{{")) {
		progress.Warn(ctx, "%s is read as YAML, and not as a template; for variables, use references and substitute: true",
			name)
	}
	isSensitive := source.Sensitive || isDecrypted(source.File)
	isEncrypted := sops.IsEncrypted(text)
	hasSecrets := isSensitive || isEncrypted
	if text, err = sops.Open(ctx, name, text, r.secrets); err != nil {
		return layer, err
	}
	if err := new(object.Budget).Spend(text); err != nil {
		return layer, fmt.Errorf("%s: %w", name, err)
	}
	later := LaterDocument(text)
	if later > 0 {
		layer.LaterDocuments = []string{fmt.Sprintf("%s:%d", name, later)}
	}
	if layer.DependsOnHelm = later > 0 || endsInOpenBlock(text); layer.DependsOnHelm && r.documents == AllDocuments {
		text = withLineEnd(text)
	}
	if keepsDigits := hasSecrets && later == 0; !keepsDigits {
		warnOfChangedNumbers(ctx, name, text)
	}
	if !source.Substitute {
		reference.WarnOfUnreplaced(ctx, name, text)
	} else if _, err = parse(name, text, r.documents); err != nil {
		return layer, err // Its lines are still those of the file.
	} else if text, err = reference.Substitute(ctx, name, text, isEncrypted, r.secrets); err != nil {
		return layer, err
	}
	if layer.Values, err = parse(name, text, r.documents); err != nil || !hasSecrets || later > 0 {
		return layer, err
	}
	// Helm would read a long number as a float, and lose digits of it.
	var exact map[string]any
	err = yaml.Unmarshal(text, &exact, func(decoder *json.Decoder) *json.Decoder {
		decoder.UseNumber()
		return decoder
	})
	if isSensitive {
		walk(exact, func(_ string, leaf any) { r.conceal(leaf) })
	}
	layer.Values, _ = asHelmReads(ctx, name+": ", exact, r.secrets).(map[string]any)
	return layer, err
}

// fetch returns no content for an optional source that is not there.
func (r layerReader) fetch(ctx context.Context, source spec.ValuesSource) (name string, content []byte, err error) {
	if strings.Contains(source.File+strings.Join(source.Command, ""), reference.UnknownPrefix) {
		return "", nil, errors.New("it is not known yet where some of its values come from")
	}
	if source.File == "" {
		name = "the output of " + source.Command[0]
		if content, err = r.Run(ctx, source.Command); err == nil && len(bytes.TrimSpace(content)) == 0 && !source.Optional {
			err = fmt.Errorf("%s has printed nothing; use optional: true if that is meant", source.Command[0])
		}
	} else {
		if name = fetch.Redacted(source.File); name == "-" {
			name = "stdin"
		}
		if content, err = r.Read(ctx, source.File); source.Optional && isMissing(source.File, err) {
			progress.Verbose(ctx, progress.Decisions, "the optional %s does not exist", name)
			return name, nil, nil
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("reading values: %w", err)
	}
	return name, content, nil
}

// isMissing does not count a link that leads nowhere, or another file that reading this one needs.
func isMissing(name string, err error) bool {
	if strings.Contains(name, "://") {
		return fetch.StatusOf(err) == http.StatusNotFound
	}
	_, err = os.Lstat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// isDecrypted reports whether a URL is one of helm-secrets, such as secrets:// or secrets+age-import://.
func isDecrypted(name string) bool {
	scheme, _, isURL := strings.Cut(name, "://")
	return isURL && (scheme == "secrets" || strings.HasPrefix(scheme, "secrets+"))
}
