package failures_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

var (
	trials       = flag.Uint64("trials", 200, "how many random scenarios the campaign runs")
	firstSeed    = flag.Uint64("first", 1, "the seed of the campaign's first scenario")
	mostFailures = flag.Int("failures", 1, "how many failures end the campaign")
)

// TestCampaign fails for a run that ends neither verified nor with an error that
// its faults explain. The backend itself fails a run whose credits do not balance.
func TestCampaign(t *testing.T) {
	options := backend.Options{Counters: true, Timeout: time.Minute, Library: &mpi.Library{Programs: map[string]mpi.Program{"ordered": ordered}}}
	endings, failures, began := map[string]int{}, 0, time.Now()
	for seed := *firstSeed; seed < *firstSeed+*trials; seed++ {
		text := generate(seed)
		s, err := scenario.Read(text)
		if err == nil {
			err = launch.Check(s, options)
		}
		if err == nil {
			run := launch.Run(t.Context(), s, options)
			endings[ending(run)]++
			if err = audit(s, run); err != nil {
				err = fmt.Errorf("%w\nerrors: %v", err, run.Errors)
			} else if seed%16 == 0 && launch.Run(t.Context(), s, options).Digest != run.Digest {
				err = errors.New("a second run has another digest")
			}
		}
		if err != nil {
			t.Errorf("trial %d, after %v: %v\n\n%s\nreplay: go test ./scenarios/failures -run Campaign -first %d -trials 1",
				seed-*firstSeed+1, time.Since(began).Round(time.Millisecond), err, text, seed)
			failures++
			if failures == *mostFailures {
				break
			}
		}
	}
	t.Log(endings)
}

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
	c := run.Counters.Totals
	if sent, delivered, dropped := c["verbs.sent_bytes"], c["verbs.delivered_bytes"], c["verbs.dropped_bytes"]; sent != delivered+dropped {
		return fmt.Errorf("of %d bytes sent, %d were delivered and %d dropped", sent, delivered, dropped)
	}
	if sent, received := c["fabric.sent_bytes"], c["fabric.received_bytes"]; received > sent || received < sent && c["fabric.dropped"] == 0 {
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
	gaveUp := strings.Contains(message, "RETRY_EXC_ERR") || strings.Contains(message, "no acknowledgement")
	return slices.ContainsFunc(run.Faults, func(f result.Fault) bool {
		start := sim.Time(f.Start).String()
		switch {
		case !f.Fired:
			return false
		case f.Kind == "kill":
			return strings.Contains(message, f.Target+" was killed at "+start)
		case !gaveUp, losing == 1 && f.End != 0 && f.End-f.Start < patience:
			return false
		case f.Kind == "packet_loss":
			return strings.Contains(message, "of packets since "+start)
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
