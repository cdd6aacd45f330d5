package sweep

import (
	"strconv"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestAHugeSweepHasEachValueCheckedFirst(t *testing.T) {
	var p Plan
	for i := range 100 * 100 {
		swept := result.Settings{{Key: "a", Value: strconv.Itoa(i / 100)}, {Key: "b", Value: strconv.Itoa(i % 100)}}
		p.points = append(p.points, point{ranks: 1 << 14, swept: swept})
	}
	early, values := p.toCheckEarly(), map[result.Setting]bool{}
	for _, at := range early {
		values[at.swept[0]], values[at.swept[1]] = true, true
	}
	if len(early) != 256 || len(values) != 200 {
		t.Errorf("%d points with %d values, want 256 with 200", len(early), len(values))
	}
}

func TestAPointNotCheckedEarlyIsCheckedInItsTurn(t *testing.T) {
	at, err := newPoint(func() (*scenario.Scenario, error) {
		return scenario.Read("cluster: {preset: ib-edr, nodes: 64}\nworkload: [{op: alltoall, algorithm: linear, iterations: 1000000000}]")
	})
	if err != nil {
		t.Fatal(err)
	}
	run := at.unit("", backend.Options{}).Run(t.Context(), 1)
	if run.Outcome != result.OutcomeError || !strings.Contains(run.Errors[0].Message, "--force") {
		t.Errorf("got %+v", run)
	}
}
