package failures_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

var (
	trials       = flag.Uint64("trials", 200, "how many random scenarios the campaign runs")
	firstSeed    = flag.Uint64("first", 1, "the seed of the campaign's first scenario")
	variants     = flag.Int("variants", 16, "how many more runs each backend gets where the two end differently")
	mostFailures = flag.Int("failures", 1, "how many failures end the campaign")
)

// TestCampaign fails for a run that ends neither verified nor with an error that its faults
// explain, and where sim and emu disagree. The backend itself fails a run whose credits do not balance.
func TestCampaign(t *testing.T) {
	defaults, err := coll.NewSettings(param.Must(param.New(scenario.Params())))
	if err != nil {
		t.Fatal(err)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // a trial's devices are soon garbage
	c := campaign{ctx: t.Context(), counts: map[string]int{}}
	failures, began := 0, time.Now()
	for seed := *firstSeed; seed < *firstSeed+*trials && failures < *mostFailures; seed++ {
		if err := c.try(generate(seed, defaults)); err != nil {
			t.Errorf("trial %d, after %v: %v\nreplay: go test ./scenarios/failures -run Campaign -first %d -trials 1",
				seed-*firstSeed+1, time.Since(began).Round(time.Millisecond), err, seed)
			failures++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		t.Logf("%7d %s", c.counts[name], name)
	}
}

type campaign struct {
	ctx    context.Context
	counts map[string]int
}

func (c *campaign) try(t *trial) error {
	s, healthy, err := c.run(t.scenario(0), scenario.Sim)
	if err != nil {
		return err
	}
	t.aim(s, healthy[0])
	backends := []scenario.Backend{scenario.Sim, scenario.Emu}
	if t.seed%16 == 0 {
		backends = append(backends, scenario.Emu)
	}
	_, runs, err := c.run(t.scenario(0), backends...)
	if err != nil {
		return err
	}
	onSim, onEmu := runs[0], runs[1]
	if runs[len(runs)-1].Digest != onEmu.Digest {
		return fmt.Errorf("a second run has another digest\n\n%s", t.scenario(0))
	}
	c.counts["on emu: "+ending(onEmu)]++
	if t.nodes > 20 {
		c.counts["had over 20 nodes"]++
	}
	if !failed(onEmu) && strings.Contains(fmt.Sprint(onEmu.Warnings), "a rail failed") {
		c.counts["on emu: went on without a rail"]++
	}
	agreement, err := c.reconcile(t, onSim, onEmu)
	c.counts["sim and emu "+agreement]++
	return err
}

// reconcile says how far two runs of a trial agree. The backends lose different packets, and a fault may fall just
// before a message on one and just after it on the other. That is chance only if one can be brought to end as the other did.
func (c *campaign) reconcile(t *trial, onSim, onEmu *result.Run) (string, error) {
	if failed(onSim) == failed(onEmu) {
		return "ended alike", nil
	}
	for variant := 1; variant <= *variants; variant++ {
		_, runs, err := c.run(t.scenario(variant), scenario.Sim, scenario.Emu)
		switch {
		case err != nil:
			return "disagreed", err
		case variant == 1 && failed(runs[0]) == failed(runs[1]):
			return "ended alike with default queues and handshakes", nil
		case failed(runs[0]) == failed(onEmu) || failed(runs[1]) == failed(onSim):
			return "differed by chance", nil
		}
	}
	return "disagreed", fmt.Errorf("sim and emu disagree\nsim: %v\nemu: %v\n\n%s", causes(onSim), causes(onEmu), t.scenario(0))
}

// run runs a scenario on each backend, and audits the results.
func (c *campaign) run(text string, backends ...scenario.Backend) (s *scenario.Scenario, runs []*result.Run, err error) {
	options := backend.Options{Counters: true, Timeout: time.Minute, Library: &mpi.Library{Programs: map[string]mpi.Program{"ordered": ordered}}}
	if s, err = scenario.Read(text); err != nil {
		return nil, nil, fmt.Errorf("%w\n\n%s", err, text)
	}
	for _, s.Backend = range backends {
		run := launch.Run(c.ctx, s, options)
		if err := audit(s, run); err != nil {
			return nil, nil, fmt.Errorf("on %s: %w\nerrors: %v\n\n%s", s.Backend, err, run.Errors, text)
		}
		runs = append(runs, run)
	}
	return s, runs, nil
}

func failed(run *result.Run) bool { return len(causes(run)) > 0 }

func ending(run *result.Run) string {
	switch {
	case len(causes(run)) > 0:
		return "explained error"
	case slices.ContainsFunc(run.Faults, func(f result.Fault) bool { return f.Hits > 0 }):
		return "verified in spite of faults"
	}
	return "verified with no fault felt"
}

// causes returns a run's errors, but for that of a random fault that came too late.
func causes(run *result.Run) []result.Error {
	return slices.DeleteFunc(slices.Clone(run.Errors), func(e result.Error) bool { return strings.Contains(e.Message, "never fired") })
}

func audit(s *scenario.Scenario, run *result.Run) error {
	if run.Counters == nil {
		return errors.New("it did not start")
	}
	c := run.Counters.Totals
	sent := c["verbs.sent_bytes"]
	delivered := c["verbs.delivered_bytes"]
	dropped := c["verbs.dropped_bytes"]
	if sent != delivered+dropped {
		return fmt.Errorf("of %d bytes sent, %d were delivered and %d dropped", sent, delivered, dropped)
	}
	sent = c["fabric.sent_bytes"]
	received := c["fabric.received_bytes"]
	stillFlying := len(s.Neighbors) > 0
	if received > sent || received < sent && c["fabric.dropped"] == 0 && !stillFlying {
		return fmt.Errorf("the ports sent %d bytes and received %d, with %d messages dropped", sent, received, c["fabric.dropped"])
	}
	for _, row := range run.Rows {
		if !row.Verified && row.Op != "program" && row.Op != "barrier" && row.Bytes > 0 {
			return fmt.Errorf("%s is not verified", row.Op)
		}
	}
	errs := causes(run)
	if len(errs) == 0 && len(run.Rows) != len(s.Workload) {
		return fmt.Errorf("%d rows of %d", len(run.Rows), len(s.Workload))
	}
	for i, e := range errs {
		if followsOn := i > 0 && strings.HasSuffix(e.Message, "; the peer had already failed"); !followsOn && !explained(s, run, e.Message) {
			return fmt.Errorf("no fault explains this: %w", e)
		}
	}
	return nil
}

// explained reports whether an error names a fault that fired, and that could not be survived.
func explained(s *scenario.Scenario, run *result.Run, message string) bool {
	settings := transport.ReadSettings(s.Params).Verbs
	// A lone outage is survived if it ends before the last retry.
	patience := result.Time(settings.RetryCount) * result.Time(4096*sim.Nanosecond) << settings.Timeout
	if s.Cluster.Preset == "opa-100" {
		patience = result.Time(9 * sim.Second)
	}
	losing := 0
	for i, f := range run.Faults {
		if f.Fired && s.Faults[i].Kind.Loses() {
			losing++
		}
	}
	// So is the loss of one rail of several.
	oneRail := slices.IndexFunc(s.Faults, func(f scenario.Fault) bool { return f.Adapter != "" && f.Kind.Loses() })
	killed := slices.ContainsFunc(run.Faults, func(f result.Fault) bool { return f.Fired && f.Kind == "kill" })
	if oneRail >= 0 && run.Faults[oneRail].Fired && losing == 1 && !killed {
		return false
	}
	gaveUp := strings.Contains(message, "RETRY_EXC_ERR") || strings.Contains(message, "no acknowledgement")
	return slices.ContainsFunc(run.Faults, func(f result.Fault) bool {
		start := sim.Time(f.Start).String()
		switch {
		case !f.Fired:
			return false
		case f.Kind == "kill":
			return strings.Contains(message, f.Target+" was killed at "+start)
		case f.Kind == "adapter_removed":
			return strings.Contains(message, "removed at "+start)
		case !gaveUp:
			return false
		case f.Kind == "packet_loss": // however briefly, as a NAK spends a retry at once
			return strings.Contains(message, "of packets since "+start)
		case losing == 1 && f.End != 0 && f.End-f.Start < patience:
			return false
		}
		return strings.HasSuffix(f.Kind, "_down") && strings.Contains(message, "down since "+start)
	})
}

// ordered sends numbered messages of mixed sizes and one tag round a ring. Half find their
// receives posted and half must wait for them, and all must be matched in order.
func ordered(c *mpi.Comm) error {
	const count = 6
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	length := func(i int) int { return 1 + i%2*int(c.StepBytes())/4 }
	var requests []*mpi.Request
	var in [count][]int32
	receive := func(i int) {
		in[i] = make([]int32, length(1))
		requests = append(requests, mpi.Irecv(c, in[i], []int{previous, mpi.AnySource}[i%3/2], 0))
	}
	for i := range count / 2 {
		receive(i)
	}
	for i := range count {
		requests = append(requests, mpi.Isend(c, slices.Repeat([]int32{int32(i + 1)}, length(i)), next, 0))
	}
	if err := mpi.Barrier(c); err != nil {
		return err
	}
	for i := count / 2; i < count; i++ {
		receive(i)
	}
	if err := mpi.WaitAll(requests...); err != nil {
		return err
	}
	for i, got := range in {
		if j := slices.IndexFunc(got[:length(i)], func(n int32) bool { return n != int32(i+1) }); j >= 0 {
			return fmt.Errorf("receive %d holds message %d at element %d", i+1, got[j], j)
		}
	}
	return nil
}
