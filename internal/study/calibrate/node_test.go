package calibrate

import (
	"math"
	"os"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
)

func TestAccuracyWithinANode(t *testing.T) {
	slowtest.Need(t)
	for _, c := range []struct {
		machine             string
		median, p90, regret float64
	}{
		{"skylake", 0.1, 0.3, math.Inf(1)}, // each number of ranks has one radix
		{"cascadelake", 0.1, 0.3, math.Inf(1)},
		{"grace", 0.2, 0.5, 1.1},
		{"rome", 0.2, 0.5, 1.1},
	} {
		t.Run(c.machine, func(t *testing.T) {
			scenario := must(os.ReadFile(dataPath(t, "scenarios/"+c.machine+".yaml")))(t)
			fit := measured(t, "measured/"+c.machine+"-fit.csv")
			judge := measured(t, "measured/"+c.machine+"-judge.csv")
			_, fitted := calibrate(t, scenario, Options{}, fit...)
			got := replay(t, fitted, judge...).Overall
			regret := replay(t, fitted, fit[0], judge[0]).Overall.Regret
			t.Logf("judged %+v; regret among all radices %.3f; before the fit %+v", got, regret, replay(t, scenario, judge...).Overall)
			if got.Rows != len(judge[0].Rows) || got.Median > c.median || got.P90 > c.p90 || regret > c.regret {
				t.Errorf("want all %d rows, and at most %+v", len(judge[0].Rows), c)
			}
		})
	}
}
