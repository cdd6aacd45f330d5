package estimate

import "github.com/simrun/simrun/model"

// seat is where a rank runs.
type seat struct {
	node, domain int32
	socket       int32 // counted across the cluster
	far          bool  // its socket has no adapter
	singleCopy   bool
}

// processor is the work that a rank has been given. Times are in picoseconds.
type processor struct {
	seat

	busy     float64
	calendar calendar
	// Under LogGP it has an adapter of its own.
	sending, receiving calendar
	// written counts the bytes that it has put in its cache, and offered those as it last lent a buffer.
	written, offered int64
	lastWriter       *processor // of its queue
}

// core is a rank's clock in one lane.
type core struct {
	*processor

	now float64
	// polled is the arrival of the last thing that it waited for, and idle how long it waited.
	polled, idle float64
	// launched is when the adapter had its last request.
	launched float64
}

// spend gives a core some work.
func (e *Estimator) spend(c *core, work float64) {
	if c.busy += work; e.overlapping && work > 0 {
		c.now = c.calendar.book(c.now, work)
	} else {
		c.now += work
	}
}

func (c *core) await(at float64) {
	if at > c.now {
		c.idle, c.now = c.idle+at-c.now, at
	}
	c.polled = max(c.polled, at)
}

// crowd counts the cores of a socket that copy at once.
type crowd struct {
	wave, movers int
	last         *core
	// steady, unless 0, is their mean number in a long run of fragments.
	steady float64
}

// streamingFrom is the size from which a copy loads the socket's memory system.
const streamingFrom = 2048

// move charges a fixed time and that of some bytes, at no more than a share of the socket's rate.
func (e *Estimator) move(c *core, fixed float64, perByte model.PerByte, bytes int64) {
	rate := float64(perByte)
	if bytes >= streamingFrom {
		s := &e.crowds[c.socket]
		if s.wave != e.wave {
			s.wave, s.movers, s.last = e.wave, 0, nil
		}
		if s.last != c {
			s.movers, s.last = s.movers+1, c
		}
		sharers := s.steady
		if sharers == 0 {
			sharers = float64(s.movers)
		}
		if shared := sharers * e.socketPerByte; shared > rate {
			rate, e.crowded = shared, true
		}
	}
	e.spend(c, fixed+rate*float64(bytes))
}

// process charges a copy or a reduction.
func (e *Estimator) process(c *core, perByte model.PerByte, bytes int64) {
	if bytes >= int64(e.costs.UncachedFrom) {
		perByte += e.costs.Uncached
	}
	c.written += bytes
	e.move(c, 0, perByte, bytes)
}

// remote reports whether messages between two ranks go through an adapter.
func remote(a, b *core) bool { return a.domain != b.domain || a.domain < 0 }

func (e *Estimator) local(a, b *core) *model.LocalCosts {
	if a.socket == b.socket {
		return &e.costs.Socket
	}
	return &e.costs.Cross
}

func (e *Estimator) path(a, b *core) *model.PathCosts {
	if remote(a, b) {
		return &e.costs.Network.PathCosts
	}
	return &e.local(a, b).PathCosts
}
