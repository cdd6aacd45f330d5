package scenario

import (
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// check finds the mistakes that involve several keys, and fills in the defaults that do.
func (r *reader) check(s *Scenario) {
	if err := s.readHosts(); err != nil {
		r.Add(err)
		return
	}
	if err := s.allocate(); err != nil {
		r.Add(err)
		return
	}
	r.checkNeighbors(s)
	ranks, err := s.Ranks()
	if err != nil {
		r.Add(err)
		ranks = MaxRanks
	}
	r.Add(s.checkContainers(ranks))
	s.chooseBackend()
	s.warnOfCommandKeys()
	r.checkLogGP(s)
	s.warnOfIdleKeys()
	r.checkFaults(s)
	s.warnOfUnreadNames()
	r.checkExpect(s, ranks)
	for i := 0; i < len(s.Workload) && !r.Full(); i++ {
		c := stepCheck{r, s, &s.Workload[i], "workload." + strconv.Itoa(i)}
		c.checkKeys()
		c.checkData()
		c.checkRanks(ranks)
		c.checkCommand(ranks)
	}
	r.checkCommunicators(s)
}

// checkRank refuses a rank, given at key, that a job of so many does not have.
func (s *Scenario) checkRank(key string, rank, ranks int) error {
	if rank >= ranks {
		return s.Errorf(key, "there is no rank %d; the ranks are 0 to %d", rank, ranks-1)
	}
	return nil
}

func (s *Scenario) checkContainers(ranks int) error {
	type owned struct{ first, last, container int }
	var spans []owned
	for i, c := range s.Job.Containers {
		for _, span := range c.Ranks {
			spans = append(spans, owned{span.First, span.Last, i})
		}
	}
	slices.SortStableFunc(spans, func(a, b owned) int { return a.first - b.first })
	furthest := owned{last: -1}
	for _, span := range spans {
		key := "job.containers." + strconv.Itoa(span.container) + ".ranks"
		switch {
		case span.last >= ranks:
			return s.checkRank(key, span.last, ranks)
		case span.first <= furthest.last && span.container != furthest.container:
			return s.Errorf(key, "rank %d is in container %d too; put it in one", span.first, furthest.container)
		case span.last > furthest.last:
			furthest = span
		}
	}
	return nil
}

type stepCheck struct {
	r    *reader
	s    *Scenario
	step *Step
	path string
}

func (c stepCheck) has(key string) bool { return c.s.Has(c.path + "." + key) }

func (c stepCheck) refuse(key, format string, args ...any) {
	c.r.Add(c.s.Errorf(c.path+"."+key, format, args...))
}

// movesData reports whether the op has a size.
func (o Op) movesData() bool {
	op, collective := o.Collective()
	return collective && op != schedule.Barrier || o == Pingpong || o == Bandwidth || o == Program
}

func (c stepCheck) checkKeys() {
	step := c.step
	step.Algorithm = strings.ToLower(strings.TrimSpace(step.Algorithm))
	if step.Algorithm == "" {
		step.Algorithm = Auto
	}
	op, collective := step.Op.Collective()
	paired := step.Op == Pingpong || step.Op == Bandwidth
	for _, key := range []struct {
		name              string
		matters, required bool
		given             bool // with a value other than the default
	}{
		{"time", step.Op == Compute, true, step.Time != 0},
		{"file", step.Op == Goal, true, step.File != ""},
		{"name", step.Op == Program, true, step.Name != ""},
		{"command", step.Op.StartsProcesses(), true, step.Command != nil},
		{"wait_port", step.Op == Exec, false, step.WaitPort != 0},
		{"verbs", step.Op == MPIRun, false, step.Verbs},
		{"bytes", step.Op.movesData(), false, slices.ContainsFunc(step.Bytes, func(n int64) bool { return n > 0 })},
		{"algorithm", collective, false, step.Algorithm != Auto},
		{"radix", collective, false, step.Radix != nil},
		{"segment", collective && op != schedule.Barrier, false, step.Segment != 0},
		{"root", collective && op.Rooted(), false, step.Root != 0},
		{"communicator", collective, false, step.Communicator != nil},
		{"reduce", collective && op.Reduces(), false, step.Reduce != datatype.Sum},
		{"type", step.Op.movesData(), false, step.Type != nil},
		{"data", step.Op != Compute && !step.Op.StartsProcesses(), false, step.Data != ""},
		{"pairs", paired, false, step.Pairs != nil},
		{"window", step.Op == Bandwidth, false, c.has("window")},
		{"bidirectional", step.Op == Bandwidth, false, c.has("bidirectional")},
	} {
		switch {
		case key.matters && key.required && !c.has(key.name):
			c.refuse(key.name, "%s needs the key %q; add it", step.Op, key.name)
		case !key.matters && key.given:
			c.s.warnf(c.path+"."+key.name, "this has no effect on %s; remove it", step.Op)
		}
	}
	if collective && !op.Rooted() {
		step.Root = 0
	}
	switch {
	case step.Radix != nil && len(step.Radix) == 0:
		c.refuse("radix", "the list is empty; give a radix, or remove the key")
	case slices.Contains(step.Radix, 1) && step.Algorithm != "chain":
		c.refuse("radix", "1 is too small; use at least 2 (only the number of chains may be 1)")
	}
}

func (c stepCheck) checkData() {
	step := c.step
	switch {
	case !step.Op.movesData():
		step.Bytes = []int64{0}
	case step.Bytes == nil:
		step.Bytes = []int64{8}
	case len(step.Bytes) == 0:
		c.refuse("bytes", "the list is empty; give a size, or remove the key")
	}
	if step.Type == nil {
		return
	}
	t := *step.Type
	if i := slices.IndexFunc(step.Bytes, func(n int64) bool { return n%t.Size() != 0 }); i >= 0 {
		c.refuse("bytes", "%d bytes hold no whole number of %v; use a multiple of %d, or another type", step.Bytes[i], t, t.Size())
	}
	if (t == datatype.Float32 || t == datatype.Float64) && step.Reduce >= datatype.BitAnd {
		c.refuse("reduce", "%v takes integers, not %v; change the type or the operator", step.Reduce, t)
	}
}

func (c stepCheck) checkRanks(ranks int) {
	step := c.step
	c.r.Add(c.s.checkRank(c.path+".root", step.Root, ranks))
	if step.Op != Pingpong && step.Op != Bandwidth {
		return
	}
	switch {
	case ranks < 2:
		c.refuse("op", "%s needs two ranks, and the job has one; add a node or a rank", step.Op)
		return
	case step.Pairs == nil:
		step.Pairs = [][2]int{{0, 1}}
	case len(step.Pairs) == 0:
		c.refuse("pairs", "the list is empty; give pairs as [[0, 1], [2, 3]], or remove the key")
	}
	for i, pair := range step.Pairs {
		switch last := max(pair[0], pair[1]); {
		case last >= ranks:
			c.r.Add(c.s.checkRank(c.path+".pairs."+strconv.Itoa(i), last, ranks))
		case pair[0] == pair[1]:
			c.refuse("pairs."+strconv.Itoa(i), "rank %d is paired with itself; name two ranks", last)
		}
	}
}
