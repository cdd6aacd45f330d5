package wire

import "sync/atomic"

// The calls of a rank under mpirun. They go by its [Mailbox], in batches that end with a
// Yield. The answer to a batch is the replies of its calls in a row, with no errno.
var (
	Start   = define[None, Setup]("start")
	Mark    = define[Boundary, None]("mark")
	Charge  = define[Work, None]("charge")
	Send    = define[Outgoing, None]("send")
	Receive = define[Incoming, None]("receive")
	Cancel  = define[Request, Cancelled]("cancel")
	Publish = define[Entry, None]("publish")
	Lookup  = define[Key, Value]("lookup")
	Warn    = define[Remark, None]("warn")
	Abort   = define[Remark, None]("abort")
	Yield   = define[Pause, None]("yield")
)

// InlineLimit is the largest payload that travels in the mailbox. simrun fetches and stores larger ones itself.
const InlineLimit = 8 << 10

// Mailbox is the page of a rank under mpirun. The process fills Data, sets Full and rings
// Bell; simrun puts [News] after its replies, and clears Full.
type Mailbox struct {
	Full, Bell atomic.Uint32
	// Listening says that simrun sleeps on Bell, and Waiting that the process sleeps on Full.
	Listening, Waiting atomic.Uint32
	Length             atomic.Uint32
	Data               [PacketSize]byte
}

// WorkKind is what a rank spends time on.
type WorkKind int

// The kinds of work. The first two are in picoseconds, and the last two in bytes.
const (
	Computing WorkKind = iota
	Sleeping
	Calling
	Arriving // at a collective, which the cluster's skew delays
	Reducing
	Copying
)

// Until says when a rank that yields goes on.
type Until int

// The ends of a pause.
const (
	// Charged is as soon as the batch has taken effect.
	Charged Until = iota
	// Looked is once it has taken in what has arrived by its clock.
	Looked
	// Completed is once a request has, or the probe has found a message.
	Completed
	// Fenced is once all ranks have come to a fence.
	Fenced
	// Never is for a process that is about to end.
	Never
)

// AnyRank is the source of a receive from anyone.
const AnyRank = -1

// The messages of those calls.
type (
	Setup struct {
		Rank, Size int
		// EagerLimit is the largest send that the process may take for complete at once.
		EagerLimit int
		// PollLimit is how many fruitless tests in a row cost no more than the first.
		PollLimit int64
		// Traced asks for a Mark at both ends of each MPI call.
		Traced bool
	}
	// Boundary is the start of an MPI call, or with no name its end.
	Boundary struct{ Call string }
	Work     struct {
		Kind   WorkKind
		Amount int64
	}
	// Request is the process's name for a send or receive. A send with 0 wants no completion.
	Request   struct{ ID uint64 }
	Cancelled struct{ Done bool }
	Outgoing  struct {
		Request

		To             int
		Tag, Immediate uint64
		Synchronous    bool
		Address        uint64
		Size           int64
		Inline         []byte
	}
	// Pattern selects the messages whose tag agrees with it in the bits of Mask.
	Pattern struct {
		From      int
		Tag, Mask uint64
		// Sender is for a stall to name if From is AnyRank: the rank of a communicator that the tag selects.
		Sender int
	}
	Incoming struct {
		Request

		Pattern Pattern
		Address uint64
		Size    int64
		// Standing is for a receive that a library keeps posted, and that no stall is about.
		Standing bool
	}

	Key struct {
		Rank int
		Name string
	}
	Value struct {
		// Type is one of PMIx's, or 0 if there is no value.
		Type   int
		Number uint64
		Bytes  []byte
	}
	Entry struct {
		Key   Key
		Value Value
	}
	Remark struct {
		// Status is what an abort ends the rank with, or -1 if simrun refuses the program.
		Status int
		Text   []byte
	}

	Pause struct {
		Until Until
		// Spun is picoseconds of fruitless tests since the rank's clock, which an arrival cuts short.
		Spun    int64
		Probing bool
		Probe   Pattern
		// Call is the MPI function that the rank is in. A collective's tags are not the program's.
		Call       string
		Collective bool
	}
	// Envelope describes a message.
	Envelope struct {
		From           int
		Tag, Immediate uint64
		Size           int64
	}
	Completion struct {
		Request

		Envelope Envelope
		Inline   []byte
	}
	News struct {
		// Now is the rank's clock, in picoseconds.
		Now int64
		// Unexpected says that some message waits for a receive, and Found that Probed matches the probe.
		Unexpected, Found bool
		Probed            Envelope
		// More says that not all completions had room.
		More        bool
		Completions []Completion
	}
)
