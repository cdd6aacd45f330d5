package virtual

import (
	"cmp"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/sim"
)

func (v *simulation) records() bool { return v.Options.Recorder != nil && v.Cluster.LogGP == nil }

// startRecording must follow build.
func (v *simulation) startRecording() {
	if v.records() {
		r := v.Options.Recorder
		r.Timeline = timeline.New(v.Size(), r.Limit)
		v.world.Record(r.Timeline, v.groupPeer)
	}
}

func (v *simulation) groupPeer(rank int) int {
	if len(v.workspaces) > 0 {
		if peer, ok := v.workspaces[0].GroupPeer(rank); ok {
			return peer
		}
	}
	return host.NoPeer
}

// recordRow has a row's calls recorded, and returns what to call when it has ended, however it did.
func (v *simulation) recordRow(t backend.Task, row *workload.Row) (end func()) {
	if !v.records() {
		return func() {}
	}
	r := v.Options.Recorder
	recorded := &backend.RecordedRow{Timeline: r.Timeline, Work: row}
	r.Timeline.Rows = append(r.Timeline.Rows, rowName(t, row))
	row.OnCall = func(rank, iteration int, entering bool) {
		if core := &v.world.Host(rank).Core; core.Halted() {
			return
		} else if entering {
			r.Timeline.Enter(rank, iteration, core.Now)
		} else {
			r.Timeline.Leave(rank, core.Now)
		}
	}
	v.workspaces[0].Listen(func(from, to int, bytes int64, published bool) {
		if v.flows != nil {
			v.flows[0].Add(from, to, bytes, published)
		}
		if r.OnRow != nil && !r.Timeline.Full {
			recorded.Pairs = append(recorded.Pairs, [2]int32{int32(from), int32(to)})
		}
	})
	rows := len(v.run.Rows)
	began := v.world.Now()
	before := v.world.Machine().Loads()
	return func() {
		r.Timeline.Label(v.levels(row.Plan()))
		if len(v.run.Rows) == rows {
			return
		}
		if r.OnRow != nil {
			recorded.Links = v.linksSince(before)
			recorded.Row = v.run.Rows[rows]
			recorded.Elapsed = result.Time(v.lastClock() - began)
			r.OnRow(recorded)
		}
		if r.Forget {
			r.Timeline.Forget()
		}
	}
}

func (v *simulation) lastClock() (last sim.Time) {
	for rank := range v.Size() {
		last = max(last, v.world.Host(rank).Core.Now)
	}
	return last
}

func rowName(t backend.Task, row *workload.Row) string {
	name := cmp.Or(t.Program(), string(t.Op))
	if row.Spec().HasPayload() {
		name += " " + result.Size(t.Bytes)
	}
	return name
}

func (v *simulation) linksSince(before []model.LinkLoad) (links []result.Link) {
	m := v.world.Machine()
	for id, now := range m.Loads() {
		if now.Bytes > before[id].Bytes {
			links = append(links, linkSince(m, model.LinkID(id), &before[id]))
		}
	}
	return links
}

// levels gives two ranks the level of the group that they share in a plan, or else their distance.
func (v *simulation) levels(plan *coll.Plan) func(a, b int) timeline.Level {
	if plan == nil || plan.Algorithm() != coll.Hierarchical {
		return v.distances()
	}
	// A rank is a mere member of one group, and leads any others that it is in.
	member, distance := make([]*subgroup.Group, v.Size()), v.distances()
	for part := range plan.Parts {
		for _, rank := range part.Group.Members[1:] {
			member[rank] = part.Group
		}
	}
	return func(a, b int) timeline.Level {
		low, high := min(a, b), max(a, b)
		if g := member[high]; g != nil && low != high && (g == member[low] || int(g.Members[0]) == low) {
			return timeline.LevelOf(g.Level)
		}
		return distance(a, b)
	}
}

// distances tells the nodes of one leaf switch from the rest only if the job has more than one.
func (v *simulation) distances() func(a, b int) timeline.Level {
	leaf := func(rank int) int { return v.world.Machine().Leaf(v.world.NodeIndex(rank)) }
	several := false
	for rank := range v.Size() {
		several = several || leaf(rank) != leaf(0)
	}
	return func(a, b int) timeline.Level {
		switch d := v.world.Host(a).Distance(b); {
		case a == b:
			return timeline.Local
		case d <= ladder.Node:
			return timeline.LevelOf(d)
		case several && leaf(a) == leaf(b):
			return timeline.Switch
		}
		return timeline.Network
	}
}
