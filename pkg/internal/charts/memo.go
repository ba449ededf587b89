package charts

import (
	"context"
	"sync"
)

// memo computes each key's value once, however many goroutines ask for it.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	turn  chan struct{}
	known bool
	value V
	err   error
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	r := m.result(key)
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		var none V
		return none, context.Cause(ctx)
	}
	if !r.known {
		r.value, r.err = compute()
		// One caller's timeout must not become everyone's answer.
		r.known = r.err == nil || ctx.Err() == nil
	}
	return r.value, r.err
}

func (m *memo[K, V]) result(key K) *result[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil {
		m.results = map[K]*result[V]{}
	}
	if m.results[key] == nil {
		m.results[key] = &result[V]{turn: make(chan struct{}, 1)}
	}
	return m.results[key]
}
