package charts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	godigest "github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmregistry "helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

func (f *Finder) fromRegistry(ctx context.Context, source Source, reference string) (*Chart, error) {
	prefix, name := path.Split(reference)
	from := origin{Source: lockfile.Source{Kind: lockfile.Chart, Name: name, Wanted: source.Version, From: prefix}}
	if at := strings.IndexAny(name, ":@"); at >= 0 {
		from.Name, from.Wanted, from.isFixed = name[:at], strings.TrimSpace(name[at+1:]+" "+source.Version), true
	}
	from.get = func(ctx context.Context, source Source) (archive, error) { return f.pull(ctx, source, reference) }
	from.Versions = func(ctx context.Context) (versions []string, err error) {
		err = f.inRegistry(ctx, source, reference, func(ctx context.Context, repository *orasremote.Repository) error {
			tags, err := registry.Tags(ctx, repository)
			for _, tag := range tags {
				versions = append(versions, tagVersion(tag))
			}
			return err
		})
		return versions, err
	}
	return f.fromOrigin(ctx, source, from)
}

func (f *Finder) pull(ctx context.Context, source Source, reference string) (packaged archive, err error) {
	err = f.inRegistry(ctx, source, reference, func(ctx context.Context, repository *orasremote.Repository) error {
		packaged, err = pullFrom(ctx, repository, tagBesideDigest(reference), source.Version)
		return err
	})
	return packaged, err
}

// inRegistry talks to the registry itself: Helm's client takes no context, and cannot skip an archive that is cached.
func (f *Finder) inRegistry(
	ctx context.Context,
	source Source,
	reference string,
	use func(context.Context, *orasremote.Repository) error,
) error {
	// A tag cannot hold the + of a version, so Helm writes _ for it.
	repository, err := orasremote.NewRepository(strings.ReplaceAll(strings.TrimPrefix(reference, "oci://"), "+", "_"))
	if err != nil {
		return fmt.Errorf("%s is not of the form oci://HOST/PATH[:TAG][@DIGEST]", fetch.Redacted(reference))
	}
	client, err := f.Files.HTTP(ctx, source.tlsFiles())
	if err != nil {
		return err
	}
	repository.PlainHTTP = source.PlainHTTP
	repository.Client = &auth.Client{
		Client:     client,
		Header:     http.Header{"User-Agent": {fetch.UserAgent}},
		Cache:      auth.NewCache(),
		Credential: source.registryCredential,
	}

	ctx = fetch.WithAttempts(ctx)
	hint := ""
	switch err = fetch.WithoutURL(use(ctx, repository)); {
	case err == nil:
		return nil
	case isRefusal(err), errors.Is(err, auth.ErrBasicCredentialNotFound):
		hint = ": check " + credentialSettings(ctx) + `, or run "helm registry login"`
	case errors.Is(err, http.ErrSchemeMismatch):
		hint = ": use " + settings.Enabled(ctx, "plainHTTP")
	case errors.Is(err, io.EOF) && !source.PlainHTTP:
		hint = ": the server closed the connection; if it has no TLS, use " + settings.Enabled(ctx, "plainHTTP")
	default:
		err = withAdvice(ctx, fetch.Cause(ctx, err), fetch.Access{}, false)
	}
	return fmt.Errorf("pull %s: %w%s", repository.Reference, err, hint)
}

func pullFrom(
	ctx context.Context,
	repository *orasremote.Repository,
	tag, version string,
) (packaged archive, err error) {
	var untagged string
	if digest, err := repository.Reference.Digest(); err == nil {
		if untagged, err = checkTags(ctx, repository, digest, tag, version); err != nil {
			return archive{}, err
		}
	}
	manifest, chosen, err := fetchManifest(ctx, repository, version)
	if err != nil {
		return archive{}, err
	}
	layer, err := chartLayer(manifest)
	if err != nil {
		return archive{}, fmt.Errorf("it is not a Helm chart: %w", err)
	}
	if packaged.data, err = fetchLayer(ctx, repository, layer); err != nil {
		return archive{}, err
	}
	packaged.version, packaged.provenance = chosen, func() ([]byte, error) {
		layer, err := layerOf(manifest, helmregistry.ProvLayerMediaType)
		if err != nil {
			return nil, err
		}
		return fetchLayer(ctx, repository, layer)
	}
	if untagged == "" {
		return packaged, nil
	}
	found, err := fromArchive(Source{}, packaged)
	if err == nil && !satisfies(found.Version(), untagged) {
		err = fmt.Errorf("the digest is of version %s, which contradicts %s", found.Version(), untagged)
	}
	return packaged, err
}

func fetchLayer(ctx context.Context, repository *orasremote.Repository, layer ocispec.Descriptor) ([]byte, error) {
	// The library sets aside as much memory as the manifest says.
	if limit := fetch.Archive.Limit(); layer.Size > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	// The library checks a digest of any algorithm.
	var cacheKey string
	if strings.HasPrefix(layer.Digest.String(), "sha256:") {
		cacheKey = layer.Digest.String()
	}
	file, err := fetch.ByDigest(repository.Reference.String(), cacheKey, func() ([]byte, error) {
		return content.FetchAll(ctx, repository, layer)
	})
	return file.Data, err
}

