// Package host is what a rank may ask of the machine it runs on. Both the real
// and the emulated side implement it, and it imports neither.
package host

import (
	"io/fs"

	"github.com/simrun/simrun/internal/ladder"
)

// Time is an instant since the end of start-up, or a duration, in picoseconds.
type Time int64

// Common durations.
const (
	Picosecond  Time = 1
	Nanosecond       = 1000 * Picosecond
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

// Micros returns t in microseconds.
func (t Time) Micros() float64 { return float64(t) / float64(Microsecond) }

// Work is a kind of CPU work that the runtime has done and reports to [Host.Charge].
type Work uint8

// The kinds of work. Those from Send on involve a peer and cost more the further away it is.
const (
	// Call is the entry into one operation of the library. Its bytes are those of a collective's buffers.
	Call Work = iota
	// Arrival is whatever an application does before a collective. It is where
	// ranks drift apart, and takes no time otherwise.
	Arrival
	// Round is the end of a collective's wait for the messages of one round.
	Round
	// Copy is a copy within the rank's own memory.
	Copy
	// Reduce is the folding of one buffer into another.
	Reduce
	// Scratch is the taking of a temporary buffer for one operation.
	Scratch
	// Trimmed follows a Scratch that an MPI library would take as several buffers of one size.
	Trimmed
	// Lap begins the stretch of a long message from whose time the rank will work out
	// that of the rest, and then set an alarm. It takes no time.
	Lap
	// Send is the posting of one message, and the copy of its eager bytes.
	Send
	// Receive is the taking in of one message, and the copy of its eager bytes.
	Receive
	// Rendezvous is the receiver's set-up of a transfer between users' buffers.
	Rendezvous
	// Lend and Reclaim enclose the time in which a peer may read a buffer of the rank.
	Lend
	Reclaim
	// Fetch is a single copy out of another process on the node.
	Fetch
	// Publish is the filling of a shared buffer and the raising of its flag.
	Publish
	// Collect is the reading of a peer's flag and shared buffer.
	Collect
	// CollectApart is Collect where the data does not lie beside the flag.
	CollectApart
	// FetchPublished is the set-up and the Fetch of what the flag that was just collected announces.
	FetchPublished
	// Share names one of several readers of the next Publish, and the bytes that it has in common with the first. It takes no time.
	Share
)

// NoPeer is the peer of work that involves only the rank itself.
const NoPeer = -1

// Host is one rank's view of its machine. It belongs to that rank's thread.
type Host interface {
	// Now returns the rank's clock.
	Now() Time
	// Compute keeps the rank's core busy for d.
	Compute(d Time)
	// Charge reports work on so many bytes, done with the world rank peer. An
	// emulated host moves its clock on; on a real one the time has already passed.
	Charge(w Work, peer int, bytes int64)
	// Alarm asks for a call of the rank's [Program] at t, whatever else happens.
	Alarm(t Time)

	// Name returns the host's name.
	Name() string
	// Socket returns the socket that the rank is bound to, or -1 if it is unbound.
	Socket() int
	// Position adds its NUMA domain and its last-level cache.
	Position() ladder.Position
	// Files is the root of dev, sys and proc.
	Files() fs.FS
	// LookupEnv, Setenv and Unsetenv work on the rank's environment.
	LookupEnv(name string) (value string, ok bool)
	Setenv(name, value string) error
	Unsetenv(name string) error
}

// Program is what a rank runs. It never blocks: a driver calls it again and again.
type Program interface {
	// Progress goes on until the program is done or can only wait. An emulated
	// driver calls it again only when a device, a flag or an alarm wakes the
	// rank, so it must not return while a poll could still find something.
	// It is called after it is done too, to serve the ranks that are not.
	Progress() (done bool, err error)
}
