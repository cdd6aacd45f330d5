package estimate

import (
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
)

// stage is an outline in one group.
type stage struct {
	*outline

	members []int32 // their ranks
	op      schedule.Op
	shared  bool
	// fragments is how often the outline runs in shared memory, and tickets how many buffers each time takes.
	fragments, tickets float64
	// left is when each member was through with the last segment, in shared memory.
	left []float64
}

// progress is how far a member has come in a stage.
type progress struct {
	round int32
	// posted says that the round's steps have started, and taken that its receives have ended.
	posted, taken bool
	// lent counts the round's rendezvous, and unanswered those that have not ended.
	lent, unanswered int32
	// readers counts those of them within the node.
	readers int32
}

// walk takes a stage's members through their rounds in waves: all that can start a round
// do, and then all whose messages have been sent take them in. There is no queue of
// events, so only the messages of one wave can get in each other's way.
type walk struct {
	*Estimator
	*stage

	cores    []core     // by rank
	progress []progress // by member
	missing  []int32    // by round: messages not yet sent
	// By a send's step: when it arrives, and when its sender may go on.
	arrival, answer []float64

	starting, taking, ending []int32 // members
	transfers                []transfer
	inbox                    []*step
	paces                    []pace  // by member
	answers                  []int32 // steps
}

func resized[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (w *walk) through(s *stage) {
	for w.begin(s); w.underWay(); {
		w.advance()
	}
}

func (w *walk) underWay() bool { return len(w.taking) > 0 }

func (w *walk) begin(s *stage) {
	if s.rough > 0 {
		w.roughly(s)
		return
	}
	w.stage, w.walked = s, w.walked+len(s.steps)
	w.progress, w.missing = resized(w.progress, len(s.members)), resized(w.missing, len(s.rounds))
	w.arrival, w.answer = resized(w.arrival, len(s.steps)), resized(w.answer, len(s.steps))
	for i := range s.rounds {
		w.missing[i] = s.rounds[i].receives
	}
	for member := range s.members {
		w.progress[member].round, w.starting = s.first[member], append(w.starting, int32(member))
	}
	w.startRounds()
}

func (w *walk) startRounds() {
	w.wave++
	for _, member := range w.starting {
		w.start(member)
	}
	w.starting = w.starting[:0]
	w.deliver()
}

// advance walks one wave.
func (w *walk) advance() {
	w.wave++
	slices.Sort(w.taking)
	for _, member := range w.taking {
		w.take(member)
	}
	w.taking = w.taking[:0]
	w.finishReads()
	for _, member := range w.ending {
		w.end(member)
	}
	w.ending = w.ending[:0]
	w.startRounds()
}

func (w *walk) coreOf(member int32) *core { return &w.cores[w.members[member]] }

// start runs a member's rounds until one has to be waited for.
func (w *walk) start(member int32) {
	p, c := &w.progress[member], w.coreOf(member)
	for ; p.round < w.first[member+1]; p.round++ {
		r, published := &w.rounds[p.round], false
		for i := r.from; i < r.to; i++ {
			switch s := &w.steps[i]; {
			case s.kind == schedule.ReduceStep:
				w.process(c, w.costs.Reduce, s.bytes)
			case s.kind == schedule.CopyStep:
				w.process(c, w.costs.Copy, s.bytes)
			case s.sends() && s.other >= 0:
				if !w.shared {
					w.send(member, i)
				} else if !published {
					published = true
					w.publish(member, i)
				}
				w.sent(s)
			}
		}
		if p.unanswered = p.lent; r.receives > 0 || p.lent > 0 {
			if p.posted = true; w.missing[p.round] == 0 {
				w.taking = append(w.taking, member)
			}
			return
		}
	}
}

func (w *walk) sent(s *step) {
	w.missing[s.other]--
	if p := &w.progress[s.peer]; w.missing[s.other] == 0 && p.posted && p.round == s.other {
		w.taking = append(w.taking, s.peer)
	}
}

// take has a member take in all the messages of its round.
func (w *walk) take(member int32) {
	r := &w.rounds[w.progress[member].round]
	w.inbox = w.inbox[:0]
	for i := r.from; i < r.to; i++ {
		if s := &w.steps[i]; s.kind == schedule.RecvStep && s.other >= 0 {
			w.inbox = append(w.inbox, s)
		}
	}
	if w.shared {
		w.collect(member)
	} else {
		w.receive(member)
	}
	w.progress[member].taken, w.ending = true, append(w.ending, member)
}

// answered ends a rendezvous for its sender, at a time.
func (w *walk) answered(receive *step, at float64) {
	p := &w.progress[receive.peer]
	if w.answer[receive.other], p.unanswered = at, p.unanswered-1; p.unanswered == 0 {
		w.ending = append(w.ending, receive.peer)
	}
}

// end lets a member go on to its next round, if nothing of this one is left.
func (w *walk) end(member int32) {
	p := &w.progress[member]
	if !p.taken || p.unanswered > 0 {
		return
	}
	if p.lent > 0 {
		w.reclaim(member)
	}
	*p, w.starting = progress{round: p.round + 1}, append(w.starting, member)
}