// fetchManifest also returns the version that it has chosen, if the reference has left that open.
func fetchManifest(
	ctx context.Context,
	repository *orasremote.Repository,
	version string,
) (manifest *ocispec.Manifest, chosen string, err error) {
	tag := repository.Reference.Reference
	if tag != "" && !strings.Contains(tag, ":") && version != "" && !satisfies(tagVersion(tag), version) {
		return nil, "", fmt.Errorf("the tag %s contradicts the version %s", tag, version)
	}
	if tag != "" {
		manifest, err = fetchTagged(ctx, repository, tag)
		return manifest, "", err
	}
	// An exact version needs no list of tags, which some registries deny.
	if _, err := semver.NewVersion(version); err == nil {
		if manifest, err := fetchTagged(ctx, repository, version); !errors.Is(err, errdef.ErrNotFound) {
			return manifest, version, err
		}
	}
	tags, err := registry.Tags(ctx, repository)
	if err != nil {
		return nil, "", err
	}
	if chosen, err = chooseTag(ctx, tags, version); err != nil {
		return nil, "", err
	}
	manifest, err = fetchTagged(ctx, repository, chosen)
	return manifest, chosen, err
}

// chooseTag follows Helm, for which only a tag such as 1.2.3 is a version, so that a commit id of digits is none.
// Where Helm would find nothing, a tag such as v1.2.3 counts too.
func chooseTag(ctx context.Context, tags []string, wanted string) (string, error) {
	versionsAfter := func(prefix string) (versions []string) {
		for _, tag := range tags {
			version := tagVersion(tag)
			if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, prefix)); err == nil || version == wanted {
				versions = append(versions, version)
			}
		}
		return versions
	}
	if chosen, err := chooseVersion(ctx, versionsAfter(""), wanted); err == nil {
		return chosen, nil
	}
	return chooseVersion(ctx, versionsAfter("v"), wanted)
}

// tagBesideDigest returns the tag of NAME:TAG@DIGEST, which the library drops.
func tagBesideDigest(reference string) string {
	name, _, hasDigest := strings.Cut(reference, "@sha")
	if _, tag, _ := strings.Cut(path.Base(name), ":"); hasDigest {
		return tag
	}
	return ""
}

// checkTags refuses a tag or a version that names another digest. It returns the version if the registry has no
// such tag, since then only the chart can tell.
func checkTags(
	ctx context.Context,
	repository *orasremote.Repository,
	digest godigest.Digest,
	tag, version string,
) (untagged string, err error) {
	for _, name := range slices.DeleteFunc([]string{tag, version}, func(name string) bool { return name == "" }) {
		tagged, err := repository.Resolve(ctx, strings.ReplaceAll(name, "+", "_"))
		switch {
		case errors.Is(err, errdef.ErrNotFound), errors.Is(err, errdef.ErrInvalidReference), isRefusal(err):
			if name == version {
				untagged = version
			}
		case err != nil:
			return "", err
		case tagged.Digest != digest:
			return "", fmt.Errorf("the tag %s has the digest %s, which contradicts the one that is given", name, tagged.Digest)
		}
	}
	return untagged, nil
}

func fetchTagged(ctx context.Context, repository *orasremote.Repository, version string) (*ocispec.Manifest, error) {
	_, text, err := oras.FetchBytes(ctx, repository, strings.ReplaceAll(version, "+", "_"), oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var found struct {
		ocispec.Manifest

		// Manifests is of an image index, which may hold a chart beside images and signatures.
		Manifests []ocispec.Descriptor `json:"manifests"`
	}
	if err := json.Unmarshal(text, &found); err != nil {
		return nil, err
	}
	for _, listed := range found.Manifests {
		_, text, err := oras.FetchBytes(ctx, repository, listed.Digest.String(), oras.DefaultFetchBytesOptions)
		manifest := &ocispec.Manifest{}
		if err = cmp.Or(err, json.Unmarshal(text, manifest)); err != nil {
			return nil, err
		}
		if _, err := chartLayer(manifest); err == nil {
			return manifest, nil
		}
	}
	return &found.Manifest, nil
}

func chartLayer(manifest *ocispec.Manifest) (ocispec.Descriptor, error) {
	return layerOf(manifest, helmregistry.ChartLayerMediaType, helmregistry.LegacyChartLayerMediaType)
}

func tagVersion(tag string) string {
	return strings.ReplaceAll(tag, "_", "+")
}

func layerOf(manifest *ocispec.Manifest, mediaTypes ...string) (ocispec.Descriptor, error) {
	for _, layer := range manifest.Layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return layer, nil
		}
	}
	return ocispec.Descriptor{}, fmt.Errorf("no layer has the type %s", mediaTypes[0])
}
