package parallel

import (
	"context"
	"sync"
)

// Memo computes each key's value once, however many goroutines ask for it. Its zero value is ready.
type Memo[K comparable, V any] struct {
	mutex   sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	turn  chan struct{}
	known bool
	value V
	err   error
}

// Get returns the key's value or error, calling compute if nobody has yet.
func (m *Memo[K, V]) Get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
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

func (m *Memo[K, V]) result(key K) *result[V] {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.results == nil {
		m.results = map[K]*result[V]{}
	}
	if m.results[key] == nil {
		m.results[key] = &result[V]{turn: make(chan struct{}, 1)}
	}
	return m.results[key]
}
