package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestSimResendsWhatIsLost(t *testing.T) {
	const source = `
cluster: {nodes: 4, topology: {kind: fat-tree, down: [2, 2]}}
job: {ranks_per_node: 2}
params: {verbs.timeout: 8}
workload: [{op: allreduce, algorithm: ring, bytes: [64, 256KiB], iterations: 5, data: verify}]
faults: [%s]`
	const timeout = 4096 * 256 * result.Microsecond / 1000
	for _, fault := range []string{
		"{kind: link_down, node: 3, after: {sends: 10}, for: 50us}",
		"{kind: switch_down, switch: spine0, at: 5us, reroute_after: 10us}",
		"{kind: packet_loss, rate: 1%}",
	} {
		rows := simulate(t, backend.Options{}, source, fault).Rows
		if total := 5 * (rows[0].Span + rows[1].Span); !rows[1].Verified || total < timeout {
			t.Errorf("%s: %v µs in all, which leaves no room for a time-out of %v", fault, total, timeout)
		}
	}
	s, err := scenario.Read(fmt.Sprintf(source, "{kind: link_down, node: 3, at: 5us}"))
	if err != nil {
		t.Fatal(err)
	}
	if run := launch.Run(t.Context(), s, backend.Options{}); len(run.Errors) == 0 || !strings.Contains(run.Errors[0].Message, "RETRY_EXC_ERR; link leaf1:") {
		t.Errorf("a link that stays down gives %v", run.Errors)
	}
}
