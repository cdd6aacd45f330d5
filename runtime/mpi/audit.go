package mpi

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/schedule"
)

// Ranks that disagree on a collective may never meet in it: two that both take
// themselves for the root of a small bcast just send, and return. So each rank keeps a
// history, and the histories are compared when the run is over.

// call is all that the ranks of a collective must agree on.
type call struct {
	Op   schedule.Op
	Root int
	// Bytes is -1 for unequal blocks.
	Bytes             int64
	Reduction, Choice string
}

func newCall(k *collective, choice string) call {
	c := call{Op: k.op, Root: k.root, Bytes: k.bytes, Choice: choice}
	if k.unequal() {
		c.Bytes = -1
	}
	if k.op.Reduces() {
		c.Reduction = k.operator.String() + " on " + k.in.of.String()
	}
	return c
}

func (c call) digest() uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(c.String()))
	return hash.Sum64()
}

func (c call) String() string {
	text := c.Op.String()
	switch {
	case c.Bytes < 0:
		text += "v"
	case c.Op != schedule.Barrier:
		text += fmt.Sprintf(" of %d bytes", c.Bytes)
	}
	if c.Op.Rooted() {
		text += fmt.Sprintf(" with root %d", c.Root)
	}
	if c.Reduction != "" {
		text += ", " + c.Reduction
	}
	if c.Choice != "" {
		text += ", by " + c.Choice
	}
	return text
}

// keptCalls bounds the distinct calls that are remembered of one communicator.
const keptCalls = 256

// history is one rank's calls on one communicator: the first in full, and a digest of the rest.
type history struct {
	Context, Leader int32
	Calls           []call
	// Ends[i] is the number of calls up to the last repeat of Calls[i].
	Ends   []int64
	Count  int64
	Digest uint64

	lastDigest uint64 // of the last of Calls
}

func (h *history) add(p *prepared) {
	h.Count++
	switch last := len(h.Calls) - 1; {
	case last >= 0 && h.lastDigest == p.digest && h.Ends[last] == h.Count-1:
		h.Ends[last]++
	case last+1 < keptCalls:
		h.Calls = append(h.Calls, p.call)
		h.Ends = append(h.Ends, h.Count)
		h.lastDigest = p.digest
	default:
		h.Digest = (h.Digest ^ p.digest) * 0x9e3779b97f4a7c15
		h.Digest ^= h.Digest >> 32
	}
}

// at returns the n-th call, from 1, if it has been kept.
func (h *history) at(n int64) (call, bool) {
	if i, _ := slices.BinarySearch(h.Ends, n); i < len(h.Calls) {
		return h.Calls[i], true
	}
	return call{}, false
}

// Ledger is what one rank has to show in an [Audit]. It may be sent with encoding/gob.
type Ledger struct {
	Histories []*history
	// Begun counts the programs that the rank has begun, and Finished says that the last has returned.
	Begun    int
	Finished bool
	// Unreceived is a message that the rank has been sent and has not received.
	Unreceived *host.Envelope
}

// Ledger returns that of a rank, which is empty unless the rank has run a program here.
func (j *Job) Ledger(rank int) Ledger {
	p := j.processes[rank]
	if p == nil {
		return Ledger{}
	}
	l := Ledger{Histories: p.histories, Begun: p.begun, Finished: p.finished}
	// The lowest bit of a context is set for collectives.
	if message, ok := p.rank.Endpoint().Probe(host.Tag{}, host.Tag{Context: 1}); ok {
		l.Unreceived = &message
	}
	return l
}

// Audit reports the first two ranks that disagree on their collectives or, if all
// have finished, a message that was never received. Ledgers are by world rank.
func Audit(ledgers []Ledger) error {
	longest := map[groupID]witness{}
	var all []witness
	for rank, l := range ledgers {
		for _, h := range l.Histories {
			w := witness{h, rank, l.Begun, l.Finished}
			if id := (groupID{h.Context, h.Leader}); longest[id].history == nil || h.Count > longest[id].Count {
				longest[id] = w
			}
			all = append(all, w)
		}
	}
	for _, w := range all {
		if err := w.compare(longest[groupID{w.Context, w.Leader}]); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(ledgers, func(l Ledger) bool { return !l.Finished }) {
		return nil
	}
	for rank, l := range ledgers {
		if m := l.Unreceived; m != nil {
			return fmt.Errorf("rank %d never received the %d bytes that rank %d sent it with tag %d", rank, m.Size, m.Tag.Source, m.Tag.User)
		}
	}
	return nil
}

// witness is a history and whose it is.
type witness struct {
	*history

	rank, begun int
	finished    bool
}

// compare holds w against the longest history of the same communicator.
func (w witness) compare(longest witness) error {
	where := "the world"
	if w.Context != 0 {
		where = fmt.Sprintf("communicator %d", w.Context)
	}
	ranks := fmt.Sprintf("ranks %d and %d disagree", min(w.rank, longest.rank), max(w.rank, longest.rank))
	for n := int64(1); n <= w.Count; {
		i, _ := slices.BinarySearch(w.Ends, n)
		j, _ := slices.BinarySearch(longest.Ends, n)
		if i == len(w.Calls) || j == len(longest.Calls) {
			break
		}
		if w.Calls[i] != longest.Calls[j] {
			return fmt.Errorf("%s on collective %d of %s: rank %d called %s, and rank %d called %s",
				ranks, n, where, longest.rank, longest.Calls[j], w.rank, w.Calls[i])
		}
		n = min(w.Ends[i], longest.Ends[j]) + 1
	}
	switch {
	case w.Count == longest.Count && w.Digest != longest.Digest:
		return fmt.Errorf("%s on one of the collectives of %s after number %d", ranks, where, w.Ends[len(w.Ends)-1])
	case w.Count == longest.Count || !w.finished || w.begun < longest.begun:
		return nil
	}
	missed := "another"
	if c, ok := longest.at(w.Count + 1); ok {
		missed = c.String()
	}
	return fmt.Errorf("%s on collective %d of %s: rank %d called %s, and rank %d returned without it",
		ranks, w.Count+1, where, longest.rank, missed, w.rank)
}
