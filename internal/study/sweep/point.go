package sweep

import (
	"context"
	"fmt"
	"io"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// A point is what is known of a run before it starts. Its scenario is decoded
// again when needed, as a large sweep could not hold them all.
type point struct {
	scenario func() (*scenario.Scenario, error)
	swept    result.Settings
	backend  scenario.Backend
	ranks    int
	steps    int
	files    []string
	checked  bool
	// alone says that the run needs the machine to itself.
	alone bool
}

func newPoint(decode func() (*scenario.Scenario, error)) (point, error) {
	s, err := decode()
	if err != nil {
		return point{}, err
	}
	at := point{scenario: decode, swept: s.Swept, backend: s.Backend, steps: len(s.Workload), files: s.Files()}
	at.alone = s.Backend == scenario.Real || s.CommandStep() != nil
	at.ranks, err = s.Ranks()
	return at, err
}

// check finds the mistakes that only the runtime can see.
func (at *point) check(options backend.Options) error {
	s, err := at.scenario()
	if err == nil && at.steps > 0 {
		err = launch.Check(s, options)
	}
	if err != nil && len(at.swept) > 0 {
		return fmt.Errorf("%w (at %v)", err, at.swept)
	}
	at.checked = err == nil
	return err
}

func (at *point) unit(name string, options backend.Options) Unit[*result.Run] {
	return Unit[*result.Run]{
		Name:   name,
		Memory: Footprint(at.backend, at.ranks),
		Input: func(w io.Writer) error {
			s, err := at.scenario()
			if err != nil {
				return err
			}
			fmt.Fprintln(w, "run", options.PerRank, options.Traffic, options.Counters, options.Timeout, options.Force)
			return s.Fingerprint(w)
		},
		Run: func(ctx context.Context, threads int) *result.Run {
			s, err := at.scenario()
			if err == nil && !at.checked {
				err = launch.Check(s, options)
			}
			if err != nil {
				return &result.Run{Outcome: result.OutcomeError, Errors: []result.Error{{Message: err.Error()}}}
			}
			options := options
			options.Threads = threads
			return launch.Run(ctx, s, options)
		},
	}
}

// Footprint guesses the memory of a run, generously, for [Unit.Memory].
func Footprint(backend scenario.Backend, ranks int) int64 {
	const payloads, simulatedRank, emulatedRank = 128 << 20, 2 << 10, 1 << 20
	if backend == scenario.Sim {
		return payloads + simulatedRank*int64(ranks)
	}
	return payloads + emulatedRank*int64(ranks)
}
