package launch_test

import (
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/sim"
)

func TestWaitingForManyFlagsTakesFewEvents(t *testing.T) {
	for _, algorithm := range []string{"exchange", "kary", "knomial"} {
		for _, radix := range []int{4, 12, 24} {
			s, err := scenario.Read(fmt.Sprintf(`{cluster: {nodes: 1, node: {cores_per_socket: 12}}, params: {coll.hierarchy: [node], coll.algorithm: %s},
  workload: [{op: allreduce, bytes: 16KiB, radix: %d, data: none}]}`, algorithm, radix))
			if err != nil {
				t.Fatal(err)
			}
			probe := backend.Probe{Limit: sim.Horizon}
			run := launch.Run(t.Context(), s, backend.Options{Probe: &probe})
			// Each of four fragments may wake each rank a few times for each other.
			if !run.Passed() || probe.Events > 4*4*24*24 {
				t.Errorf("%s %d: %d events, %v", algorithm, radix, probe.Events, run.Errors)
			}
			t.Log(algorithm, radix, probe.Events)
		}
	}
}
