package coll_test

import (
	"testing"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

func TestAutoHasAValidRuleForEveryCall(t *testing.T) {
	s, _ := settings()
	for _, count := range []nodes{1, 2, 3, 7, 16, 100, 5000} {
		rules := coll.NewWorld(s, count).AutoRules()
		if _, err := s.WithRules(rules); err != nil {
			t.Errorf("%d nodes: %v", count, err)
		}
		var open int
		for _, r := range rules {
			if r.Below == 0 {
				open++
			}
		}
		if open != len(schedule.Ops()) {
			t.Errorf("%d nodes: %d ops have a rule for the largest calls", count, open)
		}
	}
}

func TestAutoKeepsTheOrderOfAnOperatorThatDoesNotCommute(t *testing.T) {
	s, _ := settings()
	for _, op := range schedule.Ops() {
		for bytes := int64(8); bytes <= 8<<20 && op.Reduces(); bytes *= 4 {
			for _, count := range []nodes{1, 3, 16} {
				plan, err := coll.NewWorld(s, count).Plan(coll.Request{Op: op, Bytes: bytes, Reducer: &datatype.Reducer{Elem: 8, Ordered: true}})
				if err != nil {
					t.Fatal(err)
				}
				for part := range plan.Parts {
					if part.Group != nil || !part.Algorithm.KeepsOrder {
						t.Errorf("%s on %d nodes runs %s", plan, count, plan.Method())
					}
				}
			}
		}
	}
}

func TestARadixThatIsSetTakesThePlaceOfAutosOwn(t *testing.T) {
	set, _ := settings("radix_fanin", "5")
	usual, _ := settings()
	for s, request := range map[*coll.Settings]coll.Request{set: {Op: schedule.Barrier}, usual: {Op: schedule.Barrier, Radix: []int{5}}} {
		plan, err := coll.NewWorld(s, nodes(30)).Plan(request)
		if err != nil || plan.Algorithm() != coll.Hierarchical {
			t.Fatal(plan, err)
		}
		for part := range plan.Parts {
			if part.Algorithm.Op == schedule.Reduce && part.Call.Radix[0] != 5 {
				t.Errorf("the %s level fans in by %v", part.Group.Level, part.Call.Radix)
			}
		}
	}
}
