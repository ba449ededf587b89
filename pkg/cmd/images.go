package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

type imagesFlags struct {
	offlineFlags

	inCluster, isWide bool
}

func (a *app) imagesCommand() *cobra.Command {
	flags := &imagesFlags{}
	cmd := &cobra.Command{
		Use:   "images [-f PATH]",
		Short: "List the container images of a bootstrap file",
		Long: `List the container images of a bootstrap file, for all its environments, under the names
that they have before imageMirrors. It needs no cluster, except for --cluster.`,
		Example: `  # One image a line
  kubectl bootstrap images

  # With the step and the object that name each
  kubectl bootstrap images -e staging -o wide

  # Those that run in the cluster, and that the file does not show
  kubectl bootstrap images -e staging --cluster`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.isWide = flags.output == "wide"; flags.isWide {
				flags.output = ""
			}
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				return s.listImages(ctx, flags)
			})
		},
	}
	flags.add(cmd.Flags(), "wide adds where each image is named; or json, yaml, jsonpath=... or go-template=...")
	flags.addSelection(cmd.Flags(), "List")
	cmd.Flags().Lookup("environment").Usage = "List only this one of the file's environments"
	// This hides the connection flag of the same name. A context chooses the cluster here.
	cmd.Flags().BoolVar(&flags.inCluster, "cluster", false,
		"List the images that the cluster's pods have, and that are not found in the file")
	group(cmd.Flags(), "Cluster", "cluster")
	return cmd
}

func (s *session) listImages(ctx context.Context, flags *imagesFlags) error {
	found, err := s.findImages(ctx, flags)
	if err != nil {
		return err
	}
	for _, image := range found {
		for i, use := range image.Uses {
			for _, text := range []*string{&use.Environment, &use.Step, &use.Object, &use.Namespace, &use.Field, &use.Mirrored} {
				*text = s.Runner.Secrets.Name(*text)
			}
			image.Uses[i] = use
		}
	}
	for i, image := range found {
		found[i].Name = s.Runner.Secrets.Name(image.Name)
	}
	switch {
	case s.printer != nil:
		return s.printImages(found)
	case flags.isWide:
		return printImageTable(s.Streams.Out, found)
	}
	for _, image := range found {
		_, _ = fmt.Fprintln(s.Streams.Out, image.Name) // Program.Run reports a failed write.
	}
	return nil
}

func (s *session) findImages(ctx context.Context, flags *imagesFlags) ([]workflow.Image, error) {
	s.Runner.Offline = flags.cluster
	file, options, err := s.read(ctx, &flags.fileFlags)
	if err != nil {
		return nil, err
	}
	if !flags.inCluster {
		return s.Images(ctx, file, options)
	}
	opened, err := s.OfFile(ctx, file, options)
	if err != nil {
		return nil, err
	}
	return opened.UnlistedImages(ctx)
}

func (s *session) printImages(found []workflow.Image) error {
	data, err := json.Marshal(map[string]any{"apiVersion": report.APIVersion, "kind": "Images", "images": found})
	printable := &unstructured.Unstructured{}
	if err = cmp.Or(err, json.Unmarshal(data, &printable.Object)); err != nil {
		return err
	}
	return s.printer.PrintObj(printable, s.Streams.Out)
}

// printImageTable prints a row for each use, and the columns that any row has a value in.
func printImageTable(out io.Writer, found []workflow.Image) error {
	rows := [][]string{{"IMAGE", "ENVIRONMENT", "STEP", "NAMESPACE", "OBJECT", "FIELD"}}
	isUsed := make([]bool, len(rows[0]))
	for _, image := range found {
		for _, use := range image.Uses {
			if use.IsGuess {
				use.Field += " (guess)"
			}
			row := []string{image.Name, use.Environment, use.Step, use.Namespace, use.Object, use.Field}
			for i, text := range row {
				isUsed[i] = isUsed[i] || text != ""
			}
			rows = append(rows, row)
		}
	}
	if len(found) == 0 {
		return nil
	}
	table := printers.GetNewTabWriter(out)
	for _, row := range rows {
		var cells []string
		for i, text := range row {
			if isUsed[i] {
				cells = append(cells, cmp.Or(strings.Join(strings.Fields(ui.Plain(text)), " "), "<none>"))
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
