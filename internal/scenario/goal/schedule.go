// Package goal reads schedules in GOAL, the Group Operation Assembly Language of
// LogGOPSim, and replays them: as a program over any endpoint, or on LogGP's rule.
package goal

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario/tree"
)

// Schedule is what every rank does. It never changes once read.
type Schedule struct {
	// File is the name that errors give.
	File string
	// CPUs and NICs are how many of each the operations name.
	CPUs, NICs int

	sends int64
	ranks []rank
	ops   []op   // rank by rank, in the file's order, and one more to end the last one's edges
	edges []edge // by the operation that they leave, in the file's order
	// untagged is the line of a send with the tag -1, or 0.
	untagged int
	// longTags are the file's tags from firstLongTag on, for which its operations have firstLongTag plus an index.
	longTags []int64
}

type rank struct {
	first, end int32 // its operations
	line       int32 // where its block starts; 0 if it has none yet
	surplus    int32 // messages sent to it, less its receives
	largest    int64 // of the messages to or from it
}

// kind is what an operation does. Of those that become ready together, LogGOPSim takes them in this order.
type kind uint8

const (
	send kind = iota
	recv
	calc
)

// wildcard is a receive's source or tag when any will do.
const wildcard = ^uint32(0)

// firstLongTag leaves room for a tag of its own for each operation.
const firstLongTag = 1 << 31

type op struct {
	size      int64 // bytes, or a calc's nanoseconds
	peer, tag uint32
	line      int32
	needs     int32 // edges that lead here
	firstEdge int32
	kind      kind
	nic       uint8
	cpu       uint16
}

// edge is the operation that waits, doubled, plus the moment that it waits for.
type edge int32

// moment is a point in an operation's life.
type moment int32

const (
	started moment = iota // irequires
	done                  // requires
)

// Ranks returns the number of ranks.
func (s *Schedule) Ranks() int { return len(s.ranks) }

// Messages returns the number of sends.
func (s *Schedule) Messages() int64 { return s.sends }

// Payload returns the bytes in the buffers of all ranks, where real bytes move.
func (s *Schedule) Payload() (bytes float64) {
	for _, r := range s.ranks {
		bytes += 2 * float64(r.largest)
	}
	return bytes
}

// EachMessage tells f of every send.
func (s *Schedule) EachMessage(f func(from, to int, bytes int64)) {
	for from, r := range s.ranks {
		for _, o := range s.ops[r.first:r.end] {
			if o.kind == send {
				f(from, int(o.peer), o.size)
			}
		}
	}
}

func (s *Schedule) edgesFrom(id int32) []edge {
	return s.edges[s.ops[id].firstEdge:s.ops[id+1].firstEdge]
}

// envelope returns the tag and mask that an operation of a rank is matched by.
func (o *op) envelope(rank int32) (tag, mask host.Tag) {
	tag = host.Tag{User: o.tag, Source: o.peer}
	mask = host.Exact()
	if o.kind == send {
		tag.Source = uint32(rank)
	}
	if tag.Source == wildcard {
		mask.Source = 0
	}
	if tag.User == wildcard {
		mask.User = 0
	}
	return tag, mask
}

// wait says what an operation that has started but not finished is waiting for.
func (s *Schedule) wait(o *op) host.Wait {
	what := "a message"
	if o.kind == send {
		what = "a matching receive"
	}
	w := host.Wait{Peer: int(o.peer), What: fmt.Sprintf("%s (%s:%d)", what, s.File, o.line)}
	if o.peer == wildcard {
		w.Peer = host.NoPeer
	}
	return w
}

// unreceived is the wait of a rank that holds a message for which it has no receive.
func (s *Schedule) unreceived(tag host.Tag) host.Wait {
	written := int64(int32(tag.User))
	if tag.User >= firstLongTag && tag.User != wildcard {
		written = s.longTags[tag.User-firstLongTag]
	}
	return host.Wait{Peer: int(tag.Source), What: fmt.Sprintf("a receive of its own for the message with tag %d", written)}
}

func errorAt(file string, line int, format string, args ...any) error {
	return tree.Pos{File: file, Line: line}.Errorf("", format, args...)
}
