package coll

import (
	"slices"

	"github.com/simrun/simrun/hw/aggregation"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// InSwitch names the algorithm of a hierarchy's network level that leaves the work to the switches.
const InSwitch = "in_switch"

// Aggregating is a [Layout] whose switches may reduce.
type Aggregating interface {
	Switches() aggregation.Switches
}

// inSwitch stands for the switches in a plan. A rank has no rounds in it.
var inSwitch = func() map[schedule.Op]*schedule.Algorithm {
	all := map[schedule.Op]*schedule.Algorithm{}
	for _, op := range []schedule.Op{schedule.Barrier, schedule.Reduce, schedule.Allreduce} {
		all[op] = &schedule.Algorithm{
			Op: op, Name: InSwitch, Summary: "the switches combine what each member sends, and return the result",
			Round: func(*schedule.Call, int, *schedule.Round) bool { return false },
		}
	}
	return all
}()

// NamesInSwitch reports whether a parameter or a rule asks for [InSwitch].
func (s *Settings) NamesInSwitch() bool {
	return s.levels[subgroup.Network].algorithm == InSwitch ||
		slices.ContainsFunc(s.rules, func(r *rule) bool { return r.shapes[subgroup.Network].Algorithm == InSwitch })
}

// switchesRefuse says why the switches cannot run a level of the plan, or "".
func (p *Plan) switchesRefuse(level subgroup.Level, top bool) string {
	layout, emulated := p.group.layout.(Aggregating)
	switch r := &p.request; {
	case inSwitch[r.Op] == nil:
		return "the switches serve only barrier, reduce and allreduce"
	case level != subgroup.Network || !top:
		return "the switches serve only the network level, at the top"
	case r.Op.Reduces() && !r.Reducer.InSwitches:
		return "the switches know neither prod nor a program's own operators"
	case p.slicing != nil:
		return "the switches serve one leader on each node, not one for each slice"
	case !emulated:
		return "only the switches of the modelled fabric reduce"
	}
	return layout.Switches().Refusal(p.segment)
}

// reduceInSwitches advances a subcollective of [InSwitch].
func (p *Plan) reduceInSwitches(s *engine.Subcollective) (done bool) {
	call := aggregation.Call{Context: s.Tag.Context, Sequence: s.Tag.User, Members: s.Members, Ranks: s.Ranks, Index: s.Call.Rank}
	if op := p.request.Op; op.Reduces() {
		call.In = s.In.Slice(0, s.Call.Bytes)
		call.Out = s.Out
		call.Fold = s.Reducer.Fold
		if op == schedule.Reduce && s.Call.Rank != s.Call.Root {
			call.Out = host.Buffer{}
		}
	}
	return p.switches.Reduce(&call)
}
