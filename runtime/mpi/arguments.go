package mpi

import (
	"errors"
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Layout places one block for each rank in a slice, counting in elements.
type Layout struct {
	Counts []int
	// Offsets may be nil, and then the blocks lie end to end.
	Offsets []int
}

func (l *Layout) blocks(of buffer, ranks int) (*schedule.Blocks, error) {
	if len(l.Counts) != ranks || l.Offsets != nil && len(l.Offsets) != ranks {
		return nil, fmt.Errorf("the layout has %d counts and %d offsets for %d ranks", len(l.Counts), len(l.Offsets), ranks)
	}
	b := &schedule.Blocks{Offsets: make([]int64, ranks), Sizes: make([]int64, ranks)}
	var offset int64
	for rank, n := range l.Counts {
		count := int64(n)
		if l.Offsets != nil {
			offset = int64(l.Offsets[rank])
		}
		if count == 0 && l.Offsets != nil {
			continue
		}
		if count < 0 || offset < 0 || count > of.count()-offset {
			return nil, fmt.Errorf("the block of rank %d, %d elements from %d, lies outside the slice of %d", rank, count, offset, of.count())
		}
		b.Offsets[rank] = offset * of.elem
		b.Sizes[rank] = count * of.elem
		offset += count
	}
	return b, nil
}

// collective is the arguments of one call. check fills in the second group.
type collective struct {
	op                  schedule.Op
	in, out             buffer
	inLayout, outLayout *Layout
	operator            Operator
	root                int

	bytes               int64
	inBlocks, outBlocks *schedule.Blocks
	inPlace             bool
}

func (k *collective) unequal() bool { return k.inLayout != nil || k.outLayout != nil }

// check drops what only the root should have passed, and refuses what does not fit.
func (k *collective) check(rank, ranks int) error {
	if k.root < 0 || k.root >= ranks {
		return fmt.Errorf("the root is %d, but the ranks are 0 to %d", k.root, ranks-1)
	}
	if k.in.elem == 0 {
		return k.in.check()
	}
	if err := k.checkSizes(rank, ranks); err != nil {
		return err
	}
	k.inPlace = overlap(k.in.Buffer, k.out.Buffer)
	if k.inPlace && (k.op.Blockwise() || k.in.Buffer != k.out.Buffer) {
		return errors.New("in and out overlap; only reduce, allreduce and the scans may be given one slice as both")
	}
	return nil
}

// checkElements returns the reducer of an op that has one.
func (k *collective) checkElements() (*datatype.Reducer, error) {
	if err := k.in.check(); err != nil || !k.op.Reduces() {
		return nil, err
	}
	if k.operator == nil {
		return nil, errNoOperator
	}
	return k.operator.reducer(k.in.of)
}

func (k *collective) checkSizes(rank, ranks int) (err error) {
	k.bytes = k.in.Len()
	switch {
	case k.op == schedule.Bcast:
		k.bytes = k.out.Len()
	case rank != k.root && k.op == schedule.Scatter:
		k.bytes = k.out.Len()
		k.in.Buffer = host.Buffer{}
	case rank != k.root && k.op.Rooted():
		k.out.Buffer = host.Buffer{}
	case k.op == schedule.Gather, k.op == schedule.Allgather:
		k.outBlocks, err = k.allBlocks("out", k.out, k.outLayout, rank, ranks)
	case k.op == schedule.Scatter, k.op == schedule.ReduceScatter:
		k.bytes = k.out.Len()
		k.inBlocks, err = k.allBlocks("in", k.in, k.inLayout, rank, ranks)
	case k.op == schedule.Alltoall && k.unequal():
		k.inBlocks, err = k.inLayout.blocks(k.in, ranks)
		if err == nil {
			k.bytes = k.inBlocks.Sizes[rank]
			k.outBlocks, err = k.allBlocks("out", k.out, k.outLayout, rank, ranks)
		}
	case k.in.Len() != k.out.Len():
		err = fmt.Errorf("in has %d elements, but out has %d", k.in.count(), k.out.count())
	case k.op == schedule.Alltoall:
		k.bytes /= int64(ranks)
		if k.in.count()%int64(ranks) != 0 {
			err = fmt.Errorf("%d elements do not make equal blocks for %d ranks", k.in.count(), ranks)
		}
	}
	return err
}

// allBlocks checks a buffer of all blocks against the rank's own block.
func (k *collective) allBlocks(name string, all buffer, layout *Layout, rank, ranks int) (*schedule.Blocks, error) {
	own := k.bytes / all.elem
	if layout == nil {
		if all.count() != own*int64(ranks) {
			return nil, fmt.Errorf("%s has %d elements, not %d for each of %d ranks", name, all.count(), own, ranks)
		}
		return nil, nil
	}
	blocks, err := layout.blocks(all, ranks)
	if err == nil && blocks.Sizes[rank] != k.bytes {
		err = fmt.Errorf("the layout of %s gives this rank %d elements, but its own block has %d", name, layout.Counts[rank], own)
	}
	return blocks, err
}
