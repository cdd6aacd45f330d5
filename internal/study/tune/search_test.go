package tune

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
)

func study(t *testing.T, text string, o Options) *Study {
	t.Helper()
	doc, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(doc, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tuned(t *testing.T, text string, o Options) *Result {
	t.Helper()
	found, err := study(t, text, o).Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// leastSpace is the fewest settings of which a tenth is enough runs: the defaults and a
// baseline take up to three before the search has made any.
const leastSpace = 100

// The draw is larger or another with, say, SIMRUN_TUNE_DRAW='8 330': a seed and a count.
func TestSearchComesWithinOnePercentOfTheBestInATenthOfTheRuns(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("so many runs are too slow for the race detector; make test-accuracy runs them")
	}
	seed, count := uint64(2024), 33
	if text := os.Getenv("SIMRUN_TUNE_DRAW"); text != "" {
		if _, err := fmt.Sscan(text, &seed, &count); err != nil {
			t.Fatalf("SIMRUN_TUNE_DRAW: %v; give a seed and a count", err)
		}
	}
	bands := []band{{from: 1000}, {from: 300}, {from: leastSpace}, {from: 0}}
	for i := range count {
		d := draw(t, seed, i)
		times := mapped(d.space, func(m coll.Method) float64 { return timeOfRun(t, d.bench, m) })
		best := slices.Index(times, slices.Min(times))
		c := tuned(t, d.text, d.options).Cases[0]
		if c.Best.Time > c.Default.Time {
			t.Errorf("%s: %s is slower than the defaults", d.text, c.Best.Method)
		}
		loss := float64(c.Best.Time)/times[best] - 1
		if loss > 0.01 || 10*c.Runs > len(times) && len(times) >= leastSpace {
			t.Logf("%s by %s: %s is %.1f%% slower than %s, in %d of %d runs", d.text, d.options.Objective, c.Best.Method, 100*loss, d.space[best], c.Runs, len(times))
		}
		bands[slices.IndexFunc(bands, func(b band) bool { return len(times) >= b.from })].add(loss, c.Runs, len(times))
	}
	var misses, large int
	for _, b := range bands {
		t.Logf("from %4d settings: %3d scenarios, %3d within 1%%, worst %.1f%%; %3d in a tenth of the runs, %.1f runs on average and at most %d",
			b.from, b.scenarios, b.near, 100*b.worst, b.frugal, float64(b.runs)/float64(max(b.scenarios, 1)), b.mostRuns)
		if misses += b.scenarios - b.near; b.from >= leastSpace {
			misses, large = misses+b.scenarios-b.frugal, large+b.scenarios
		}
	}
	// A search can miss, so a draw that nobody has picked over must allow for a few.
	if large < 10 || 20*misses > count {
		t.Errorf("%d misses in %d scenarios, of which %d are large enough for a tenth", misses, count, large)
	}
}

// band sums up the scenarios with at least so many settings.
type band struct {
	from                    int
	scenarios, near, frugal int
	runs, mostRuns          int
	worst                   float64
}

func (b *band) add(loss float64, runs, settings int) {
	b.scenarios, b.runs, b.mostRuns, b.worst = b.scenarios+1, b.runs+runs, max(b.mostRuns, runs), max(b.worst, loss)
	if loss <= 0.01 {
		b.near++
	}
	if 10*runs <= settings {
		b.frugal++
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
