package terraform

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestAPlanIsReadOffItsLog(t *testing.T) {
	reader := newPlanReader()
	for line := range strings.SplitSeq(`OpenTofu will perform the following actions:

  # terraform_data.a must be replaced
-/+ resource "terraform_data" "a" {
      ~ triggers_replace = "1" -> "2"
    }

  # terraform_data.b will be destroyed
  - resource "terraform_data" "b" {
      - input = {
          - key = "value"
        } -> null
    }

Plan: 1 to add, 0 to change, 2 to destroy.`, "\n") {
		reader.read(line)
	}
	assert.Equal(t, []report.Change{
		{Object: "terraform_data.a", Change: report.Configured, Replaced: true, Diff: `-/+ resource "terraform_data" "a" {
      ~ triggers_replace = "1" -> "2"
    }
`},
		{Object: "terraform_data.b", Change: report.Deleted, Diff: `-   resource "terraform_data" "b" {
-       input = {
-           key = "value"
        } -> null
    }
`},
	}, reader.changes)
}
