package ib

import (
	"errors"
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

// regionCache keeps users' buffers registered between messages, because pinning pages
// takes longer than sending them. It refers to each buffer, so the collector cannot
// hand out the same addresses for other memory.
type regionCache struct {
	adapters []adapter
	keep     int // idle regions
	slots    []region
	idle     int
	clock    uint64
	made     int
	err      error // of evictions
}

// region is a buffer that is registered with every adapter. A vacant one has no bytes.
type region struct {
	bytes []byte
	mrs   [maxAdapters]verbs.MR
	users int
	used  uint64
}

func (r *region) covers(buf []byte) bool {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(r.bytes)))
	at := uintptr(unsafe.Pointer(unsafe.SliceData(buf)))
	return at >= start && at-start+uintptr(len(buf)) <= uintptr(len(r.bytes))
}

// acquire returns the slot of a region that covers buf, which is not empty.
func (c *regionCache) acquire(buf []byte) (slot int, err error) {
	slot = len(c.slots)
	for i := range c.slots {
		switch r := &c.slots[i]; {
		case r.bytes == nil:
			slot = i
		case r.covers(buf):
			r.users++
			if r.users == 1 {
				c.idle--
			}
			return i, nil
		}
	}
	if slot == len(c.slots) {
		c.slots = append(c.slots, region{})
	}
	r := &c.slots[slot]
	err = c.register(r, buf)
	if err != nil && c.evictAll() {
		err = c.register(r, buf)
	}
	return slot, err
}

func (c *regionCache) register(r *region, buf []byte) (err error) {
	for i := range c.adapters {
		if r.mrs[i], err = orNil(c.adapters[i].pd.RegMR(buf, verbs.AccessLocalWrite|verbs.AccessRemoteRead)); err != nil {
			c.drop(r)
			return err
		}
	}
	r.bytes, r.users = buf, 1
	c.made++
	return nil
}

// release ends one use of a region. Beyond what the cache keeps, the idlest goes.
func (c *regionCache) release(slot int) error {
	r := &c.slots[slot]
	c.clock++
	r.used = c.clock
	r.users--
	if r.users > 0 {
		return c.err
	}
	c.idle++
	if c.idle > c.keep {
		for i := range c.slots {
			if other := &c.slots[i]; other.bytes != nil && other.users == 0 && other.used < r.used {
				r = other
			}
		}
		c.drop(r)
		c.idle--
	}
	return c.err
}

// evictAll unlocks the memory of every idle region, and reports whether there was one.
func (c *regionCache) evictAll() bool {
	had := c.idle > 0
	for i := 0; c.idle > 0; i++ {
		if r := &c.slots[i]; r.bytes != nil && r.users == 0 {
			c.drop(r)
			c.idle--
		}
	}
	return had
}

func (c *regionCache) drop(r *region) {
	for _, mr := range r.mrs {
		if mr != nil {
			c.err = errors.Join(c.err, mr.Close())
		}
	}
	*r = region{}
}

func (c *regionCache) close() error {
	for i := range c.slots {
		c.drop(&c.slots[i])
	}
	err := c.err
	*c = regionCache{}
	return err
}
