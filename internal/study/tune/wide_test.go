package tune

import (
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/runtime/coll"
)

// followsTheCaches reports whether a method first joins just the ranks that share a cache, in one round or several.
func followsTheCaches(m coll.Method, coresPerCache int) bool {
	radices := m.Radix
	if len(m.Levels) > 0 {
		if m.Levels[0].Grouper == "cache" {
			return true
		}
		radices = m.Levels[0].Radix
	}
	joined := 1
	return slices.ContainsFunc(radices, func(k int) bool {
		joined *= k
		return joined == coresPerCache
	})
}

func TestATuneOfWideNodesBeatsRabenseifnerAndFollowsTheCaches(t *testing.T) {
	slowtest.Need(t)
	for _, bytes := range []string{"8", "16KiB", "1MiB"} {
		text := fmt.Sprintf("{cluster: {preset: ib-hdr, cpu: epyc, nodes: 16}, workload: [{op: allreduce, bytes: %s, data: none}]}", bytes)
		best := tuned(t, text, Options{Tolerance: DefaultTolerance}).Cases[0].Best
		flat := spanOfRun(t, text, &coll.Method{Shape: coll.Shape{Algorithm: "rabenseifner"}})
		t.Logf("at %s, %s takes %v, and flat rabenseifner %.2f times as long", bytes, best.Method, best.Time, flat/float64(best.Time))
		if float64(best.Time) >= flat || !followsTheCaches(best.Method, 8) {
			t.Errorf("at %s the tune chose %s", bytes, best.Method)
		}
	}
}
