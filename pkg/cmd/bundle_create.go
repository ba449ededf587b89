package cmd

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
)

type bundleCreateFlags struct {
	offlineFlags

	registry            registryFlags
	withImages          bool
	platforms, excluded []string
}

func (a *app) bundleCreateCommand() *cobra.Command {
	flags := &bundleCreateFlags{}
	cmd := &cobra.Command{
		Use:   "create FILE [-f PATH]",
		Short: "Write one archive of all that the lock file names, and of the images",
		Long: `Write one archive of all that the lock file names, and of the images of every environment.
It needs no cluster. If it is interrupted, the same command goes on from there.`,
		Example: `  # Everything, for every platform
  kubectl bootstrap bundle create platform.tar

  # The images of one environment, for one kind of node
  kubectl bootstrap bundle create platform.tar -e production --platform linux/amd64`,
		Args: takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				return s.createBundle(ctx, flags, args[0])
			})
		},
	}
	flags.addSources(cmd)
	flags.addCluster(cmd.Flags())
	cmd.Flags().BoolVar(
		&flags.withImages,
		"images",
		true,
		"Take the images too; =false takes only what the lock file names",
	)
	cmd.Flags().StringSliceVar(&flags.platforms, "platform", nil,
		"Keep only these `platforms` of each image, such as linux/amd64. An image that is named by its digest keeps all")
	cmd.Flags().StringSliceVar(&flags.excluded, "exclude-image", nil,
		"Leave out the images whose full names start with one of these `texts`")
	group(cmd.Flags(), "Images", "images", "platform", "exclude-image")
	flags.registry.add(cmd.Flags())
	return cmd
}

func (f *bundleCreateFlags) toContents() (contents bundle.Contents, err error) {
	if f.options.Bundle != "" {
		return contents, errors.New("--bundle is for reading one; the bundle to create is the argument FILE")
	}
	if !f.withImages && len(f.platforms)+len(f.excluded) > 0 {
		return contents, errors.New("--platform and --exclude-image cannot go with --images=false")
	}
	for _, text := range f.platforms {
		parts := regexp.MustCompile(`^([a-z0-9]+)/([a-z0-9]+)(?:/([a-z0-9.]+))?$`).FindStringSubmatch(text)
		if parts == nil {
			return contents, fmt.Errorf("--platform: %q is not of the form OS/ARCHITECTURE[/VARIANT], such as linux/amd64", text)
		}
		contents.Platforms = append(contents.Platforms, v1.Platform{OS: parts[1], Architecture: parts[2], Variant: parts[3]})
	}
	contents.Registries, err = f.registry.toRegistries()
	return contents, err
}

func (s *session) createBundle(ctx context.Context, flags *bundleCreateFlags, path string) error {
	contents, err := flags.toContents()
	if err != nil {
		return err
	}
	s.Runner.Offline = flags.cluster
	file, options, err := s.read(ctx, &flags.fileFlags)
	if err != nil {
		return err
	}
	if options.Variables, err = options.Variables.Buffered(); err != nil {
		return err
	}
	if contents.Lock, contents.Sources, err = s.LockedSources(ctx, file, options); err != nil {
		return err
	}
	workflow.WarnOfSecrets(ctx, contents)
	if flags.withImages {
		found, err := s.Images(ctx, file, options)
		if err == nil {
			err = s.BundleImages(ctx, &contents, found, flags.excluded)
		}
		if err != nil {
			return err
		}
	}
	size, err := bundle.Create(ctx, path, contents)
	if _, isOfImages := errors.AsType[bundle.ImagesError](err); isOfImages {
		return fmt.Errorf(
			"%w\n`kubectl bootstrap images -o wide` shows what names an image, and --exclude-image leaves one out",
			err,
		)
	} else if err != nil {
		return err
	}
	s.Printer.Say("%s: %s and %s, %s", path, ui.Count(len(contents.Sources), "source"),
		ui.Count(len(contents.Images), "image"), bundle.Size(size))
	return nil
}
