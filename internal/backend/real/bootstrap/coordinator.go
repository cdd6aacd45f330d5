package bootstrap

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

// Coordinator is the other end of every rank's connection.
type Coordinator struct {
	links   []*link
	events  chan event
	closed  chan struct{}
	gone    []Status // Lost or Left; Silent while the rank is there
	readers sync.WaitGroup
}

type event struct {
	frame
	rank int
	lost bool
}

// Status is how a rank's part in a run ended.
type Status uint8

// The statuses.
const (
	// Silent ranks did not answer when they were told to stop.
	Silent Status = iota
	Succeeded
	Failed
	// Lost ranks closed their connection: their process has ended.
	Lost
	// Left ranks have called [Member.Leave].
	Left
)

// RankRecord is what the coordinator heard from one rank.
type RankRecord struct {
	Status Status
	Notes  [][]byte
	// Last is what a rank that succeeded or failed gave to [Member.End].
	Last []byte
}

// Outcome is how a run ended.
type Outcome struct {
	Ranks []RankRecord
	// Stalled says that the run was stopped because no rank got any further.
	Stalled bool
}

// grace is how long ranks have to answer a stop.
const grace = 2 * time.Second

func newCoordinator(conns []net.Conn) *Coordinator {
	c := &Coordinator{events: make(chan event), closed: make(chan struct{}), gone: make([]Status, len(conns))}
	for rank, conn := range conns {
		l := newLink(conn)
		c.links = append(c.links, l)
		c.readers.Go(func() {
			l.read(func(f frame) { c.post(event{frame: f, rank: rank}) })
			c.post(event{rank: rank, lost: true})
		})
	}
	return c
}

func (c *Coordinator) post(e event) {
	select {
	case c.events <- e:
	case <-c.closed:
	}
}

func (c *Coordinator) broadcast(f frame) {
	for _, l := range c.links {
		l.send(f)
	}
}

// Run gives every rank the job's spec, and serves them until all have ended. A run in which
// nothing happens for as long as stallTimeout is stalled.
func (c *Coordinator) Run(ctx context.Context, spec []byte, stallTimeout time.Duration) Outcome {
	r := run{coordinator: c, Outcome: Outcome{Ranks: make([]RankRecord, len(c.links))}, running: len(c.links), timer: time.NewTimer(stallTimeout)}
	defer r.timer.Stop()
	c.broadcast(frame{Kind: begin, Parts: [][]byte{spec}, StallTimeout: stallTimeout})
	for rank, status := range c.gone {
		if status != Silent {
			r.end(&r.Ranks[rank], status, nil)
		}
	}
	for cancelled := ctx.Done(); r.running > 0; {
		select {
		case e := <-c.events:
			if !r.stopping {
				r.timer.Reset(stallTimeout)
			}
			r.handle(e)
		case <-cancelled:
			// A launcher that has seen a death sends SIGKILL soon after SIGTERM: there is no time to wait.
			if slices.Contains(c.gone, Lost) {
				return r.Outcome
			}
			cancelled = nil
			r.stop()
		case <-r.timer.C:
			if r.stopping {
				return r.Outcome
			}
			r.Stalled = true
			r.stop()
		}
	}
	return r.Outcome
}

type run struct {
	Outcome

	coordinator *Coordinator
	timer       *time.Timer
	running     int
	stopping    bool
	parts       [][]byte // of the gather in hand
	offers      int
}

func (r *run) handle(e event) {
	a := &r.Ranks[e.rank]
	switch {
	case e.lost:
		r.coordinator.gone[e.rank] = cmp.Or(r.coordinator.gone[e.rank], Lost)
		r.end(a, Lost, nil)
	case e.Kind == goodbye:
		r.coordinator.gone[e.rank] = Left
		r.end(a, Left, nil)
	case e.Kind == success:
		r.end(a, Succeeded, e.data())
	case e.Kind == failure:
		r.end(a, Failed, e.data())
	case e.Kind == note:
		a.Notes = append(a.Notes, e.data())
	case (e.Kind == offer || e.Kind == submission) && !r.stopping:
		if r.offers == 0 {
			r.parts = make([][]byte, len(r.Ranks))
		}
		r.parts[e.rank] = e.data()
		r.offers++
		if r.offers == len(r.Ranks) {
			r.offers = 0
			for _, l := range r.coordinator.links {
				l.send(frame{Kind: gathered, Parts: r.parts})
				if e.Kind == submission {
					r.parts = nil
				}
			}
		}
	}
}

func (r *run) end(a *RankRecord, status Status, last []byte) {
	if a.Status != Silent {
		return
	}
	a.Status, a.Last = status, last
	r.running--
	if status != Succeeded {
		r.stop()
	}
}

func (r *run) stop() {
	if !r.stopping {
		r.stopping = true
		r.coordinator.broadcast(frame{Kind: stop})
		r.timer.Reset(grace)
	}
}

// Announce gives every rank the result of a run. A rank that was silent in it is cut
// off, since it could otherwise answer in the next one.
func (c *Coordinator) Announce(o Outcome, result []byte) {
	c.broadcast(frame{Kind: verdict, Parts: [][]byte{result}})
	if slices.ContainsFunc(o.Ranks, func(a RankRecord) bool { return a.Status == Silent }) {
		c.disconnect()
	}
}

// Leave tells the ranks that this process has said all, and is about to exit.
func (c *Coordinator) Leave() { c.broadcast(frame{Kind: goodbye}) }

func (c *Coordinator) disconnect() {
	for _, l := range c.links {
		_ = l.conn.Close()
	}
}

func (c *Coordinator) close() {
	close(c.closed)
	c.disconnect()
	c.readers.Wait()
}
