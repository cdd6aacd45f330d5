package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
)

// Comm is one rank's handle on a communicator: a numbered set of ranks whose messages
// and collectives never mix with another's. All its ranks call its collectives in the
// same order, with the same sizes, root, operator and [Choice].
type Comm struct {
	*communicator

	choice Choice
	chosen string // the same in words
}

type communicator struct {
	process  *process
	state    *coll.Comm
	group    *group
	history  *history
	slotsEnd int // past its groups in the rank's shared memory
	freed    bool
	warned   map[call]bool
	recent   [4]*prepared // the newest first
}

// Choice says how collectives run, as the same keys of a workload step do. The zero
// Choice leaves all to the parameters.
type Choice struct {
	Algorithm string
	Radix     []int
	Segment   int64
}

func (c *Choice) describe() string {
	if len(c.Radix) == 0 && c.Segment <= 0 {
		return c.Algorithm
	}
	return fmt.Sprintf("%s (radix %v, segment %d)", c.Algorithm, c.Radix, c.Segment)
}

var errFreed = errors.New("the communicator has been freed")

// Rank returns the caller's rank, from 0.
func (c *Comm) Rank() int { return c.state.Rank() }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.group.Size() }

// HostName returns the name of the caller's node.
func (c *Comm) HostName() string { return c.process.host.Name() }

// StepBytes returns the workload step's size, so that a scenario can vary a program's.
func (c *Comm) StepBytes() int64 { return c.process.task.Bytes }

// Using returns a handle on the same communicator whose collectives run as chosen.
func (c *Comm) Using(choice Choice) *Comm {
	choice.Radix = slices.Clone(choice.Radix)
	return &Comm{communicator: c.communicator, choice: choice, chosen: choice.describe()}
}

// member is what each rank tells the others in a split.
type member struct {
	Color, Key        int64
	Context, SlotsEnd int32
}

// Split is a collective that makes one communicator for each color, with its ranks in
// the order of their keys, and of their old ranks where keys tie. A rank whose color is
// negative joins none, and gets nil.
func (c *Comm) Split(color, key int) (*Comm, error) {
	p := c.process
	me := member{Color: int64(color), Key: int64(key), Context: p.context}
	for _, known := range p.comms {
		me.SlotsEnd = max(me.SlotsEnd, int32(known.slotsEnd))
	}
	all := make([]member, c.Size())
	if err := Allgather(c.Using(Choice{Algorithm: "bruck"}), []member{me}, all); err != nil || color < 0 {
		return nil, err
	}
	var ranks []int32
	context, firstSlot := p.context, 0
	for rank, m := range all {
		if m.Color == me.Color {
			ranks = append(ranks, int32(rank))
			context = max(context, m.Context)
			firstSlot = max(firstSlot, int(m.SlotsEnd))
		}
	}
	if context >= math.MaxUint16 {
		return nil, fmt.Errorf("split: a run has room for %d communicators", math.MaxUint16)
	}
	slices.SortStableFunc(ranks, func(a, b int32) int { return cmp.Compare(all[a].Key, all[b].Key) })
	for i, rank := range ranks {
		ranks[i] = int32(c.group.WorldRank(int(rank)))
	}
	p.context = context + 1
	return p.join(ranks, firstSlot)
}

// join makes the rank's part of a communicator in its newest context.
func (p *process) join(ranks []int32, firstSlot int) (*Comm, error) {
	id := groupID{context: p.context, leader: ranks[0]}
	g := p.job.share(id, func() *group {
		g := &group{Group: p.rank.World().Group().Derive(ranks, uint16(id.context), firstSlot), id: id, indices: map[int32]int{}}
		for i, rank := range ranks {
			g.indices[rank] = i
		}
		return g
	})
	slots, err := g.Slots()
	if err != nil {
		return nil, fmt.Errorf("split: %w", err)
	}
	c := &communicator{state: new(p.rank.Join(g.Group, g.indexOf(uint32(p.rank.ID())))), group: g}
	if slots > 0 {
		c.slotsEnd = firstSlot + slots
	}
	p.adopt(c)
	return &Comm{communicator: c}, nil
}

func (p *process) adopt(c *communicator) {
	c.process, c.history = p, &history{Context: c.group.id.context, Leader: c.group.id.leader}
	p.comms = append(p.comms, c)
	p.histories = append(p.histories, c.history)
}

// Dup is a collective that makes a new communicator of the same ranks.
func (c *Comm) Dup() (*Comm, error) { return c.Split(0, 0) }

// Free is a collective that gives up a communicator and its shared memory. Its
// collectives must have been waited for.
func (c *Comm) Free() error {
	p := c.process
	if c.communicator == p.comms[0] {
		return errors.New("the world cannot be freed")
	}
	if slices.ContainsFunc(p.requests.watched, func(r *Request) bool { return r.comm == c.communicator && !r.done() }) {
		return errors.New("free: a collective of the communicator is unfinished")
	}
	if err := Barrier(c.Using(Choice{Algorithm: "bruck"})); err != nil {
		return err
	}
	c.state.Close()
	c.freed = true
	p.comms = slices.DeleteFunc(p.comms, func(other *communicator) bool { return other == c.communicator })
	p.job.forget(c.group.id)
	return nil
}
