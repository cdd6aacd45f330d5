package ib

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Config is what one rank starts the transport with.
type Config struct {
	Host        host.Host
	Library     verbs.Library
	Settings    *Settings
	Choice      *Choice
	Rank, Ranks int
	// Route returns the paths to a peer and that peer's rails. It returns no path if
	// another transport serves the peer.
	Route func(peer int) ([]Path, []Rail)
	// SameThread returns a peer's link if the same thread runs it, or else nil. A connection
	// on demand to such a peer needs no greetings.
	SameThread func(peer int) *Link
	// Key is the same on all ranks of a job, and keeps other jobs' packets out.
	Key  uint32
	Warn func(text string)
}

// Address is what the other ranks need to reach this one. It travels as JSON.
type Address struct {
	// Window is the credits that each peer starts with.
	Window int
	// ReadDepth is how many reads each queue pair can have in flight, in either direction.
	ReadDepth uint8
	// Listeners holds the number of each rail's datagram queue pair.
	Listeners []uint32
	// SRQs holds, with XRC, the number of each adapter's shared queue.
	SRQs []uint32 `json:",omitempty"`
	// Pairs holds, for each peer that is connected at start-up, the queue pairs of each path.
	Pairs map[int][]uint32
}

// Link is a [protocol.Link] over reliable connections.
type Link struct {
	Config
	address   Address
	addresses []*Address
	adapters  []adapter
	listeners []queue // by rail
	peers     peerTable
	connected []*connection // in order of creation

	connecting   []*connection
	nextRetry    host.Time
	notices      []protocol.Packet // Pulled and Writable
	regions      regionCache
	warnedOfCopy bool
	pulls        []pull
	vacant       []uint32 // in pulls
	flushed      error    // a flushed request, whose cause may be yet to be polled
	turn         int      // the adapter to poll first

	current arrival
	early   []arrival // packets that overtook others when a path was lost

	sendWR  [1]verbs.SendWR
	sendSGE [1]verbs.SGE
	inline  [messaging.InlineSize]byte
}

