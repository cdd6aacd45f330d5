package algorithm

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/simrun/simrun/runtime/schedule"
)

// The reference executor is as strict as the contract allows: every send waits for its
// receive, and data moves only then.

const elem = 8

// operator combines two elements.
type operator func(left, right uint64) uint64

func add(left, right uint64) uint64 { return left + right }

// compose treats an element as the map x → a·x + b, so it is associative but does not commute.
func compose(left, right uint64) uint64 {
	la, lb, ra, rb := uint32(left>>32)|1, uint32(left), uint32(right>>32)|1, uint32(right)
	return uint64(la*ra)<<32 | uint64(lb*ra+rb)
}

// scramble is not even associative, so its result tells the whole shape of a fold.
func scramble(left, right uint64) uint64 { return (left*0x9e3779b97f4a7c15)>>7 ^ right*31 }

func (op operator) fold(dst, left, right []byte) {
	d, l, r := words(dst), words(left), words(right)
	for i := range d {
		d[i] = op(l[i], r[i])
	}
}

func words(b []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/elem)
}

type edge struct{ from, to int }

type volume struct{ messages, bytes int64 }

type rank struct {
	call    schedule.Call
	buffers [3][]byte
	next    int
	pending int
	done    bool

	phase          int
	sent, received bool // in this phase
	idle           int  // empty rounds in a row
	// heard marks the ranks that this one has heard from, through any others.
	heard []bool
	loans []loan
}

// loan is a slice that its reader may not have read yet.
type loan struct {
	data          region
	reader, phase int
}

type posted struct {
	data  []byte
	at    int64
	phase int
	heard []bool
}

type execution struct {
	algorithm    *schedule.Algorithm
	op           operator
	ranks        []*rank
	sends, recvs map[edge][]posted
	traffic      map[edge]volume
}

type violation string

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func (e *execution) run() (err error) {
	defer func() {
		if p := recover(); p != nil {
			v, ok := p.(violation)
			if !ok {
				panic(p)
			}
			err = fmt.Errorf("%s %s: %s", e.algorithm.Op, e.algorithm.Name, v)
		}
	}()
	e.sends, e.recvs, e.traffic = map[edge][]posted{}, map[edge][]posted{}, map[edge]volume{}
	for i, k := range e.ranks {
		if e.algorithm.Scratch != nil {
			k.buffers[schedule.Scratch] = slices.Repeat([]byte{0xa5}, int(e.algorithm.Scratch(&k.call)))
		}
		if e.algorithm.Op == schedule.Barrier {
			k.heard = make([]bool, len(e.ranks))
			k.heard[i] = true
		}
	}
	var r schedule.Round
	for moved := true; moved; {
		moved = false
		for _, k := range e.ranks {
			for ; !k.done && k.pending == 0; moved = true {
				e.startRound(k, &r)
			}
		}
	}
	for i, k := range e.ranks {
		require(k.done, "rank %d is stuck in round %d", i, k.next-1)
	}
	return nil
}

func (e *execution) phased(k *rank) bool {
	return e.algorithm.Phases != nil && k.call.Bytes <= schedule.MaxPhaseBytes
}

func (e *execution) startRound(k *rank, r *schedule.Round) {
	r.Reset()
	k.done = !e.algorithm.Round(&k.call, k.next, r)
	if k.done {
		require(len(r.Steps) == 0, "rank %d has steps after its last round", k.call.Rank)
		return
	}
	k.next++
	k.idle++
	if len(r.Steps) > 0 {
		k.idle = 0
	}
	require(k.idle <= 2 || k.call.InBlocks != nil || k.call.Bytes < int64(k.call.Size)*elem,
		"rank %d has a run of empty rounds", k.call.Rank)
	if e.phased(k) {
		e.checkPhase(k, r)
	}
	if e.algorithm.Slices {
		e.checkSlices(k, r)
	}
	heard := slices.Clone(k.heard)
	var filling, reading []region
	for _, s := range r.Steps {
		k.checkStep(s, filling, reading)
		switch s.Kind {
		case schedule.CopyStep:
			copy(k.bytes(s.Data), k.bytes(s.Left))
		case schedule.ReduceStep:
			e.op.fold(k.bytes(s.Data), k.bytes(s.Left), k.bytes(s.Right))
		case schedule.RecvStep:
			filling = append(filling, s.Data)
			e.post(k, e.recvs, edge{s.Peer, k.call.Rank}, posted{data: k.bytes(s.Data), at: s.At, phase: r.Phase})
		default:
			reading = append(reading, s.Data)
			e.post(k, e.sends, edge{k.call.Rank, s.Peer}, posted{k.bytes(s.Data), s.At, r.Phase, heard})
		}
	}
}

