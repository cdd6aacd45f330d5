package backend

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/runtime/workload"
)

const (
	gibibyte = 1 << 30
	// Beyond maxMemory, or the machine's, a simulation is refused unless it is forced.
	maxMemory = 16 * gibibyte
	// A message cut into more than manyPieces is a mistake in its segment size, and gets less room.
	manyPieces      = 1 << 10
	maxPiecesMemory = gibibyte / 2
)

// What a simulation holds, roughly.
const (
	bytesPerMessage      = 320
	bytesPerEmulatedRank = 40 << 10
	bytesPerQueuePair    = 1280
)

// tooMuch says which limit so many bytes exceed, or returns "".
func tooMuch(bytes, limit float64) string {
	switch machine := MachineMemory(); {
	case bytes > limit:
		return fmt.Sprintf("about %.3g GiB, and the limit is %g GiB", bytes/gibibyte, limit/gibibyte)
	case bytes > machine:
		return fmt.Sprintf("about %.3g GiB, and this machine has %.3g GiB", bytes/gibibyte, machine/gibibyte)
	}
	return ""
}

// checkEmulatedRanks refuses more ranks than there is memory to emulate devices for.
func (j *Job) checkEmulatedRanks() error {
	excess := tooMuch(float64(j.Size())*bytesPerEmulatedRank, maxMemory)
	if j.Backend == scenario.Emu && excess != "" {
		return j.Errorf("backend", "emulating the devices of %d ranks takes %s; use sim or fewer ranks, %s", j.Size(), excess, override)
	}
	return nil
}

func (j *Job) checkPayload(t Task, row *workload.Row) error {
	excess := tooMuch(row.Spec().Payload(j.Size()), maxMemory)
	if row.Verifies() && excess != "" {
		return j.Errorf(t.Key("bytes"), "carrying this payload takes %s; use data: none on sim, %s", excess, override)
	}
	return nil
}

// checkMemory refuses a row whose messages, temporary buffers or queue pairs do not fit.
func (j *Job) checkMemory(t Task, row *workload.Row, s sample) error {
	eager := !messaging.Rendezvous(s.longest, j.eagerLimit(), host.Standard)
	messages, each := s.widest*j.backlog(row, eager), float64(bytesPerMessage)
	if eager && row.Verifies() {
		each += float64(s.longest)
	}
	limit := float64(maxMemory)
	if s.finest > manyPieces {
		limit = maxPiecesMemory
	}
	if excess := tooMuch(messages*each, limit); excess != "" {
		return j.Errorf(t.Key("op"), "about %.2g messages would be under way at once, taking %s; "+
			"choose another algorithm, larger segments or sync: aligned, %s", messages, excess, override)
	}
	if excess := tooMuch(j.buffers(row, s), maxMemory); excess != "" {
		return j.Errorf(t.Key("op"), "the payload and its temporary buffers take %s; choose another algorithm or a lower radix, use data: none on sim, %s", excess, override)
	}
	excess := tooMuch(s.connections*bytesPerQueuePair, maxMemory)
	if j.Backend == scenario.Emu && excess != "" && j.hasVerbsOnly() {
		return j.Errorf(t.Key("op"), "emulating about %.2g queue pairs takes %s; use sim or another algorithm, %s", s.connections, excess, override)
	}
	return nil
}

// buffers returns the bytes of a collective's payload, scratch space and touched shared memory.
func (j *Job) buffers(row *workload.Row, s sample) float64 {
	spec, plan := row.Spec(), row.Plan()
	if plan == nil || !row.Verifies() {
		return 0
	}
	_, depth := plan.Segments()
	passing := float64(spec.Request.Bytes) * float64(spec.Warmup+spec.Iterations)
	return spec.Payload(j.Size()) + s.scratch*float64(depth) + s.sharers*min(passing, float64(j.Settings.RingBytes()))
}

func (j *Job) hasVerbsOnly() bool {
	return !slices.ContainsFunc(j.Cluster.Spec(0).Adapters, func(a model.AdapterSpec) bool { return a.OmniPath() })
}

func (j *Job) eagerLimit() int64 {
	if logGP := j.Cluster.LogGP; logGP != nil {
		return int64(logGP.EagerLimit)
	}
	return transport.ReadSettings(j.Params).Verbs.EagerLimit
}

// backlog estimates how many rounds' messages are under way at once.
func (j *Job) backlog(row *workload.Row, eager bool) float64 {
	spec, plan := row.Spec(), row.Plan()
	if plan == nil {
		return 1
	}
	segments, depth := plan.Segments()
	if !eager || !spec.Request.Op.OneWay() {
		return float64(depth)
	}
	// A rank that only sends runs ahead, through segments and through iterations that nothing parts.
	lead := float64(segments)
	if spec.Sync == workload.BackToBack {
		lead *= float64(spec.Warmup + spec.Iterations)
	}
	if j.Cluster.LogGP != nil { // which holds nobody back
		return lead
	}
	if plan.Piece() > 0 {
		return min(lead, max(messaging.MaxLead*float64(plan.Piece())/float64(spec.Request.Bytes), 1))
	}
	return min(lead, messaging.MaxLead)
}
