package workflow

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestAQuestionTellsObjectsOfOneNameApart(t *testing.T) {
	var question Question
	question.add(&engine.Step{}, report.Step{Changes: []report.Change{
		{Object: "configmap/same", Namespace: "a", Change: report.Deleted},
		{Object: "configmap/same", Namespace: "b", Change: report.Deleted},
		{Object: "configmap/other", Namespace: "b", Change: report.Deleted},
	}})

	assert.Equal(t, []string{"  configmap/same in a", "  configmap/same in b", "  configmap/other"}, question.Lines[1:])
}
