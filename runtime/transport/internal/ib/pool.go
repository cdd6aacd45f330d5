package ib

import (
	"errors"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/verbs"
)

// pool is registered buffers of one size.
type pool struct {
	size    int
	regions []verbs.MR
	buffers []buffer
	free    []uint32
}

type buffer struct {
	bytes []byte
	key   uint32
}

func (p *pool) grow(pd verbs.PD, n int) error {
	mr, err := pd.AllocMR(n*p.size, verbs.AccessLocalWrite)
	if err != nil {
		return fmt.Errorf("%d buffers of %d bytes: %w", n, p.size, err)
	}
	p.regions = append(p.regions, mr)
	p.free = slices.Grow(p.free, n)
	p.buffers = slices.Grow(p.buffers, n)
	memory, key := mr.Bytes(), mr.LKey()
	for i := range n {
		p.free = append(p.free, uint32(len(p.buffers)))
		p.buffers = append(p.buffers, buffer{memory[i*p.size:][:p.size], key})
	}
	return nil
}

func (p *pool) take() uint32 {
	index := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return index
}

func (p *pool) span(index uint32, n int) verbs.SGE {
	b := &p.buffers[index]
	return verbs.SGE{Addr: verbs.Address(b.bytes), Length: uint32(n), LKey: b.key}
}

// Close deregisters the buffers.
func (p *pool) Close() error {
	var errs []error
	for _, mr := range p.regions {
		errs = append(errs, mr.Close())
	}
	*p = pool{}
	return errors.Join(errs...)
}
