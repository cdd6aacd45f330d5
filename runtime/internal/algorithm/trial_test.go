package algorithm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
)

// blockMode is how the blocks of a trial are laid out.
type blockMode int

const (
	equalBlocks    blockMode = iota
	adjacentBlocks           // unequal, end to end, and known to all
	looseBlocks              // unequal, backwards with gaps, and known only to those that hold them
)

// trial is one collective, with what a plain sequential program makes of it.
type trial struct {
	// common holds all that the ranks' calls share. Unequal blocks are at most Bytes.
	common schedule.Call
	op     operator
	blocks blockMode
	seed   uint64

	random *rand.Rand
	ranks  []*rank
	want   [][]byte
}

func (t *trial) noise(n int64) []byte {
	b, state := make([]byte, n), t.random.Uint64()
	for i, w := 0, words(b); i < len(w); i++ {
		state = state*6364136223846793005 + 1442695040888963407
		w[i] = state | 1<<32
	}
	return b
}

func (t *trial) sizes() []int64 {
	sizes := slices.Repeat([]int64{t.common.Bytes}, t.common.Size)
	for i := 0; i < len(sizes) && t.blocks != equalBlocks; i++ {
		sizes[i] = elem * t.random.Int64N(t.common.Bytes/elem+1)
	}
	return sizes
}

// layOut gives a rank the layout of a buffer of all blocks and, if it holds that
// buffer, fills it. It returns where the blocks are.
func (t *trial) layOut(k *rank, space schedule.Space, sizes []int64, holds bool) func(b []byte, i int) []byte {
	layout, end := &schedule.Blocks{Offsets: make([]int64, len(sizes)), Sizes: sizes}, int64(0)
	for i := range sizes {
		if t.blocks == looseBlocks {
			i, end = len(sizes)-1-i, end+elem
		}
		layout.Offsets[i], end = end, end+sizes[i]
	}
	if holds {
		k.buffers[space] = t.noise(end)
	}
	if known := t.blocks == adjacentBlocks || t.blocks == looseBlocks && holds; known && space == schedule.In {
		k.call.InBlocks = layout
	} else if known {
		k.call.OutBlocks = layout
	}
	return func(b []byte, i int) []byte { return b[layout.Offsets[i]:][:sizes[i]] }
}

func (t *trial) setUp(op schedule.Op) {
	t.random = rand.New(rand.NewPCG(t.seed, 1))
	t.ranks = nil
	t.want = make([][]byte, t.common.Size)
	for i := range t.common.Size {
		t.ranks = append(t.ranks, &rank{call: t.common})
		t.ranks[i].call.Rank = i
	}
	switch op {
	case schedule.Barrier:
	case schedule.Bcast:
		data := t.noise(t.common.Bytes)
		for i, k := range t.ranks {
			k.buffers[schedule.Out] = t.noise(t.common.Bytes)
			t.want[i] = data
		}
		copy(t.ranks[t.common.Root].buffers[schedule.Out], data)
	case schedule.Gather, schedule.Allgather:
		t.setUpGather(op)
	case schedule.Scatter, schedule.ReduceScatter:
		t.setUpScatter(op)
	case schedule.Alltoall:
		t.setUpAlltoall()
	default:
		t.setUpReduction(op)
	}
}

func (t *trial) setUpReduction(op schedule.Op) {
	var prefixes [][]byte
	for i, k := range t.ranks {
		in := t.noise(t.common.Bytes)
		prefixes = append(prefixes, slices.Clone(in))
		if i > 0 {
			t.op.fold(prefixes[i], prefixes[i-1], in)
		}
		k.buffers[schedule.In] = in
		switch {
		case op == schedule.Reduce && i != t.common.Root:
		case t.common.InPlace:
			k.buffers[schedule.Out] = in
		default:
			k.buffers[schedule.Out] = t.noise(t.common.Bytes)
		}
	}
	for i, k := range t.ranks {
		switch {
		case op == schedule.Scan:
			t.want[i] = prefixes[i]
		case op == schedule.Exscan && i == 0:
			t.want[i] = slices.Clone(k.buffers[schedule.Out])
		case op == schedule.Exscan:
			t.want[i] = prefixes[i-1]
		case op == schedule.Allreduce || i == t.common.Root:
			t.want[i] = prefixes[len(prefixes)-1]
		}
	}
}

func (t *trial) setUpGather(op schedule.Op) {
	sizes := t.sizes()
	for i, k := range t.ranks {
		k.buffers[schedule.In] = t.noise(sizes[i])
		k.call.Bytes = sizes[i]
	}
	for i, k := range t.ranks {
		holds := op == schedule.Allgather || i == t.common.Root
		block := t.layOut(k, schedule.Out, sizes, holds)
		t.want[i] = slices.Clone(k.buffers[schedule.Out])
		for j := 0; holds && j < len(t.ranks); j++ {
			copy(block(t.want[i], j), t.ranks[j].buffers[schedule.In])
		}
	}
}

func (t *trial) setUpScatter(op schedule.Op) {
	sizes := t.sizes()
	for i, k := range t.ranks {
		k.buffers[schedule.Out] = t.noise(sizes[i])
		k.call.Bytes = sizes[i]
		holds := op == schedule.ReduceScatter || i == t.common.Root
		block := t.layOut(k, schedule.In, sizes, holds)
		for j := 0; holds && j < len(t.ranks); j++ {
			if b := block(k.buffers[schedule.In], j); op == schedule.Scatter || i == 0 {
				t.want[j] = slices.Clone(b)
			} else {
				t.op.fold(t.want[j], t.want[j], b)
			}
		}
	}
}

func (t *trial) setUpAlltoall() {
	var sent [][][]byte
	for i, k := range t.ranks {
		sizes := t.sizes()
		block := t.layOut(k, schedule.In, sizes, true)
		k.call.Bytes = sizes[i]
		sent = append(sent, nil)
		for j := range t.ranks {
			sent[i] = append(sent[i], block(k.buffers[schedule.In], j))
		}
	}
	for i, k := range t.ranks {
		var sizes []int64
		for j := range t.ranks {
			sizes = append(sizes, int64(len(sent[j][i])))
		}
		block := t.layOut(k, schedule.Out, sizes, true)
		t.want[i] = slices.Clone(k.buffers[schedule.Out])
		for j := range t.ranks {
			copy(block(t.want[i], j), sent[j][i])
		}
	}
}

// run executes the trial, checking only the contract.
func (t *trial) run(a *schedule.Algorithm) (*execution, error) {
	t.setUp(a.Op)
	e := &execution{algorithm: a, op: t.op, ranks: t.ranks}
	return e, e.run()
}

// check executes the trial, and compares each rank's result.
func (t *trial) check(a *schedule.Algorithm) (*execution, error) {
	e, err := t.run(a)
	for i := 0; err == nil && i < len(t.ranks); i++ {
		if k := t.ranks[i]; !bytes.Equal(k.buffers[schedule.Out], t.want[i]) {
			err = fmt.Errorf("%s %s: rank %d has the wrong result", a.Op, a.Name, i)
		} else if a.Op == schedule.Barrier && slices.Contains(k.heard, false) {
			err = fmt.Errorf("barrier %s: rank %d left before rank %d entered", a.Name, i, slices.Index(k.heard, false))
		}
	}
	if err != nil {
		err = fmt.Errorf("%w\ncall %+v, block mode %d", err, t.common, t.blocks)
	}
	return e, err
}
