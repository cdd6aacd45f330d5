//go:build !linux

package guest

import (
	"context"
	"errors"
	"runtime"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Exec needs Linux.
func Exec(context.Context, *scenario.Scenario, Programs, backend.Options) (*result.Run, error) {
	return nil, errors.New("exec needs Linux, and this is " + runtime.GOOS)
}
