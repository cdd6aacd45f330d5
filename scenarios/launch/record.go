package launch

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
	"github.com/simrun/simrun/sim"
)

// Recorder keeps the timeline of one run, which then uses one thread. See [CheckRecording].
type Recorder struct {
	// Limit is the most records that the timeline keeps.
	Limit int
	// OnRow, if set, is given each row that has finished.
	OnRow func(*RecordedRow)
	// Forget empties the timeline after each row, so that Limit holds for each.
	Forget bool
	// Timeline is set by the run, unless it cannot build its machine.
	Timeline *timeline.Timeline
}

// RecordedRow is a row that has just finished. It is valid until the run goes on.
type RecordedRow struct {
	result.Row

	// Timeline holds the row as its latest.
	Timeline *timeline.Timeline
	Work     *workload.Row
	// Pairs lists who sent a counted message to whom, with repeats.
	Pairs [][2]int32
	// Links are those that carried anything in Elapsed, the time of all the row's iterations.
	Links   []result.Link
	Elapsed result.Time
}

// CheckRecording refuses a scenario whose runs leave no timeline, for the sake of what is named.
func CheckRecording(s *scenarios.Scenario, what string) error {
	switch {
	case s.Backend == scenarios.Real:
		return s.Errorf("backend", "%s needs the simulator's record of each core and link, which real hardware does not keep; use --backend sim or emu", what)
	case s.Cluster.LogGP != nil:
		return s.Errorf("cluster.loggp", "%s needs the fabric model's cores and links, which LogGP has not; remove the key", what)
	}
	return nil
}

func (j *job) records() bool { return j.options.Recorder != nil && j.Cluster.LogGP == nil }

// startRecording must follow build.
func (v *virtual) startRecording() {
	if v.records() {
		r := v.options.Recorder
		r.Timeline = timeline.New(v.size(), r.Limit)
		v.world.Record(r.Timeline, v.fellow)
	}
}

func (v *virtual) fellow(rank int) int {
	if len(v.desks) > 0 {
		if peer, ok := v.desks[0].Fellow(rank); ok {
			return peer
		}
	}
	return host.NoPeer
}

// recordRow has a row's calls recorded, and returns what to call when it has ended, however it did.
func (v *virtual) recordRow(t task, row *workload.Row) (end func()) {
	if !v.records() {
		return func() {}
	}
	r := v.options.Recorder
	recorded := &RecordedRow{Timeline: r.Timeline, Work: row}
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
	v.desks[0].Listen(func(from, to int, bytes int64, published bool) {
		if v.flows != nil {
			v.flows[0].add(from, to, bytes, published)
		}
		if r.OnRow != nil && !r.Timeline.Full {
			recorded.Pairs = append(recorded.Pairs, [2]int32{int32(from), int32(to)})
		}
	})
	rows, began, before := len(v.run.Rows), v.world.Now(), v.world.Machine().Loads()
	return func() {
		r.Timeline.Label(v.levels(row.Plan()))
		if len(v.run.Rows) == rows {
			return
		}
		if r.OnRow != nil {
			recorded.Row, recorded.Links = v.run.Rows[rows], v.linksSince(before)
			recorded.Elapsed = result.Time(v.lastClock() - began)
			r.OnRow(recorded)
		}
		if r.Forget {
			r.Timeline.Forget()
		}
	}
}

func (v *virtual) lastClock() (last sim.Time) {
	for rank := range v.size() {
		last = max(last, v.world.Host(rank).Core.Now)
	}
	return last
}

func rowName(t task, row *workload.Row) string {
	name := string(t.Op)
	if t.Op == scenarios.Program {
		name = t.Name
	}
	if row.Spec().HasPayload() {
		name += " " + result.Size(t.bytes)
	}
	return name
}

func (v *virtual) linksSince(before []model.LinkLoad) (links []result.Link) {
	m := v.world.Machine()
	for id, now := range m.Loads() {
		if was := before[id]; now.Messages > was.Messages {
			l := m.LinkLoad(model.LinkID(id))
			links = append(links, result.Link{
				From: l.From, To: l.To, Messages: l.Messages - was.Messages, Bytes: l.Bytes - was.Bytes, Dropped: l.Dropped - was.Dropped,
				Busy: result.Time(l.Busy - was.Busy), Delay: result.Time(l.Delay - was.Delay),
			})
		}
	}
	return links
}

// levels gives two ranks the level of the group that they share in a plan, or else their distance.
func (v *virtual) levels(plan *coll.Plan) func(a, b int) timeline.Level {
	if plan == nil || plan.Algorithm() != coll.Hierarchical {
		return v.distances()
	}
	// A rank is a mere member of one group, and leads any others that it is in.
	member, distance := make([]*subgroup.Group, v.size()), v.distances()
	for part := range plan.Parts {
		for _, rank := range part.Group.Members[1:] {
			member[rank] = part.Group
		}
	}
	return func(a, b int) timeline.Level {
		low, high := min(a, b), max(a, b)
		if g := member[high]; g != nil && low != high && (g == member[low] || int(g.Members[0]) == low) {
			return timeline.Socket + timeline.Level(g.Level)
		}
		return distance(a, b)
	}
}

// distances tells the nodes of one leaf switch from the rest only if the job has more than one.
func (v *virtual) distances() func(a, b int) timeline.Level {
	leaf := func(rank int) int { return v.world.Machine().Leaf(v.world.NodeIndex(rank)) }
	several := false
	for rank := range v.size() {
		several = several || leaf(rank) != leaf(0)
	}
	return func(a, b int) timeline.Level {
		switch d := v.world.Host(a).Distance(b); {
		case a == b:
			return timeline.Local
		case d == model.SameSocket:
			return timeline.Socket
		case d == model.CrossSocket:
			return timeline.Node
		case several && leaf(a) == leaf(b):
			return timeline.Switch
		}
		return timeline.Network
	}
}
