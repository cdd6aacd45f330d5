package bootstrap

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

// Hub is the other end of every rank's connection.
type Hub struct {
	links   []*link
	events  chan event
	closed  chan struct{}
	gone    []Fate // Lost or Left; Silent while the rank is there
	readers sync.WaitGroup
}

type event struct {
	frame
	rank int
	lost bool
}

// Fate is how a rank's part in a run ended.
type Fate uint8

// The fates.
const (
	// Silent ranks did not answer when they were told to stop.
	Silent Fate = iota
	Succeeded
	Failed
	// Lost ranks closed their connection: their process has ended.
	Lost
	// Left ranks have called [Member.Leave].
	Left
)

// Account is what the hub heard from one rank.
type Account struct {
	Fate  Fate
	Notes [][]byte
	// Last is what a rank that succeeded or failed gave to [Member.End].
	Last []byte
}

// Outcome is how a run ended.
type Outcome struct {
	Ranks []Account
	// Stalled says that the run was stopped because no rank got any further.
	Stalled bool
}

// grace is how long ranks have to answer a stop.
const grace = 2 * time.Second

func newHub(conns []net.Conn) *Hub {
	h := &Hub{events: make(chan event), closed: make(chan struct{}), gone: make([]Fate, len(conns))}
	for rank, conn := range conns {
		l := newLink(conn)
		h.links = append(h.links, l)
		h.readers.Go(func() {
			l.read(func(f frame) { h.post(event{frame: f, rank: rank}) })
			h.post(event{rank: rank, lost: true})
		})
	}
	return h
}

func (h *Hub) post(e event) {
	select {
	case h.events <- e:
	case <-h.closed:
	}
}

func (h *Hub) broadcast(f frame) {
	for _, l := range h.links {
		l.send(f)
	}
}

// Run gives every rank the order, and serves them until all have ended. A run in which
// nothing happens for as long as patience is stalled.
func (h *Hub) Run(ctx context.Context, order []byte, patience time.Duration) Outcome {
	r := run{hub: h, Outcome: Outcome{Ranks: make([]Account, len(h.links))}, running: len(h.links), timer: time.NewTimer(patience)}
	defer r.timer.Stop()
	h.broadcast(frame{Kind: begin, Parts: [][]byte{order}, Patience: patience})
	for rank, fate := range h.gone {
		if fate != Silent {
			r.end(&r.Ranks[rank], fate, nil)
		}
	}
	for cancelled := ctx.Done(); r.running > 0; {
		select {
		case e := <-h.events:
			if !r.stopping {
				r.timer.Reset(patience)
			}
			r.handle(e)
		case <-cancelled:
			// A launcher that has seen a death sends SIGKILL soon after SIGTERM: there is no time to wait.
			if slices.Contains(h.gone, Lost) {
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

	hub      *Hub
	timer    *time.Timer
	running  int
	stopping bool
	parts    [][]byte // of the gather in hand
	offers   int
}

func (r *run) handle(e event) {
	a := &r.Ranks[e.rank]
	switch {
	case e.lost:
		r.hub.gone[e.rank] = cmp.Or(r.hub.gone[e.rank], Lost)
		r.end(a, Lost, nil)
	case e.Kind == goodbye:
		r.hub.gone[e.rank] = Left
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
		if r.offers++; r.offers == len(r.Ranks) {
			r.offers = 0
			for _, l := range r.hub.links {
				if l.send(frame{Kind: gathered, Parts: r.parts}); e.Kind == submission {
					r.parts = nil
				}
			}
		}
	}
}

func (r *run) end(a *Account, fate Fate, last []byte) {
	if a.Fate != Silent {
		return
	}
	a.Fate, a.Last = fate, last
	if r.running--; fate != Succeeded {
		r.stop()
	}
}

func (r *run) stop() {
	if !r.stopping {
		r.stopping = true
		r.hub.broadcast(frame{Kind: stop})
		r.timer.Reset(grace)
	}
}

// Announce gives every rank the result of a run. A rank that was silent in it is cut
// off, since it could otherwise answer in the next one.
func (h *Hub) Announce(o Outcome, result []byte) {
	h.broadcast(frame{Kind: verdict, Parts: [][]byte{result}})
	if slices.ContainsFunc(o.Ranks, func(a Account) bool { return a.Fate == Silent }) {
		h.disconnect()
	}
}

// Leave tells the ranks that this process has said all, and is about to exit.
func (h *Hub) Leave() { h.broadcast(frame{Kind: goodbye}) }

func (h *Hub) disconnect() {
	for _, l := range h.links {
		_ = l.conn.Close()
	}
}

func (h *Hub) close() {
	close(h.closed)
	h.disconnect()
	h.readers.Wait()
}
