package tune

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
)

// The draw is larger or another with, say, SIMRUN_TUNE_DRAW='8 330': a seed and a count.
func TestSearchComesWithinOnePercentOfTheBest(t *testing.T) {
	slowtest.Need(t)
	seed, count := uint64(2024), 22
	if text := os.Getenv("SIMRUN_TUNE_DRAW"); text != "" {
		if _, err := fmt.Sscan(text, &seed, &count); err != nil {
			t.Fatalf("SIMRUN_TUNE_DRAW: %v; give a seed and a count", err)
		}
	}
	var misses int
	var worst float64
	for i := range count {
		d := draw(t, seed, i)
		times := mapped(d.space, func(m coll.Method) float64 { return timeOfRun(t, d.bench, m) })
		best := slices.Index(times, slices.Min(times))
		c := tuned(t, d.text, d.options).Cases[0]
		if c.Best.Time > c.Default.Time {
			t.Errorf("%s: %s is slower than the defaults", d.text, c.Best.Method)
		}
		loss := float64(c.Fastest.Time)/times[best] - 1
		worst = max(worst, loss)
		if loss > 0.01 {
			misses++
			t.Logf("%s by %s: %s is %.1f%% slower than %s", d.text, d.options.Objective, c.Fastest.Method, 100*loss, d.space[best])
		}
	}
	t.Logf("%d of %d scenarios are within 1%%, and the worst loses %.1f%%", count-misses, count, 100*worst)
	// A search can miss, so even a small draw must allow for one.
	if misses > max(count/50, 1) {
		t.Error("too many misses")
	}
}

func TestRunsCountsEveryRunOfTheSearch(t *testing.T) {
	for _, text := range []string{twoNodes, "{cluster: {preset: ib-edr, nodes: 6, noise: {jitter: 5%}}, job: {ranks_per_node: 2}, workload: [{op: allreduce, bytes: [8, 64KiB]}]}"} {
		var done int
		found, err := study(t, text, Options{}).Run(t.Context(), &sweep.Runner{}, func(n int) { done = n })
		if err != nil {
			t.Fatal(err)
		}
		if found.Runs() != done {
			t.Errorf("%s: %d runs are reported, and %d were made", text, found.Runs(), done)
		}
	}
}
