package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/helmfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

func (a *app) convertHelmfile(ctx context.Context, path string, f convertFlags) error {
	if f.inputs.areGiven() {
		return errors.New("--input and --state are for Terraform files; a helmfile takes --var and --var-file")
	}
	assignments, err := f.variables.parse()
	if err != nil {
		return err
	}
	options := helmfile.Options{
		Environments: f.environments, OutputDir: f.outputDir,
		Namespace: *a.connection.flags.Namespace, Context: *a.connection.flags.Context,
	}
	for _, assignment := range assignments {
		if assignment.File != "" {
			options.ValuesFiles = append(options.ValuesFiles, assignment.File)
		} else {
			options.Values = append(options.Values, assignment.Name+"="+assignment.Text)
		}
	}
	fmt.Fprint(a.Streams.ErrOut, ui.Plain(
		"# Running helmfile build on "+path+", which runs its own prepare and cleanup hooks and its templates' commands.\n\n",
	))
	conversion, err := helmfile.Convert(ctx, path, options)
	if err != nil {
		return err
	}
	var written []string
	if f.outputDir == "" {
		_, err = a.Streams.Out.Write(conversion.Files[helmfile.MainFile])
	} else {
		written, err = writeNewFiles(f.outputDir, conversion.Files)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(a.Streams.ErrOut, ui.Plain(
		section("Warning: these are not carried over as they are:", conversion.Notes)+
			section("The file takes values from:", conversion.Needs)+section("Written:", written)))
	return err
}

// writeNewFiles writes none if one is there with other content, since the user may have worked on it.
func writeNewFiles(dir string, files map[string][]byte) (paths []string, err error) {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && !bytes.Equal(old, files[name]) {
			return nil, fmt.Errorf("%s exists and has other content, so nothing is written; move or delete it", path)
		}
		paths = append(paths, path)
	}
	for i, path := range paths {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, files[names[i]], 0o666); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