func (e *execution) post(k *rank, queues map[edge][]posted, on edge, p posted) {
	require(on.from != on.to && min(on.from, on.to) >= 0 && max(on.from, on.to) < len(e.ranks), "a message on %v", on)
	k.pending++
	queues[on] = append(queues[on], p)
	if len(e.sends[on]) == 0 || len(e.recvs[on]) == 0 {
		return
	}
	send, recv := e.sends[on][0], e.recvs[on][0]
	e.sends[on] = e.sends[on][1:]
	e.recvs[on] = e.recvs[on][1:]
	require(len(send.data) == len(recv.data), "%v: %d bytes sent, %d expected", on, len(send.data), len(recv.data))
	require(!e.phased(k) || send.phase == recv.phase, "%v: sent in phase %d, received in %d", on, send.phase, recv.phase)
	require(send.at == recv.at, "%v: the slice at %d sent, that at %d expected", on, send.at, recv.at)
	copy(recv.data, send.data)
	for i, heard := range send.heard {
		e.ranks[on.to].heard[i] = e.ranks[on.to].heard[i] || heard
	}
	e.ranks[on.from].pending--
	e.ranks[on.to].pending--
	e.traffic[on] = volume{e.traffic[on].messages + 1, e.traffic[on].bytes + int64(len(send.data))}
}

func (e *execution) checkPhase(k *rank, r *schedule.Round) {
	me, phases := k.call.Rank, e.algorithm.Phases(&k.call)
	require(phases == e.algorithm.Phases(&e.ranks[0].call), "rank %d has its own number of phases", me)
	require(r.Phase >= k.phase, "rank %d falls back to phase %d", me, r.Phase)
	if r.Phase > k.phase {
		k.phase, k.sent, k.received = r.Phase, false, false
	}
	var published *region
	receives := false
	for i, s := range r.Steps {
		switch s.Kind {
		case schedule.RecvStep:
			require(!k.received, "rank %d receives twice in phase %d", me, r.Phase)
			receives = true
		case schedule.SendStep, schedule.SyncSendStep:
			require(!k.sent, "rank %d sends twice in phase %d", me, r.Phase)
			require(e.algorithm.Slices || published == nil || *published == s.Data, "rank %d publishes two regions", me)
			require(e.algorithm.Slices || s.Data.Len == 0 || s.Data.Len == k.call.Bytes, "rank %d publishes a part", me)
			published = &r.Steps[i].Data
		}
	}
	require(r.Phase < phases || published == nil && !receives, "rank %d talks in phase %d of %d", me, r.Phase, phases)
	k.sent, k.received = k.sent || published != nil, k.received || receives
}

func (e *execution) checkSlices(k *rank, r *schedule.Round) {
	me := k.call.Rank
	var first *schedule.Step
	for i, s := range r.Steps {
		if s.Kind >= schedule.RecvStep {
			require(first == nil, "rank %d has a step after its first send", me)
			for _, l := range k.loans {
				returned := s.Kind == schedule.RecvStep && s.Peer == l.reader && r.Phase > l.phase
				if !returned && k.overlap(l.data, s.Data) {
					require(false, "rank %d: %+v writes what rank %d may still read", me, s, l.reader)
				}
			}
			continue
		}
		first = cmp.Or(first, &r.Steps[i])
		require(s.Data.Space == first.Data.Space && s.Data.Off-s.At == first.Data.Off-first.At, "rank %d publishes slices of two buffers", me)
		require(s.At >= 0 && s.At+s.Data.Len <= e.algorithm.Vector(&k.call), "rank %d publishes beyond the vector", me)
		k.loans = append(k.loans, loan{s.Data, s.Peer, r.Phase})
	}
}

func (k *rank) checkStep(s schedule.Step, filling, reading []region) {
	me, writes := k.call.Rank, s.Kind >= schedule.RecvStep
	require(!writes || s.Data.Len == 0 || s.Data.Space != schedule.In, "rank %d writes its input", me)
	for _, g := range filling {
		if k.overlap(g, s.Data) || k.overlap(g, s.Left) || k.overlap(g, s.Right) {
			require(false, "rank %d: %+v touches a receive", me, s)
		}
	}
	for _, g := range reading {
		if writes && k.overlap(g, s.Data) {
			require(false, "rank %d: %+v writes under a send", me, s)
		}
	}
	switch s.Kind {
	case schedule.CopyStep:
		require(s.Data.Len == s.Left.Len && !k.overlap(s.Data, s.Left), "rank %d: bad copy %+v", me, s)
	case schedule.ReduceStep:
		for _, g := range []region{s.Left, s.Right} {
			require(g.Len == s.Data.Len && (g == s.Data || !k.overlap(g, s.Data)), "rank %d: bad reduction %+v", me, s)
		}
	}
}

func (k *rank) overlap(a, b region) bool {
	same := a.Space == b.Space || k.call.InPlace && a.Space != schedule.Scratch && b.Space != schedule.Scratch
	return same && max(a.Off, b.Off) < min(a.Off+a.Len, b.Off+b.Len)
}

func (k *rank) bytes(g region) []byte {
	b := k.buffers[g.Space]
	if g.Off < 0 || g.Len < 0 || g.Off+g.Len > int64(len(b)) || g.Off%k.call.Elem != 0 || g.Len%k.call.Elem != 0 {
		require(false, "rank %d: %+v splits an element or leaves its buffer of %d bytes", k.call.Rank, g, len(b))
	}
	return b[g.Off : g.Off+g.Len]
}
