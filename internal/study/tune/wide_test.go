package tune

import (
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const coresPerCache = 8

// firstJoins reports whether a method begins by joining just so many neighbours, in one round or several.
func firstJoins(m coll.Method, cores int) bool {
	radices := m.Radix
	if len(m.Levels) > 0 {
		if m.Levels[0].Grouper == "cache" {
			return cores == coresPerCache
		}
		radices = m.Levels[0].Radix
	}
	joined := 1
	for round := 0; joined < cores && len(radices) > 0; round++ {
		joined *= schedule.Radices(radices).At(round)
	}
	return joined == cores
}

func TestATuneOfWideNodesBeatsRabenseifnerAndFollowsTheCaches(t *testing.T) {
	slowtest.Need(t)
	// At 16 KiB, half a cache and then a NUMA domain is faster than a whole cache first.
	for bytes, joins := range map[string][]int{"8": {coresPerCache}, "16KiB": {coresPerCache / 2, 2 * coresPerCache}, "1MiB": {coresPerCache}} {
		text := fmt.Sprintf("{cluster: {preset: ib-hdr, cpu: epyc, nodes: 16}, workload: [{op: allreduce, bytes: %s, data: none}]}", bytes)
		best := tuned(t, text, Options{Tolerance: DefaultTolerance}).Cases[0].Best
		flat := spanOfRun(t, text, &coll.Method{Shape: coll.Shape{Algorithm: "rabenseifner"}})
		t.Logf("at %s, %s takes %v, and flat rabenseifner %.2f times as long", bytes, best.Method, best.Time, flat/float64(best.Time))
		strays := slices.ContainsFunc(joins, func(cores int) bool { return !firstJoins(best.Method, cores) })
		if float64(best.Time) >= flat || strays {
			t.Errorf("at %s the tune chose %s", bytes, best.Method)
		}
	}
}
