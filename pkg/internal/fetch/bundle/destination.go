package bundle

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// destination is where one image is pushed to.
type destination struct {
	image  Image
	mirror images.Mirror
	// source is the image's name, and ref the one that it gets.
	source, ref images.Reference
}

// destinations puts each image where the imageMirrors of the bundle's file put it, if that is under the prefix. Any
// other goes to PREFIX/REGISTRY/REPOSITORY.
func destinations(all []Image, prefix string) (found []destination, err error) {
	isElsewhere := func(mirror images.Mirror) bool { return !images.HasPrefix(mirror.To, prefix) }
	ofFile := images.Mirrors{}
	for _, image := range all {
		for _, mirror := range slices.DeleteFunc(slices.Clone(image.Mirrors), isElsewhere) {
			ofFile[mirror.From] = mirror.To
		}
	}
	for _, image := range all {
		source, err := images.Parse(image.Name)
		if err != nil {
			return nil, err
		}
		mirrors := slices.DeleteFunc(slices.Clone(image.Mirrors), isElsewhere)
		if len(mirrors) == 0 {
			mirrors = append(mirrors, defaultMirror(source, prefix, ofFile))
		}
		for _, mirror := range mirrors {
			ref, err := images.Parse(mirror.Rewrite(source))
			if err != nil {
				return nil, err
			}
			found = append(found, destination{image, mirror, source, ref})
		}
	}
	return found, settleTags(found)
}

// defaultMirror keeps to the entries that other images have, so that one imageMirrors leads to all.
func defaultMirror(source images.Reference, prefix string, ofFile images.Mirrors) images.Mirror {
	if mirror, ok := ofFile.For(source); ok {
		return mirror
	}
	// A repository's name cannot have the colon of a port.
	folder := regexp.MustCompile(`[^a-z0-9.]+`).ReplaceAllString(source.Registry, "-")
	return images.Mirror{From: source.Registry, To: prefix + "/" + strings.Trim(folder, "-")}
}

// settleTags gives each tag to one image. One that has a digest too is pulled by that, and so can do without its tag.
func settleTags(all []destination) error {
	holders := map[string]destination{}
	for _, isPinned := range []bool{false, true} {
		for i, next := range all {
			if next.ref.Tag == "" || (next.ref.Digest != "") != isPinned {
				continue
			}
			tag := next.ref.Name() + ":" + next.ref.Tag
			switch holder, isTaken := holders[tag]; {
			case !isTaken:
				holders[tag] = next
			case isPinned:
				all[i].ref.Tag = ""
			case holder.image.Manifest.Digest != next.image.Manifest.Digest:
				return fmt.Errorf("imageMirrors puts both %s and %s at %s; give their registries different mirrors",
					holder.image.Name, next.image.Name, tag)
			}
		}
	}
	return nil
}

// spare adds the entries that keep each image which was left out where the bootstrap file had it, since the registry
// has not got it.
func spare(ctx context.Context, mirrors images.Mirrors, leftOut []LeftOut, pushed []destination) error {
	for _, image := range leftOut {
		source, err := images.Parse(image.Name)
		if err != nil {
			return err
		}
		wanted, err := images.Parse(cmp.Or(image.Mirrored, image.Name))
		if err != nil {
			return err
		}
		switch now := mirrors.Image(image.Name); {
		case now == wanted.String():
		case slices.ContainsFunc(pushed, func(to destination) bool { return to.source.Name() == source.Name() }):
			progress.Warn(ctx, "%s was left out, and imageMirrors cannot tell it from the other tags; copy it to %s",
				image.Name, now)
		default:
			mirrors[source.Name()] = wanted.Name()
		}
	}
	return nil
}
