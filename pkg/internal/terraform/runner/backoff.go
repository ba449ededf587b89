package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

// The environment variables that set the Backoff, in seconds.
const (
	MaxTimeVariable    = "MAX_TIME_SEC"
	MaxBackoffVariable = "MAX_BACKOFF_SEC"
)

const attemptTimeout = 2 * time.Minute

// Backoff says how saving is retried: after 1, 2, 4... seconds, up to MaxPause, until MaxTime has passed.
type Backoff struct {
	MaxTime, MaxPause time.Duration
}

// BackoffFromEnvironment reads the variables of Gardener's Terraformer.
func BackoffFromEnvironment() (Backoff, error) {
	b := Backoff{MaxTime: 1800 * time.Second, MaxPause: 30 * time.Second}
	for name, setting := range map[string]*time.Duration{MaxTimeVariable: &b.MaxTime, MaxBackoffVariable: &b.MaxPause} {
		if text := os.Getenv(name); text != "" {
			seconds, err := strconv.ParseUint(text, 10, 31)
			if err != nil || seconds == 0 {
				return b, fmt.Errorf("%s is %q, which is not a positive number of seconds", name, text)
			}
			*setting = time.Duration(seconds) * time.Second
		}
	}
	return b, nil
}

// retry repeats even a denial: someone may mend a quota or a Role while the state waits.
func (b Backoff) retry(ctx context.Context, activity string, try func(context.Context) error) error {
	deadline := time.Now().Add(b.MaxTime)
	for pause := time.Second; ; pause = min(2*pause, b.MaxPause) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := try(attempt)
		cancel()
		left := time.Until(deadline)
		if err == nil || isLasting(err) || left <= 0 || ctx.Err() != nil {
			return err
		}
		progress.Note(ctx, "%s failed, and is tried again in %s: %v", activity, pause, err)
		if retry.Pause(ctx, min(pause, left)) != nil {
			return err
		}
	}
}

func isLasting(err error) bool {
	return errors.Is(err, state.ErrConflict) || errors.Is(err, state.ErrTooLarge) || errors.Is(err, lease.ErrLost)
}
