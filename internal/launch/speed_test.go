package launch_test

import (
	"runtime"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/scenarios"
)

// BenchmarkSpeed is for profiles. The figures beside peers come from make bench.
func BenchmarkSpeed(b *testing.B) {
	for _, name := range []string{"speed-4k", "speed-64k", "speed-1m", "radix-sweep"} {
		b.Run(name, func(b *testing.B) {
			s, err := scenarios.Load(name)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if run := launch.Run(b.Context(), s, backend.Options{Threads: runtime.GOMAXPROCS(0)}); run.Outcome != result.OutcomeOK {
					b.Fatal(run.Errors)
				}
			}
		})
	}
}
