// Command image builds the Terraform runner's image without a container engine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type options struct {
	tag, output, base, arch                       string
	plugin, tofu, certificates, providers, extras string
}

func main() {
	var o options
	flag.StringVar(&o.tag, "tag", "", "the image's name")
	flag.StringVar(&o.output, "output", "", "the tarball to write; without it the image is pushed")
	flag.StringVar(&o.base, "base", "", "an image to build on, such as one with a shell or git")
	flag.StringVar(&o.arch, "arch", runtime.GOARCH, "the architecture of the programs")
	flag.StringVar(&o.plugin, "plugin", "", "kubectl-bootstrap, built for Linux")
	flag.StringVar(&o.tofu, "tofu", "", "OpenTofu, built for Linux")
	flag.StringVar(&o.certificates, "certificates", "/etc/ssl/certs/ca-certificates.crt", "the authorities to trust")
	flag.StringVar(&o.providers, "providers", "", "a folder of providers, as \"tofu providers mirror\" writes it")
	flag.StringVar(&o.extras, "extras", "", "a folder of further files, which becomes /")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.tag == "" || o.plugin == "" || o.tofu == "" || o.providers == "" {
		return errors.New("-tag, -plugin, -tofu and -providers are required")
	}
	tag, err := name.NewTag(o.tag)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	image, err := build(o, work)
	if err != nil {
		return err
	}
	if o.output != "" {
		return tarball.WriteToFile(o.output, tag, image)
	}
	return remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func build(o options, work string) (v1.Image, error) {
	image, err := baseImage(o)
	if err != nil {
		return nil, err
	}
	// What changes least goes first, so that a node keeps it across releases.
	for _, fill := range []func(*layer) error{
		func(l *layer) error { return l.providers(o.providers) },
		func(l *layer) error {
			return errors.Join(l.program(o.tofu, "usr/local/bin/tofu"), l.file(o.certificates,
				"etc/ssl/certs/ca-certificates.crt"), l.tree(o.extras, ""))
		},
		func(l *layer) error { return l.program(o.plugin, "usr/local/bin/kubectl-bootstrap") },
	} {
		filled, err := newLayer(work, fill)
		if err == nil {
			image, err = mutate.AppendLayers(image, filled)
		}
		if err != nil {
			return nil, err
		}
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config.OS, config.Architecture = "linux", o.arch
	config.Config = v1.Config{
		Entrypoint: []string{"/usr/local/bin/kubectl-bootstrap", "terraformer"},
		User:       "65532:65532",
		Env: append(
			[]string{"PATH=/usr/local/bin:/usr/bin:/bin"},
			append(config.Config.Env, "HOME=/tmp", "CHECKPOINT_DISABLE=1")...),
	}
	return mutate.ConfigFile(image, config)
}

func baseImage(o options) (v1.Image, error) {
	if o.base == "" {
		return empty.Image, nil
	}
	reference, err := name.ParseReference(o.base)
	if err != nil {
		return nil, err
	}
	return remote.Image(reference, remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: o.arch}))
}
