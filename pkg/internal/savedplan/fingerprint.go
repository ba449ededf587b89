package savedplan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Fingerprint tells whether two things are the same, and nothing else about them.
type Fingerprint string

// key is a plan's salt and its cluster's UID. The file lacks the UID, so that the file alone is not enough to try
// guesses at a weak password.
type key string

func (k key) of(content any) Fingerprint {
	mac := hmac.New(sha256.New, []byte(k))
	if err := json.NewEncoder(mac).Encode(content); err != nil {
		// YAML has numbers that JSON lacks, such as .inf. Maps print in the order of their keys.
		_, _ = fmt.Fprint(mac, content)
	}
	return Fingerprint(hex.EncodeToString(mac.Sum(nil)[:16]))
}

func (k key) ofEach(parts map[string]any) map[string]Fingerprint {
	all := map[string]Fingerprint{}
	for name, content := range parts {
		all[name] = k.of(content)
	}
	return all
}

// settingsIn returns the settings that a part of a step has. It leaves out paths, which differ between two checkouts,
// and how to reach a repository, since tokens expire. What is read through either has a fingerprint of its own.
func settingsIn(value reflect.Value) any {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Struct:
		fields := map[string]any{}
		for _, setting := range settings.Of(value.Type()) {
			field := value.FieldByIndex(setting.Index)
			if !field.IsZero() && setting.Tag.Get("path") == "" && !strings.HasPrefix(setting.Key, "repository") {
				fields[setting.Key] = settingsIn(field)
			}
		}
		return fields
	case reflect.Slice:
		var items []any
		for _, item := range value.Seq2() {
			items = append(items, settingsIn(item))
		}
		return items
	default:
		return value.Interface()
	}
}

// foundState returns what counts of the object that a change has found: not what controllers keep changing, which is
// its status, the server's bookkeeping, and a number of replicas that the change leaves to an autoscaler.
func foundState(change apply.Change) any {
	if change.After == nil {
		change.After = change.Before
	}
	before, after := change.Comparable()
	replicas := func(obj *object.Object) any {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "replicas")
		return value
	}
	if reflect.DeepEqual(replicas(before), replicas(after)) {
		unstructured.RemoveNestedField(before.Object, "spec", "replicas")
	}
	return []any{change.Before.GetUID(), before.Object}
}

// effectOf returns what a write changes in its object, whatever else that has. A deletion changes all of it.
func effectOf(write engine.Write) any {
	switch objects := write.Objects; {
	case write.Live == nil:
		return nil
	case objects.After == nil:
		return foundState(objects)
	default:
		before, after := apply.Change{Before: write.Live, After: objects.After}.Comparable()
		// Objects hold only what JSON can.
		from, _ := before.MarshalJSON()
		to, _ := after.MarshalJSON()
		patch, _ := jsonpatch.CreateMergePatch(from, to)
		return []any{write.Live.GetUID(), patch}
	}
}
