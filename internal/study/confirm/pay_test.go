package confirm

import (
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

func TestOnlyWhatPaysIsKept(t *testing.T) {
	for _, c := range []struct {
		with   []result.Time // at 8, 16, 32 and 64 bytes, which take 100 without
		bySize bool
		want   string
	}{
		{[]result.Time{50, 104, 50, 50}, true, "[bcast below 128B]"},
		{[]result.Time{100, 100, 100, 100}, true, "[]"},
		{[]result.Time{101, 104, 100, 100}, true, "[]"},
		{[]result.Time{50, 50, 120, 50}, true, "[bcast below 17B bcast from 64B below 128B]"},
		{[]result.Time{120, 120, 50, 120}, true, "[bcast from 32B below 33B]"},
		{[]result.Time{50, 50, 120, 50}, false, "[]"},
	} {
		var calls []Call
		for i, with := range c.with {
			calls = append(calls, Call{Op: schedule.Bcast, Bytes: 8 << i, Without: 100, With: with})
		}
		kept, changed := keepPaying([]coll.Rule{{Op: schedule.Bcast, Below: 128}}, calls, func(schedule.Op) bool { return c.bySize })
		if got := fmt.Sprint(kept); got != c.want || changed == (got == "[bcast below 128B]") {
			t.Errorf("%v: %s, changed: %v", c.with, got, changed)
		}
	}
}

func TestARadixThatSlowsCallsWithNoRuleIsDropped(t *testing.T) {
	rules := []coll.Rule{
		{Op: schedule.Bcast, Below: 16, Method: coll.Method{Shape: coll.Shape{Algorithm: "knomial", Radix: []int{3}}}},
		{Op: schedule.Bcast, From: 64, Method: coll.Method{Shape: coll.Shape{Algorithm: "binomial"}}},
	}
	for with, want := range map[result.Time]string{100: "[bcast below 16B bcast from 64B]", 120: "[bcast from 64B]"} {
		kept, _ := withoutLeaks(rules, rules, []Call{{Op: schedule.Bcast, Bytes: 32, Without: 100, With: with}}, export.Named("ompi-4.1"))
		if got := fmt.Sprint(kept); got != want {
			t.Errorf("at %v: %s", with, got)
		}
	}
}
