package mpi

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// shape is all that the plan of a collective depends on. Its buffers are no part of it.
type shape struct {
	bytes    int64
	root     int
	op       schedule.Op
	unequal  bool
	operator Operator
	element  reflect.Type
	choice   string
}

func (s *shape) fits(k *collective, choice string) bool {
	return s.op == k.op && s.bytes == k.bytes && s.root == k.root && s.unequal == k.unequal() &&
		s.element == k.in.of && s.operator == k.operator && s.choice == choice
}

// prepared is what the calls of one shape have in common.
type prepared struct {
	shape shape
	plan  *coll.Plan
	call  call
	// digest is that of call.
	digest uint64
}

// maxPrepared bounds the shapes that a group keeps. When it has so many, it starts afresh.
const maxPrepared = 1 << 12

// preparedCalls are those of one group. Its ranks may ask from several threads.
type preparedCalls struct {
	mu      sync.Mutex
	byShape map[shape]*prepared
}

// prepare checks a call and returns its plan. That is made once for all ranks of the
// process, and each remembers its last few without asking the others.
func (c *Comm) prepare(k *collective) (*prepared, error) {
	if c.freed {
		return nil, errFreed
	}
	if c.choice.Segment < 0 {
		return nil, fmt.Errorf("the segment size is %d", c.choice.Segment)
	}
	if err := k.check(c.Rank(), c.Size()); err != nil {
		return nil, err
	}
	for _, known := range &c.recent {
		if known != nil && known.shape.fits(k, c.chosen) {
			return known, nil
		}
	}
	s := shape{bytes: k.bytes, root: k.root, op: k.op, unequal: k.unequal(), operator: k.operator, element: k.in.of, choice: c.chosen}
	made, err := c.group.prepare(s, k, &c.choice)
	if err != nil {
		return nil, err
	}
	copy(c.recent[1:], c.recent[:])
	c.recent[0] = made
	c.reportFallbacks(made.call, made.plan)
	return made, nil
}

func (g *group) prepare(s shape, k *collective, choice *Choice) (*prepared, error) {
	all := &g.prepared
	all.mu.Lock()
	defer all.mu.Unlock()
	if known := all.byShape[s]; known != nil {
		return known, nil
	}
	reducer, err := k.checkElements()
	if err != nil {
		return nil, err
	}
	plan, err := g.Plan(coll.Request{
		Op: k.op, Bytes: k.bytes, Root: k.root, Reducer: reducer, Unequal: s.unequal,
		Algorithm: choice.Algorithm, Radix: choice.Radix, Segment: choice.Segment,
	})
	if err != nil {
		return nil, err
	}
	if all.byShape == nil || len(all.byShape) >= maxPrepared {
		all.byShape = map[shape]*prepared{}
	}
	made := &prepared{shape: s, plan: plan, call: newCall(k, s.choice)}
	made.digest = made.call.digest()
	all.byShape[s] = made
	return made, nil
}

// reportFallbacks has rank 0 look once at each distinct call, up to a bound.
func (c *Comm) reportFallbacks(made call, plan *coll.Plan) {
	made.Root = 0
	if c.Rank() != 0 || c.warned[made] || len(c.warned) >= keptCalls {
		return
	}
	if c.warned == nil {
		c.warned = map[call]bool{}
	}
	c.warned[made] = true
	c.process.job.warn(plan.Warnings())
}
