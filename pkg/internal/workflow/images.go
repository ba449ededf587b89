package workflow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Image is an image, under the full name that it has before imageMirrors. Its JSON is for scripts.
type Image struct {
	Name string     `json:"image"`
	Uses []ImageUse `json:"uses"`
}

// ImageUse is one place that names an image.
type ImageUse struct {
	Environment string `json:"environment,omitempty"`
	// Step is empty for extraImages, and Object for those, for a chart's annotations and for an upgrade.
	Step      string `json:"step,omitempty"`
	Object    string `json:"object,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Field     string `json:"field"`
	IsGuess   bool   `json:"guess,omitempty"`
	// Mirrored is the name that imageMirrors gives the image, if any, and mirror the entry that does so.
	Mirrored string `json:"mirrored,omitempty"`
	mirror   images.Mirror
}

// imageUses holds the uses of each image.
type imageUses map[string][]ImageUse

func (u imageUses) sorted() []Image {
	all := []Image{}
	for _, name := range slices.Sorted(maps.Keys(u)) {
		all = append(all, Image{name, u[name]})
	}
	return all
}

// Images returns the images of a file in each of its environments, or in the one that the options name.
func (s *Session) Images(ctx context.Context, file *spec.Bootstrap, options Options) (_ []Image, err error) {
	if options.Variables, err = options.Variables.Buffered(); err != nil {
		return nil, err
	}
	uses := imageUses{}
	for _, options.Environment = range environmentsOf(file, options) {
		w, err := s.OfFile(ctx, file, options)
		if err == nil {
			err = w.findImages(ctx, uses)
		}
		if err != nil {
			return nil, inEnvironment(err, options.Environment)
		}
	}
	return uses.sorted(), nil
}

func (w *Workflow) findImages(ctx context.Context, uses imageUses) error {
	w.listsImages = true
	rendering, err := w.renderSteps(ctx)
	if err != nil {
		return err
	}
	runner := *w.runner
	runner.Offline = runner.Offline.With(rendering.Objects())
	for _, rendered := range rendering.Steps {
		s := w.byKey[rendered.Name]
		for _, obj := range rendered.Objects {
			use := ImageUse{Step: s.Name, Object: object.RefOf(obj).String(), Namespace: obj.GetNamespace()}
			w.addImages(ctx, uses, use, s.File.ImageMirrors, images.Find(obj))
		}
		if s.leftOut != "" {
			continue
		}
		found, err := runner.FurtherImages(ctx, s.prepared)
		if err != nil {
			return fmt.Errorf("step %s: %w", s.Name, err)
		}
		w.addImages(ctx, uses, ImageUse{Step: s.Name}, s.File.ImageMirrors, found)
	}
	for _, head := range w.loaded.Heads {
		for i, image := range head.ExtraImages {
			found := images.Found{Text: image, Field: yamlfile.Item("extraImages", i)}
			w.addImages(ctx, uses, ImageUse{}, head.ImageMirrors, []images.Found{found})
		}
	}
	return nil
}

func (w *Workflow) addImages(
	ctx context.Context,
	uses imageUses,
	use ImageUse,
	mirrors images.Mirrors,
	all []images.Found,
) {
	for _, found := range all {
		use := use
		use.Environment, use.Field, use.IsGuess = w.loaded.Environment, found.Field, found.IsGuess
		ref, err := images.Parse(found.Text)
		switch {
		case w.runner.Secrets.Name(found.Text) != found.Text:
			progress.Warn(ctx, "%s: the image is left out, since its name holds a sensitive value", use)
		case err != nil:
			progress.Warn(ctx, "%s: %v; name the image under extraImages", use, err)
		case found.IsGuess && !ref.HasVersion():
			progress.Warn(ctx, "%s: %s has no tag, so a controller may choose one; name the image under extraImages", use,
				found.Text)
		default:
			ref, _ = images.Parse(ref.String())
			if mirror, ok := mirrors.For(ref); ok {
				use.Mirrored, use.mirror = mirror.Rewrite(ref), mirror
			}
			uses[ref.String()] = append(uses[ref.String()], use)
		}
	}
}

func (u ImageUse) String() string {
	return strings.Join(slices.DeleteFunc([]string{u.Environment, u.Step, u.Object, u.Field},
		func(part string) bool { return part == "" }), ": ")
}