// Start opens the chosen adapters. If it fails, it has released them.
func Start(c *Config) (*Link, error) {
	l := &Link{Config: *c, adapters: make([]adapter, len(c.Choice.Adapters)), listeners: make([]queue, len(c.Choice.Rails))}
	l.regions = regionCache{adapters: l.adapters, keep: c.Settings.CachedRegistrations}
	if err := l.start(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Link) start() error {
	l.address.ReadDepth = uint8(l.Choice.ReadDepth())
	packetSize := (messaging.HeaderSize + int(messaging.PieceSize(l.Settings.EagerLimit)) + 63) &^ 63
	for i := range l.adapters {
		a := &l.adapters[i]
		a.Adapter, a.bit = l.Choice.Adapters[i], 1<<i
		a.firstRail = slices.IndexFunc(l.Choice.Rails, func(r Rail) bool { return r.Adapter == i })
		if err := a.open(l.Library, l.Settings, packetSize); err != nil {
			return fmt.Errorf("%s: %w", a.Name, err)
		}
		if a.xrcd != nil {
			l.address.SRQs = append(l.address.SRQs, a.srq.(verbs.XRCSRQ).Num())
		}
	}
	onDemand, iwarp := l.Ranks > l.Settings.OnDemandThreshold, false
	l.address.Listeners = make([]uint32, len(l.listeners))
	for i := range l.Choice.Rails {
		if rail := &l.Choice.Rails[i]; rail.Layer == IWARP {
			iwarp = true // which has no datagrams to ask for a connection with
		} else if onDemand {
			if err := l.listen(i); err != nil {
				return fmt.Errorf("%v: %w", rail, err)
			}
		}
	}
	if err := l.postReceives(); err != nil {
		return err
	}
	if onDemand && !iwarp {
		return nil
	}
	l.address.Pairs = map[int][]uint32{}
	for peer := range l.Ranks {
		if paths, _ := l.Route(peer); len(paths) == 0 || onDemand && l.Choice.Rails[paths[0].From].Layer != IWARP {
			continue
		}
		c, err := l.newConnection(peer)
		if err != nil {
			return err
		}
		l.address.Pairs[peer] = c.numbers()
	}
	return nil
}

// postReceives fills the shared queues, and settles the window: without a shared
// queue every credit is a buffer, and so an entry of the completion queue.
func (l *Link) postReceives() error {
	l.address.Window = l.Settings.Credits
	for i := range l.adapters {
		a := &l.adapters[i]
		if a.recvRoom < 1 {
			return fmt.Errorf("%s: %d completion entries are too few for its ports: raise %s", a.Name, a.CQ, cqSizeName)
		}
		if !a.SRQ {
			buffers := max(min(a.RecvWQE, a.recvRoom/max(l.Ranks-1, 1)/l.Settings.PortCount), minRecvWQE)
			l.address.Window = min(l.address.Window, buffers-creditBuffers)
		} else if err := a.growSRQ(l.Settings.SRQSize, l.Settings.SRQLimit); err != nil {
			return fmt.Errorf("%s: filling the shared receive queue, which MV2_SRQ_SIZE (verbs.srq_size) sizes: %w", a.Name, err)
		}
	}
	return nil
}

// Address returns what the other ranks need.
func (l *Link) Address() *Address { return &l.address }

// Connect takes every rank's address, and completes the connections of start-up.
// No rank may send until all have returned from it.
func (l *Link) Connect(all []*Address) error {
	l.addresses = all
	for _, c := range l.connected {
		if err := l.bind(c, all[c.peer].Pairs[l.Rank]); err != nil {
			return err
		}
		c.open = true
	}
	return nil
}

// Blocking reports whether the link has completion channels to sleep on.
func (l *Link) Blocking() bool { return l.Settings.Blocking }

// Sleep waits for a completion, or for about limit, after Next has found nothing.
// Several adapters share the time.
func (l *Link) Sleep(limit time.Duration) error {
	for i := range l.adapters {
		if a := &l.adapters[i]; a.armed {
			if err := a.channel.Wait(limit / time.Duration(len(l.adapters))); err != nil {
				return err
			}
		}
	}
	return nil
}

// Counters describe the link's resources.
type Counters struct {
	Connections, SharedBuffers, Registrations int
}

// Counters returns the present figures.
func (l *Link) Counters() Counters {
	c := Counters{Connections: len(l.connected), Registrations: l.regions.made}
	for i := range l.adapters {
		c.SharedBuffers += l.adapters[i].shared
	}
	return c
}

// Close releases everything, whatever is unfinished. It is safe twice.
func (l *Link) Close() error {
	var errs []error
	for _, c := range l.connected {
		errs = append(errs, c.close())
	}
	for _, q := range l.listeners {
		errs = append(errs, closeAll(q.qp))
	}
	for _, c := range l.connected {
		for _, ah := range c.ahs {
			errs = append(errs, closeAll(ah))
		}
	}
	errs = append(errs, l.regions.close())
	for i := range l.adapters {
		errs = append(errs, l.adapters[i].close())
	}
	l.connected, l.listeners, l.adapters = nil, nil, nil
	return errors.Join(errs...)
}

// failure describes what went wrong on a rail.
func (l *Link) failure(rail, peer int, problem, cause string) error {
	return &protocol.Error{
		Rank: l.Rank, Host: l.Host.Name(), Port: l.Choice.Rails[rail].String(), Peer: peer, Problem: problem, Cause: cause,
	}
}

// peerTable finds connections by rank. Its pages are made on first use, so that a
// process of many ranks does not hold a table for each pair.
type peerTable []*[peersPerPage]*connection

const peersPerPage = 64

func (t peerTable) get(peer int) *connection {
	if page := peer / peersPerPage; page < len(t) && t[page] != nil {
		return t[page][peer%peersPerPage]
	}
	return nil
}

func (t *peerTable) put(c *connection) {
	page := c.peer / peersPerPage
	for len(*t) <= page {
		*t = append(*t, nil)
	}
	if (*t)[page] == nil {
		(*t)[page] = new([peersPerPage]*connection)
	}
	(*t)[page][c.peer%peersPerPage] = c
}
