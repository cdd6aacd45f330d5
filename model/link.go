package model

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/sim"
)

// link is one direction of a cable or bus. Four fit in a cache line.
type link struct {
	freeAt   sim.Time // for the next lone packet
	to       place
	class    classID // when healthy
	shared   bool    // long messages are on it, so it has an entry in shares
	troubled bool    // it has an entry in troubles
}

// linkClass is what many links have in common.
type linkClass struct {
	perByte PerByte
	latency sim.Time // to the next link, or to the node
	gap     sim.Time
}

type classID uint16

// class returns what a link is like now.
func (f *fabric) class(id int32) *linkClass {
	if f.links[id].troubled {
		return &f.troubles[id].impaired
	}
	return &f.classes[f.links[id].class]
}

// classifier numbers the classes of a fabric. Neighbouring links mostly have the same.
type classifier struct {
	all    []linkClass
	ids    map[linkClass]classID
	recent [2]classID
}

func (c *classifier) of(class linkClass) classID {
	for _, id := range c.recent {
		if int(id) < len(c.all) && c.all[id] == class {
			return id
		}
	}
	id, known := c.ids[class]
	if !known {
		id, c.all = classID(len(c.all)), append(c.all, class)
		c.ids[class] = id
	}
	c.recent = [2]classID{id, c.recent[0]}
	return id
}

func (c *classifier) check() error {
	if limit := math.MaxUint16 + 1; len(c.all) > limit {
		return fmt.Errorf("the links have %d different pairs of rate and latency, and the limit is %d; round the rates", len(c.all), limit)
	}
	return nil
}
