package loggp

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/sim"
)

type pushed struct {
	at   sim.Time
	line *Line[int]
	work int
}

// The plain rule searches all the work for what can start first.
func TestQueueKeepsThePlainRulesOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			q      Queue[int]
			clocks [4]sim.Time
			plain  []pushed
		)
		lines := []*Line[int]{nil, {CPU: &clocks[0], Adapter: &clocks[1]}, {CPU: &clocks[0], Adapter: &clocks[2]}, {CPU: &clocks[3], Adapter: &clocks[3]}}
		start := func(it pushed) sim.Time {
			if it.line == nil {
				return it.at
			}
			return max(it.at, it.line.Free())
		}
		for id := 0; id < 60 || len(plain) > 0; id++ {
			if id < 60 && (len(plain) == 0 || rapid.IntRange(0, 2).Draw(t, "push") > 0) {
				it := pushed{at: sim.Time(rapid.IntRange(0, 20).Draw(t, "at")), line: rapid.SampledFrom(lines).Draw(t, "line"), work: id}
				q.Push(it.at, it.line, it.work)
				plain = append(plain, it)
				continue
			}
			want := slices.MinFunc(plain, func(a, b pushed) int { return int(start(a) - start(b)) })
			work, at, ok := q.Pop(sim.Horizon)
			if !ok || work != want.work || at != start(want) {
				t.Fatalf("got %d at %d, want %d at %d", work, at, want.work, start(want))
			}
			plain = slices.DeleteFunc(plain, func(it pushed) bool { return it.work == work })
			if l := want.line; l != nil {
				*l.CPU = at + sim.Time(rapid.IntRange(0, 3).Draw(t, "cpu"))
				*l.Adapter = max(*l.Adapter, at+sim.Time(rapid.IntRange(0, 3).Draw(t, "gap")))
			}
		}
	})
}
