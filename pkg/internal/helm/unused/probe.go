package unused

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// mostRenderings bounds the time that one question about a chart takes.
const mostRenderings = 40

// path is the keys that lead to a value.
type path = []string

// edit changes the entry of a name in a map.
type edit func(parent map[string]any, name string)

// prober renders a chart with edited values, to see which of them matter.
type prober struct {
	version helm.Version
	chart   *helm.Chart
	options helm.RenderOptions

	// first is the rendering of the values as they are. second is another, which shows what of that is random.
	first, second map[string]string
	renderings    int
	// undecided holds the paths that were left when the renderings were used up.
	undecided []path
}

func newProber(version helm.Version, chart *helm.Chart, options helm.RenderOptions) (p *prober, err error) {
	p = &prober{version: version, chart: chart, options: options}
	p.first, err = p.render(chart, nil, nil)
	return p, err
}

func (p *prober) render(chart *helm.Chart, paths []path, change edit) (map[string]string, error) {
	options := p.options
	options.Values = values.Copy(options.Values)
	for _, at := range paths {
		// One of the other paths may have taken the parent away.
		parent, _ := values.At(options.Values, parentOf(at))
		if parent, isMap := parent.(map[string]any); isMap {
			change(parent, at[len(at)-1])
		}
	}
	p.renderings++
	return p.version.RenderTemplates(chart, options)
}

// withoutEffect returns the paths whose values can be left out, and changed, with the same result. Leaving out finds a
// key that is only tested for, and changing one that has the value which the template assumes anyway.
func (p *prober) withoutEffect(ctx context.Context, paths []path) []path {
	leaveOut := func(parent map[string]any, name string) { delete(parent, name) }
	change := func(parent map[string]any, name string) { parent[name] = changed(parent[name]) }
	return p.unaffected(ctx, p.notPassedOn(paths), p.renderings+mostRenderings, leaveOut, change)
}

// unread returns the paths of the maps that no template looks into.
func (p *prober) unread(ctx context.Context, paths []path) []path {
	spoil := func(parent map[string]any, name string) { parent[name] = "no map" }
	return p.unaffected(ctx, paths, p.renderings+mostRenderings, spoil)
}

// unaffected returns the paths at which none of the edits makes a difference. It tries them all at once, and then by
// halves, until the count of renderings has reached limit.
func (p *prober) unaffected(ctx context.Context, paths []path, limit int, edits ...edit) []path {
	if len(paths) == 0 || ctx.Err() != nil {
		return nil
	}
	if p.renderings >= limit {
		p.undecided = append(p.undecided, paths...)
		return nil
	}
	hasEffect := func(change edit) bool {
		files, err := p.render(p.chart, paths, change)
		return err != nil || !p.isAsBefore(files) // To make a template fail is an effect too.
	}
	if !slices.ContainsFunc(edits, hasEffect) {
		return paths
	}
	if len(paths) == 1 {
		return nil
	}
	first, second := paths[:len(paths)/2], paths[len(paths)/2:]
	return slices.Concat(p.unaffected(ctx, first, limit, edits...), p.unaffected(ctx, second, limit, edits...))
}

// notPassedOn drops the keys of maps that the chart copies into its output, whatever keys they have. There may be
// hundreds, and one rendering finds them all: each gets a twin with a made-up name, which then shows in the output.
func (p *prober) notPassedOn(paths []path) []path {
	if len(paths) <= 2 {
		return paths
	}
	twin := func(i int) string { return fmt.Sprintf("twin%dofakey", i) }
	next := 0
	files, err := p.render(p.chart, paths, func(parent map[string]any, name string) {
		parent[twin(next)] = parent[name]
		next++
	})
	if err != nil {
		return paths // The chart refuses keys that it does not know, which the other edits do not add.
	}
	var output strings.Builder
	for name, text := range files {
		if text != p.first[name] {
			output.WriteString(strings.ToLower(plain(text)))
		}
	}
	var rest []path
	for i, at := range paths {
		if !strings.Contains(output.String(), twin(i)) {
			rest = append(rest, at)
		}
	}
	return rest
}

func (p *prober) isAsBefore(files map[string]string) bool {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name] == p.first[name] {
			continue
		}
		now, first := plain(files[name]), plain(p.first[name])
		if now == first {
			continue
		}
		// Where even the number of lines is random, nothing shows that the edit has changed nothing.
		second := plain(p.again()[name])
		if strings.Count(first, "\n") != strings.Count(second, "\n") || !helm.Agrees(now, first, second) {
			return false
		}
	}
	return true
}

func (p *prober) again() map[string]string {
	if p.second == nil {
		later := helm.Clone(p.chart)
		helm.ShiftClock(later)
		var err error
		if p.second, err = p.render(later, nil, nil); err != nil {
			p.second = p.first // Every difference then counts as an effect.
		}
	}
	return p.second
}

// plain returns a template's output with base64 decoded, so that a random password does not hide the rest of a Secret's
// text, and without checksums, since one of all the values would give each of them an effect.
func plain(text string) string {
	text = regexp.MustCompile(`\b([0-9a-f]{64}|[0-9a-f]{40})\b`).ReplaceAllString(text, "")
	return regexp.MustCompile(`: "?[A-Za-z0-9+/]{16,}=*"?`).ReplaceAllStringFunc(text, func(value string) string {
		decoded, err := base64.StdEncoding.DecodeString(strings.Trim(value, `: "`))
		// The lines of a certificate or a key vary in number.
		if err != nil || !utf8.Valid(decoded) || strings.HasPrefix(string(decoded), "-----BEGIN ") {
			return value
		}
		return ": " + string(decoded)
	})
}

// changed returns a value of the same shape that differs in every part.
func changed(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			return map[string]any{"changed": "changed"}
		}
		other := map[string]any{}
		for name, item := range value {
			other[name] = changed(item)
		}
		return other
	case []any:
		other := make([]any, max(1, len(value)))
		copy(other, value)
		for i, item := range other {
			other[i] = changed(item)
		}
		return other
	case bool:
		return !value
	case float64:
		return value + 1
	case int64:
		return value + 1
	case string:
		return value + "changed"
	default:
		return "changed"
	}
}
