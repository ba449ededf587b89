package ui

import (
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Tables prints as kubectl get does for several kinds, and then end. The format is "", "wide" or "name".
func (p *Printer) Tables(tables []table.Table, format, end string) error {
	var text strings.Builder
	if err := formatTables(&text, tables, format); err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.result(p.secrets.Name(text.String()) + end)
	return nil
}

func formatTables(out io.Writer, tables []table.Table, format string) error {
	namespaces := map[string]bool{}
	for _, kind := range tables {
		for _, row := range kind.Rows {
			if namespace := table.Metadata(row).Namespace; namespace != "" {
				namespaces[namespace] = true
			}
			if format == "name" {
				ref := object.Ref{Group: kind.Resource.Group, Kind: kind.Resource.Kind, Name: table.Metadata(row).Name}
				_, _ = fmt.Fprintln(out, Plain(ref.String()))
			}
		}
	}
	if format == "name" {
		return nil
	}
	for i, kind := range tables {
		if i > 0 {
			_, _ = fmt.Fprintln(out)
		}
		printer := printers.NewTablePrinter(printers.PrintOptions{
			WithKind:      true,
			Kind:          schema.GroupKind{Group: kind.Resource.Group, Kind: kind.Resource.Kind},
			Wide:          format == "wide",
			WithNamespace: len(namespaces) > 1 && kind.Resource.Namespaced,
		})
		if err := printer.PrintObj(&kind.Table, out); err != nil {
			return err
		}
	}
	return nil
}
