// Package timeline is the record of a simulated run: what each rank's core did, and
// which messages passed between the ranks. Keeping one changes no simulated time.
package timeline

import (
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// Timeline is what happened on one machine, which runs on one thread.
type Timeline struct {
	// Ranks has a track for each world rank.
	Ranks []Track
	// Messages is indexed by [MessageID].
	Messages []Message
	// Rows names the rows that have begun.
	Rows []string
	// Full says that the limit was reached, at FullAt. Nothing has been recorded since.
	Full   bool
	FullAt sim.Time

	limit, records int
	// labelled is how many of the messages have their level.
	labelled int
}

// New returns an empty timeline that keeps at most so many spells, messages and calls.
func New(ranks, limit int) *Timeline { return &Timeline{Ranks: make([]Track, ranks), limit: limit} }

// Limit returns the most records that the timeline keeps.
func (t *Timeline) Limit() int { return t.limit }

// Track is one rank's part of a timeline.
type Track struct {
	// Node and Host are the number and the name of the rank's node.
	Node int
	Host string
	// Spells are in order and do not overlap. Between them the core is idle.
	Spells []Spell
	Calls  []Call
	// Regions are the MPI calls of an unmodified program, within its one Call.
	Regions []Region
	// Arrivals are the messages that reached the rank, in no order.
	Arrivals []MessageID

	labelled int // spells
	steady   []sim.Time
}

// NoRank stands where no rank is involved, or none is known.
const NoRank = -1

// Spell is one piece of a core's work.
type Spell struct {
	From, Until sim.Time
	// Moving is the part that went by the byte, and Paused the part that interrupts took.
	Moving, Paused sim.Time
	Bytes          int64
	// Peer is the other rank. For work within a rank it is a member of the group that it was done for.
	Peer     int32
	Activity Activity
	Level    Level
}

// Call is one iteration of a row on one rank. Iterations of the warm-up count up to -1.
type Call struct {
	// Out is [Unfinished] if the rank never left.
	In, Out        sim.Time
	Row, Iteration int32
}

// Region is a named stretch of a rank's time. Out is [Unfinished] if the rank never left.
type Region struct {
	Name    string
	In, Out sim.Time
}

// Unfinished is the end of what had not ended when recording did.
const Unfinished sim.Time = -1

// MessageID numbers the messages of a timeline.
type MessageID int32

// NoMessage is no message.
const NoMessage MessageID = -1

// Message is something that a rank may wait for.
type Message struct {
	// Posted is when its sender was done with it, Launched when it set out, and Arrived
	// when it could be seen or was lost.
	Posted, Launched, Arrived sim.Time
	// Ideal is the time from Launched to Arrived on an idle, healthy fabric.
	// For an [Extrapolation] it is the length of the lap before Posted that it repeats.
	Ideal sim.Time
	// Bytes includes a protocol's header, but not the packets'.
	Bytes    int64
	From, To int32
	// After is the message on whose arrival or loss an adapter sent this one.
	After  MessageID
	Origin Origin
	Medium Medium
	Level  Level
	Lost   bool
}

// Origin is what sent a message.
type Origin uint8

// The origins.
const (
	ByRank Origin = iota
	// ByAdapter answers or repeats [Message.After].
	ByAdapter
	// ByTimer follows a timeout.
	ByTimer
)

// Medium is how a message travels.
type Medium uint8

// The media.
const (
	Fabric Medium = iota
	Queue         // in shared memory
	Flag          // in shared memory
	// Extrapolation is the rest of a long message that has only a size: a rank's note
	// to itself that the fragments would by now have passed.
	Extrapolation
)

func (m Medium) String() string {
	return [...]string{"message", "local message", "flag", "extrapolated"}[m]
}

// Activity is what a core does in a spell.
type Activity uint8

// The activities. Those from Sending on have a peer.
const (
	Calling Activity = iota
	Arriving
	Computing
	Copying
	Reducing
	Allocating
	Polling
	Sending
	Ringing
	Receiving
	Matching
	Fetching
	Publishing
	Collecting
	QueueingForLine
)

func (a Activity) String() string {
	return [...]string{
		"call", "late arrival", "compute", "copy", "reduce", "allocate", "poll", "send", "doorbell",
		"receive", "rendezvous", "fetch", "publish", "collect", "queue for cache line",
	}[a]
}

// HasPeer reports whether the work is done with another rank.
func (a Activity) HasPeer() bool { return a >= Sending }

// Level is the level of a hierarchy, or a distance.
type Level uint8

// The levels. Local is for what involves no other rank.
const (
	Local Level = iota
	Group
	Cache
	NUMA
	Socket
	Node
	Switch
	Network
	Levels
)

// LevelOf returns a level of the ladder as one of these.
func LevelOf(l ladder.Level) Level { return Group + Level(l) }

func (l Level) String() string {
	if l == Local {
		return "local"
	}
	return ladder.Level(l - Group).String()
}

// MarshalText returns the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }
