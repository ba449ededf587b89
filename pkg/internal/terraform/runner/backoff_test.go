package runner

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackoffFollowsTheEnvironment(t *testing.T) {
	b, err := BackoffFromEnvironment()
	require.NoError(t, err)
	assert.Equal(t, Backoff{MaxTime: 30 * time.Minute, MaxPause: 30 * time.Second}, b)

	t.Setenv(MaxTimeVariable, "20")
	t.Setenv(MaxBackoffVariable, "5")
	b, err = BackoffFromEnvironment()
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		var attempts []float64
		start := time.Now()
		require.EqualError(t, b.retry(t.Context(), "saving", func(context.Context) error {
			attempts = append(attempts, time.Since(start).Seconds())
			return errors.New("away")
		}), "away")
		assert.Equal(t, []float64{0, 1, 3, 7, 12, 17, 20}, attempts)
	})

	t.Setenv(MaxTimeVariable, "soon")
	_, err = BackoffFromEnvironment()
	require.ErrorContains(t, err, `MAX_TIME_SEC is "soon"`)
}
