// Package kustomize tells what a kustomization refers to, and guards the schemas that Kustomize's libraries keep in
// variables of the process.
package kustomize

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

var schemas sync.Mutex //nolint:gochecknoglobals // What it guards is global.

// Lock gives the caller the built-in schemas to itself, until it calls unlock.
func Lock() (unlock func()) {
	schemas.Lock()
	builtIn := openapi.GetSchemaVersion()
	return func() {
		// A kustomization's own schema would otherwise decide how every later patch merges lists.
		if openapi.GetSchemaVersion() != builtIn {
			openapi.ResetOpenAPI()
		}
		schemas.Unlock()
	}
}
