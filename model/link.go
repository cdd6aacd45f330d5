package model

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/sim"
)

// link is one direction of a cable or bus. Four fit in a cache line.
type link struct {
	freeAt  sim.Time // for the next lone packet
	to      place
	class   classID // when healthy
	queued  bool    // lone packets must heed its output
	faulted bool    // it has an entry in linkFaults
}

// linkClass is what many links have in common.
type linkClass struct {
	linkKind
	flowControl
}

// linkKind is the figures from which a class follows.
type linkKind struct {
	perByte PerByte
	latency sim.Time // to the next link, or to the node
	gap     sim.Time
	pauses  bool // its flow control is Ethernet's, and not by credits
}

// noLink is where a message comes from to its first link.
const noLink int32 = -1

type classID uint16

// class returns what a link is like now.
func (f *fabric) class(id int32) *linkClass {
	if f.links[id].faulted {
		return &f.linkFaults[id].impaired
	}
	return f.healthy(id)
}

func (f *fabric) healthy(id int32) *linkClass { return &f.classes[f.links[id].class] }

// classifier numbers the classes of a fabric. Neighbouring links mostly have the same.
type classifier struct {
	buffer     Bytes
	all        []linkClass
	ids        map[linkKind]classID
	recent     [2]classID
	recentKeys [2]linkKind
}

func (c *classifier) of(kind linkKind) classID {
	for i, id := range c.recent {
		if int(id) < len(c.all) && c.recentKeys[i] == kind {
			return id
		}
	}
	id, known := c.ids[kind]
	if !known {
		id = classID(len(c.all))
		c.all = append(c.all, linkClass{kind, newFlowControl(kind, c.buffer)})
		c.ids[kind] = id
	}
	c.recent, c.recentKeys = [2]classID{id, c.recent[0]}, [2]linkKind{kind, c.recentKeys[0]}
	return id
}

func (c *classifier) check() error {
	if limit := math.MaxUint16 + 1; len(c.all) > limit {
		return fmt.Errorf("the links have %d different pairs of rate and latency, and the limit is %d; round the rates", len(c.all), limit)
	}
	return nil
}

// busy returns how long a packet that takes wire to send keeps the link. An acknowledgement takes none.
func (c *linkClass) busy(wire sim.Time) sim.Time {
	if wire == 0 {
		return 0
	}
	return max(wire, c.gap)
}
