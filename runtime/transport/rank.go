package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
	"github.com/simrun/simrun/runtime/transport/internal/psm"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Rank is one rank's started transports.
type Rank struct {
	// Endpoint reaches every rank. Its failures between ranks are of type [*Error] or
	// [*hfi1.Error]. A rank that has finished should go on polling it while others
	// run, because they may need its answer to connect.
	Endpoint host.Endpoint

	rank     int
	hardware Hardware
	shm      *sm.Link
	verbs    *ib.Link
	psm2     *psm.Component
	links    []protocol.Link
	warnings []string
	closed   bool
}

func (r *Rank) warn(text string) {
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// AppendSegments appends the transports' segments of a rank, and then above, unless
// the rank shares memory with no other.
func (p *Plan) AppendSegments(to []Segment, rank int, above []Segment) []Segment {
	d := p.assignment(rank).domain
	switch {
	case d == noDomain || p.domains[d].ranks == 1:
		return to
	case !p.psm2:
		to = append(to, Segment{sm.RingSegment, "sm_rings", sm.NewLayout(int(p.largestDomain), p.settings.Shm.EagerLimit).Size()})
	}
	return append(to, above...)
}

// ExplainSegments adds to the failure to create a segment what the whole domain needs.
func (p *Plan) ExplainSegments(rank int, above []Segment, err error) error {
	var each int64
	for _, s := range p.AppendSegments(nil, rank, above) {
		each += s.Size
	}
	ranks := int64(p.domains[p.assignment(rank).domain].ranks)
	return fmt.Errorf("%w; the %d ranks that share it need %d bytes in all", err, ranks, ranks*each)
}

func (p *Plan) sharedDomains() []sm.Domain {
	domains, index := make([]sm.Domain, len(p.domains)), make([]int32, p.Size())
	for rank := range index {
		if n := p.Domain(rank); n != noDomain {
			d := &domains[n]
			index[rank] = int32(len(d.Members))
			d.Members = append(d.Members, int32(rank))
			d.Index = index
			d.EagerLimit = p.settings.Shm.EagerLimit
			d.RendezvousThreshold = p.settings.Shm.RendezvousThreshold
			d.SingleCopy = p.SingleCopy(rank)
		}
	}
	return domains
}

// place is a rank's number among so many on its node, containers or not.
type place struct{ index, of int }

func (p *Plan) placesOnNodes() []place {
	places, counts := make([]place, p.Size()), map[node]int{}
	for rank := range places {
		n := p.Card(rank).node()
		places[rank].index = counts[n]
		counts[n]++
	}
	for rank := range places {
		places[rank].of = counts[p.Card(rank).node()]
	}
	return places
}

func (r *Rank) open(session *Session, at place) (o offer, err error) {
	hw, job, p := r.hardware, session.job, session.Plan
	for _, s := range p.AppendSegments(nil, r.rank, job.Segments) {
		handle, err := hw.Memory.Create(s.ID, s.Name, s.Size)
		if err != nil {
			return o, p.ExplainSegments(r.rank, job.Segments, err)
		}
		o.Segments = append(o.Segments, handle)
	}
	switch choice := p.selection(r.rank).choice; {
	case p.psm2:
		r.psm2, err = psm.Start(&psm.Config{
			Host: hw.Host, Load: hw.PSM2, Settings: &job.Settings.PSM2, Key: job.Key, Warn: r.warn,
			LocalRank: at.index, LocalRanks: at.of, StaysOnNode: psm.StaysOnNode(p.oneNode, p.Size()),
		})
		if err != nil {
			return o, fmt.Errorf("psm2: %w", err)
		}
		o.PSM2 = r.psm2.Address()
	case p.verbsUsed && choice != nil:
		lib, err := hw.Verbs()
		if err != nil {
			return o, err
		}
		r.verbs, err = ib.Start(&ib.Config{
			Host: hw.Host, Library: lib, Settings: &job.Settings.Verbs, Choice: choice, Rank: r.rank, Ranks: p.Size(),
			Key: binary.LittleEndian.Uint32(job.Key[:]), Warn: r.warn, SameThread: session.sameThread,
			Route: func(peer int) ([]ib.Path, []ib.Rail) {
				if p.Transport(r.rank, peer) != Verbs {
					return nil, nil
				}
				return p.route(p.assignment(r.rank), p.assignment(peer)).paths, p.selection(peer).rails()
			},
		})
		if err != nil {
			return o, err
		}
		o.Verbs = r.verbs.Address()
	}
	return o, nil
}

func (r *Rank) connect(job *Job, p *Plan, all *addressBook) (err error) {
	// Peers wait for this rank's part in connecting, so nothing that can fail comes before.
	if r.psm2 != nil {
		if r.Endpoint, err = r.psm2.Connect(all.psm2); err != nil {
			return fmt.Errorf("psm2: %w", err)
		}
	}
	segments := p.AppendSegments(nil, r.rank, job.Segments)
	for i, s := range segments {
		for _, peer := range all.domains[p.Domain(r.rank)].Members {
			if int(peer) != r.rank {
				if err := r.hardware.Memory.Attach(int(peer), s.ID, all.offers[peer].Segments[i]); err != nil {
					return err
				}
			}
		}
	}
	if r.psm2 != nil {
		return nil
	}

	if len(segments) > 0 {
		device, err := sm.Open(r.hardware.Memory, sm.ByDevice, sm.DeviceName)
		if err != nil {
			return err
		}
		r.shm = sm.NewLink(r.hardware.Host, device, &all.domains[p.Domain(r.rank)], r.rank, r.warn)
		r.links = append(r.links, r.shm)
	}
	if r.verbs != nil {
		if err := r.verbs.Connect(all.verbs); err != nil {
			return err
		}
		r.links = append(r.links, r.verbs)
	}
	var express protocol.Express
	if r.shm != nil && (r.verbs == nil || p.shmFirst) {
		express = r.shm
	}
	r.Endpoint = protocol.New(r.hardware.Host, r.rank, r.links, func(peer int) protocol.Link {
		if r.verbs == nil || p.Transport(r.rank, peer) == Shm {
			return r.shm
		}
		return r.verbs
	}, express)
	return nil
}

// Polled reports whether the rank has a device, which cannot end a sleep on shared memory.
func (r *Rank) Polled() bool { return r.verbs != nil || r.psm2 != nil }

// Blocking reports whether the rank should wait with [Rank.Sleep] instead of spinning.
func (r *Rank) Blocking() bool { return r.verbs != nil && r.verbs.Blocking() }

// Sleep waits on the completion channels, for at most about limit, after the endpoint
// has found nothing to do. Shared memory does not end it.
func (r *Rank) Sleep(limit time.Duration) error { return r.verbs.Sleep(limit) }

// Counter is a named figure.
type Counter struct {
	Name  string
	Value uint64
}

// Counters returns the figures of the transports in use, such as shm.fences, and the
// thirteen of psm2_mq_stats.
func (r *Rank) Counters() []Counter {
	var counters []Counter
	if r.shm != nil {
		counters = append(counters, Counter{"shm.fences", r.shm.Fences})
	}
	if r.verbs != nil {
		c := r.verbs.Counters()
		counters = append(counters,
			Counter{"verbs.connections", uint64(c.Connections)}, Counter{"verbs.srq_buffers", uint64(c.SharedBuffers)},
			Counter{"verbs.registrations", uint64(c.Registrations)})
	}
	if queue, ok := r.Endpoint.(hfi1.Queue); ok {
		for _, c := range queue.Stats().Counters() {
			counters = append(counters, Counter{"psm2." + c.Name, c.Value})
		}
	}
	return counters
}

func (r *Rank) close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	var errs []error
	if r.psm2 != nil {
		errs = append(errs, r.psm2.Close())
	}
	if r.verbs != nil {
		errs = append(errs, r.verbs.Close())
	}
	return errors.Join(append(errs, r.hardware.Memory.Close())...)
}
