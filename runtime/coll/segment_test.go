package coll_test

import (
	"testing"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// fullNodes is so many nodes of 128 ranks.
type fullNodes struct{ nodes }

func (f fullNodes) Size() int { return 128 * int(f.nodes) }
func (fullNodes) Place(rank int) subgroup.Place {
	return subgroup.Place{Node: int32(rank / 128), Domain: int32(rank / 128), Position: ladder.Position{Socket: rank / 64 % 2}}
}

// shortestPiece returns the elements of the last segment of a plan that runs as its method says.
func shortestPiece(plan *coll.Plan) int64 {
	r := plan.Request()
	count, _ := plan.Segments()
	for part := range plan.Parts {
		return (r.Bytes - (count-1)*part.Call.Bytes) / r.Reducer.Elem
	}
	return 0
}

func TestAutoCutsNoPieceTooShortToScatter(t *testing.T) {
	s, _ := settings()
	group := coll.NewWorld(s, fullNodes{16})
	var scattered int
	for _, op := range []schedule.Op{schedule.Allreduce, schedule.Reduce} {
		for _, bytes := range []int64{16 << 10, 16<<10 + 8, 17 << 10, 40000, 64<<10 + 8, 1<<20 + 8, 9<<20 + 8} {
			for _, segment := range []int64{0, 2 << 10} {
				plan, err := group.Plan(coll.Request{Op: op, Bytes: bytes, Segment: segment, Reducer: &datatype.Reducer{Elem: 8}})
				if err != nil {
					t.Fatal(err)
				}
				if plan.Algorithm() != plan.Method().Algorithm {
					t.Errorf("%s, segment %d: %s ran in place of %s", plan, segment, plan.Algorithm(), plan.Method())
				}
				if plan.Algorithm() == "rabenseifner" {
					scattered++
					if elements := shortestPiece(plan); elements < 2048 {
						t.Errorf("%s, segment %d: %d elements are scattered over 2048 ranks", plan, segment, elements)
					}
				}
			}
		}
	}
	if scattered == 0 {
		t.Error("no call was scattered")
	}
}

func TestARuleCutsNoPieceTooShortToScatter(t *testing.T) {
	usual, _ := settings()
	method := coll.Method{Shape: coll.Shape{Algorithm: "rabenseifner"}, Segment: 8 << 10}
	s, err := usual.WithRules([]coll.Rule{{Op: schedule.Allreduce, Method: method}})
	if err != nil {
		t.Fatal(err)
	}
	group := coll.NewWorld(s, fullNodes{16})
	plan := func(bytes, elem int64) *coll.Plan {
		p, err := group.Plan(coll.Request{Op: schedule.Allreduce, Bytes: bytes, Reducer: &datatype.Reducer{Elem: elem}})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	if p := plan(32<<10+4, 4); !p.AsAsked() || shortestPiece(p) < 2048 {
		t.Errorf("with a remainder, the last piece has %d elements: %q", shortestPiece(p), p.Warnings())
	}
	// The rule's segments hold too few elements of this size, so auto's table takes over.
	if p := plan(32<<10, 8); p.Algorithm() == "linear" || p.AsAsked() {
		t.Errorf("with larger elements, %s ran: %q", p.Algorithm(), p.Warnings())
	}
}
