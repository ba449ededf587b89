package plan

import (
	"encoding/json"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func changesOf(t *testing.T, fields string) []report.Change {
	t.Helper()
	var parsed tfjson.Plan
	require.NoError(t, json.Unmarshal([]byte(`{"format_version":"1.2",`+fields+`}`), &parsed))
	return Changes(&parsed)
}

func TestActions(t *testing.T) {
	assert.Equal(t, []report.Change{
		{Object: "a.new", Change: report.Created},
		{Object: "a.old (deposed object 1f)", Change: report.Deleted},
		{Object: "a.anew", Change: report.Configured, Replaced: true},
		{Object: "a.from", Change: report.Configured, Diff: "  # a.from has moved to a.to\n"},
		{Object: "a.found", Change: report.Configured, Diff: "  # a.found will be imported\n"},
		{Object: "a.left", Change: report.Configured, Diff: "  # a.left will be removed from the state, and not destroyed\n"},
		{Object: "outputs", Change: report.Configured, Diff: "+ id = (known after apply)\n"},
	}, changesOf(t, `"resource_changes": [
{"address":"a.same", "change":{"actions":["no-op"]}},
{"address":"data.a.b", "change":{"actions":["read"]}},
{"address":"a.new", "change":{"actions":["create"]}},
{"address":"a.old", "deposed":"1f", "change":{"actions":["delete"]}},
{"address":"a.anew", "change":{"actions":["create","delete"]}},
{"address":"a.to", "previous_address":"a.from", "change":{"actions":["no-op"]}},
{"address":"a.found", "change":{"actions":["no-op"], "importing":{"id":"1"}}},
{"address":"a.left", "change":{"actions":["forget"]}}],
"output_changes": {
  "same": {"actions":["no-op"]},
  "id": {"actions":["create"], "after_unknown":true, "after_sensitive":false}}`))
}

func TestDiffs(t *testing.T) {
	const masked = "~ a = (sensitive value) -> (sensitive value)\n"
	for change, want := range map[string]string{
		`"before":{"a":1,"b":"<x>","c":[1,2],"same":1}, "after":{"a":2,"c":[1],"d":{"e.f":true},"same":1,"g":[],"h":null},
"after_sensitive":{}`: "~ a = 1 -> 2\n- b = \"<x>\"\n- c[1] = 2\n+ d[\"e.f\"] = true\n+ g = []\n",
		`"before":{"id":"1","a":[{}]}, "after":{"a":[{}]}, "after_unknown":{"id":true,"a":[{"b":true}]},
"after_sensitive":{}`: "+ a[0].b = (known after apply)\n~ id = \"1\" -> (known after apply)\n",
		`"before":{"a":"x"}, "after":{"a":"y"}, "before_sensitive":{"a":true}, "after_sensitive":{"a":true}`: masked,
		`"before":{"a":"x"}, "after":{"a":"x"}, "before_sensitive":{"a":true}, "after_sensitive":{"a":true}`: "",
		`"before":{"a":"x"}, "after":{"a":"x"}, "before_sensitive":{}, "after_sensitive":{"a":true}`:         masked,
		`"before":{"a":{"key":1}}, "after":{"a":{"other":1}}, "before_sensitive":{"a":true}`:                 masked,
		`"before":{"a":"x"}, "after":{"a":["x"]}, "after_sensitive":{"a":[true]}`:                            masked,
		`"before":{"a":["x"]}, "after":{}, "before_sensitive":{"a":[true]}, "after_unknown":{"a":true}`: "~ a = " +
			"(sensitive value) -> (known after apply)\n",
		// An old Terraform marks nothing.
		`"before":{"a":"x"}, "after":{"a":"y"}`: "",
	} {
		changes := changesOf(t, `"resource_changes": [{"address":"a.b", "change":{"actions":["update"],`+change+`}}]`)
		require.Len(t, changes, 1)
		assert.Equal(t, want, changes[0].Diff, change)
	}
}
