// Package parallel runs independent requests side by side, and lets them share what they have in common.
package parallel

import (
	"errors"

	"golang.org/x/sync/errgroup"
)

// limit is enough to hide latency, and leaves the API server to its other clients.
const limit = 16

// Each calls fn for every item, and returns their distinct errors in the items' order.
func Each[T any](items []T, fn func(T) error) error {
	_, err := Map(items, func(item T) (struct{}, error) { return struct{}{}, fn(item) })
	return err
}

// Map is Each for a function with a result.
func Map[T, R any](items []T, fn func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i], errs[i] = fn(item)
			return nil
		})
	}
	_ = group.Wait()

	seen := map[string]bool{}
	for i, err := range errs {
		if err == nil {
			continue
		}
		if seen[err.Error()] {
			errs[i] = nil
		}
		seen[err.Error()] = true
	}
	return results, errors.Join(errs...)
}
