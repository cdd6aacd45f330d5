package schedule

// Space is one of the three buffers of a call.
type Space uint8

// The buffers. In is never written.
const (
	In Space = iota
	Out
	Scratch
)

// Region is a stretch of one of a call's buffers. The zero Region is empty.
type Region struct {
	Space    Space
	Off, Len int64
}

// Slice returns the n bytes from offset off of r.
func (r Region) Slice(off, n int64) Region { return Region{Space: r.Space, Off: r.Off + off, Len: n} }

// Kind is what a step does.
type Kind uint8

// The kinds of step.
const (
	SendStep Kind = iota
	SyncSendStep
	RecvStep
	CopyStep
	ReduceStep
)

// Step is one action of a round.
type Step struct {
	Kind Kind
	Peer int
	// Data is what is sent, or what is written.
	Data Region
	// Left is the source of a copy. Left and Right are the operands of a reduction.
	Left, Right Region
	// At is the place of a slice in the call's [Algorithm.Vector].
	At int64
}

// Round collects the steps of one round. They start in order; copies and
// reductions are finished before the next step starts, while sends and receives
// only have to finish before the next round. So no step may touch memory that an
// earlier receive of its round fills, or write what an earlier send reads.
//
// Messages between two ranks match in order, and both give the same length. A
// send may wait for its receive. No rank sends to itself.
type Round struct {
	Steps []Step
	// Phase matters to algorithms that have [Algorithm.Phases]. It starts at 0.
	Phase int
}

// Reset empties r for the next round.
func (r *Round) Reset() { r.Steps, r.Phase = r.Steps[:0], 0 }

// add fills a step in place, as building one and copying it shows in every profile.
func (r *Round) add(kind Kind, peer int, data Region) *Step {
	n := len(r.Steps)
	r.Steps = append(r.Steps, Step{})
	s := &r.Steps[n]
	s.Kind, s.Peer, s.Data = kind, peer, data
	return s
}

// Send sends data to a rank.
func (r *Round) Send(to int, data Region) { r.add(SendStep, to, data) }

// SyncSend is a Send that finishes only once it has been matched.
func (r *Round) SyncSend(to int, data Region) { r.add(SyncSendStep, to, data) }

// Recv receives from a rank.
func (r *Round) Recv(from int, into Region) { r.add(RecvStep, from, into) }

// SendSlice is Send for an algorithm with [Algorithm.Slices]: data holds the vector from offset at on.
func (r *Round) SendSlice(to int, data Region, at int64) { r.add(SendStep, to, data).At = at }

// RecvSlice receives it, and names the same offset.
func (r *Round) RecvSlice(from int, into Region, at int64) { r.add(RecvStep, from, into).At = at }

// Copy copies src to dst, which has its length and does not overlap it.
func (r *Round) Copy(dst, src Region) { r.add(CopyStep, 0, dst).Left = src }

// Reduce sets dst to left combined with right, in that order. Dst may be either
// operand, or overlap neither.
func (r *Round) Reduce(dst, left, right Region) {
	s := r.add(ReduceStep, 0, dst)
	s.Left, s.Right = left, right
}
