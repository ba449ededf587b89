package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// BundleImages gives a bundle its images: all but those whose full name starts with one of the excluded texts.
func (s *Session) BundleImages(ctx context.Context, contents *bundle.Contents, all []Image, excluded []string) error {
	var errs []error
	for _, start := range excluded {
		if start == "" || !slices.ContainsFunc(all, func(image Image) bool { return strings.HasPrefix(image.Name, start) }) {
			errs = append(
				errs,
				fmt.Errorf("--exclude-image: no image starts with %q; `kubectl bootstrap images` lists them", start),
			)
		}
	}
	for _, image := range all {
		next, mirrored := bundle.Image{Name: image.Name}, ""
		for _, use := range image.Uses {
			isSensitive := s.Runner.Secrets.Name(use.Mirrored) != use.Mirrored
			if use.Mirrored != "" && !isSensitive && !slices.Contains(next.Mirrors, use.mirror) {
				next.Mirrors, mirrored = append(next.Mirrors, use.mirror), use.Mirrored
			}
		}
		if slices.ContainsFunc(excluded, func(start string) bool { return strings.HasPrefix(image.Name, start) }) {
			progress.Note(ctx, "leaving out %s", image.Name)
			contents.LeftOut = append(contents.LeftOut, bundle.LeftOut{Name: image.Name, Mirrored: mirrored})
		} else {
			contents.Images = append(contents.Images, next)
		}
	}
	return errors.Join(errs...)
}

// WarnOfSecrets names each Secret that a URL serves unencrypted. Many public manifests have one with default values, so
// only the user can tell whether it is secret.
func WarnOfSecrets(ctx context.Context, contents bundle.Contents) {
	locked, _ := lockfile.Parse(lockfile.Name, contents.Lock) // LockedSources has written it.
	for _, entry := range locked.EntriesOf("") {
		text := contents.Sources[entry.Digest]
		if entry.Kind != lockfile.URL || sops.IsEncrypted(text) {
			continue
		}
		objects, _ := object.ParseStored(entry.From, text) // It may be values.
		for _, obj := range objects {
			if object.KindOf(obj) == object.Secret && (obj.Object["data"] != nil || obj.Object["stringData"] != nil) {
				progress.Warn(ctx, "the bundle gets %s as it is served, with the values of %s; if those are secret, "+
					"encrypt the file with SOPS", entry, object.RefOf(obj))
			}
		}
	}
}
