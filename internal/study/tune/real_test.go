//go:build devices

package tune

import "testing"

func TestTuningOnRealHardwareRepeatsItsFinalists(t *testing.T) {
	found := tuned(t, "{backend: real, cluster: {preset: ib-edr, nodes: 1}, job: {ranks: 2}, workload: [{op: bcast, iterations: 20, warmup: 2}]}", Options{Repeats: 3})
	if c := found.Cases[0]; len(c.Best.Samples) != 3 || c.Best.Margin <= 0 || len(found.Rules) != 1 || !found.Run.Rows[0].Verified {
		t.Errorf("%+v\n%+v", c, found.Run)
	}
}
