package cmd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// registryPatience is long, since a registry may read a whole layer again before it confirms it.
const registryPatience = 10 * time.Minute

// registryFlags say how to reach the registries of images.
type registryFlags struct {
	tls       fetch.TLS
	plainHTTP bool
}

func (f *registryFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.tls.CA, "ca-file", "", "Also trust the authorities in this `file` for a registry's certificate")
	flags.StringVar(&f.tls.Cert, "cert-file", "", "The `file` of a client certificate for the registry")
	flags.StringVar(&f.tls.Key, "key-file", "", "The `file` of that certificate's key")
	flags.BoolVar(&f.tls.Insecure, "registry-insecure-skip-tls-verify", false, "Do not check a registry's certificate")
	flags.BoolVar(&f.plainHTTP, "plain-http", false, "Allow a registry without TLS")
	group(flags, "Registry", "ca-file", "cert-file", "key-file", "registry-insecure-skip-tls-verify", "plain-http")
}

func (f *registryFlags) toRegistries() (bundle.Registries, error) {
	transport, err := f.tls.Transport()
	if err != nil {
		return bundle.Registries{}, err
	}
	transport.ResponseHeaderTimeout = registryPatience
	return bundle.Registries{Transport: transport, Login: charts.Login, PlainHTTP: f.plainHTTP}, nil
}

func (a *app) bundleCommand() *cobra.Command {
	return verbGroup("bundle", "Take the sources and images of a bootstrap file to a place without a network",
		a.bundleCreateCommand(), a.bundlePushCommand())
}

func (a *app) bundlePushCommand() *cobra.Command {
	flags := &registryFlags{}
	cmd := &cobra.Command{
		Use:   "push FILE REGISTRY",
		Short: "Copy the images of a bundle to a registry",
		Long: `Copy the images of a bundle to a registry, which may have a path, and print the
imageMirrors that lead to them. An image goes where the imageMirrors of the bundle's
bootstrap file put it, if that is under REGISTRY, and otherwise to
REGISTRY/ITS-REGISTRY/ITS-REPOSITORY. What the registry has already is not sent again.`,
		Example: `  kubectl bootstrap bundle push platform.tar registry.internal/platform --ca-file ca.crt`,
		Args:    takes("FILE", "REGISTRY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.run(cmd.Context(), &runFlags{dryRun: dryRunClient}, func(ctx context.Context, s *session) error {
				return s.pushBundle(ctx, flags, args[0], strings.TrimSuffix(args[1], "/"))
			})
		},
	}
	flags.add(cmd.Flags())
	return cmd
}

func (s *session) pushBundle(ctx context.Context, flags *registryFlags, path, prefix string) error {
	if err := images.CheckPrefix(prefix); err != nil {
		return fmt.Errorf("REGISTRY: %w", err)
	}
	registries, err := flags.toRegistries()
	if err != nil {
		return err
	}
	opened, err := bundle.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	mirrors, err := opened.Push(ctx, prefix, registries)
	if err != nil {
		return err
	}
	if len(mirrors) == 0 {
		s.Printer.Say("%s has no images", path)
		return nil
	}
	s.Printer.Say("The registry has the bundle's %s. The bootstrap file needs:", ui.Count(len(opened.Images()), "image"))
	text, err := yaml.Marshal(map[string]images.Mirrors{"imageMirrors": mirrors})
	if err == nil {
		_, err = s.Streams.Out.Write(text)
	}
	return err
}
