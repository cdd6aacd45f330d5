package ib

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

// Sizes are the sizes of one adapter's queues.
type Sizes struct {
	SRQ                              bool
	CQ, SRQMax                       int
	SendWQE, RecvWQE, SGE, ReadDepth int
}

// minCQ leaves a few entries each for handshakes, receives and sends.
const minCQ = 8

// fit checks the settings against a device's limits.
func (c *chooser) fit(d *Device) Sizes {
	within := func(name string, w SizeRequest, limitName string, limit int) int {
		switch {
		case w.Value <= limit:
			return w.Value
		case w.Set:
			c.violate("%s is %d, above %s %d of %s: lower it", name, w.Value, limitName, limit, d.Name)
		case limit < 1:
			c.violate("%s needs at least 1, and %s of %s is %d", name, limitName, d.Name, limit)
		default:
			c.Lowered = append(c.Lowered, fmt.Sprintf("%s lowered from %d to %s %d of %s", name, w.Value, limitName, limit, d.Name))
		}
		return limit
	}
	a := &d.Attr
	z := Sizes{SRQ: c.UseSRQ || c.XRC}
	if z.SRQ && !c.SRQSet && !c.XRC && (a.MaxSRQ == 0 || a.MaxSRQWR == 0) {
		z.SRQ = false
		c.Lowered = append(c.Lowered, fmt.Sprintf("%s turned off: %s has no shared receive queues", useSRQName, d.Name))
	}
	if z.SRQ && !c.SRQSet && !c.XRC && d.IWARP {
		z.SRQ = false
		c.Lowered = append(c.Lowered, fmt.Sprintf("%s turned off: %s is iWARP, where running out of receives ends a connection", useSRQName, d.Name))
	}
	z.ReadDepth = within(readDepthName, c.Settings.ReadDepth, "max_qp_rd_atom", a.MaxQPRdAtom)
	z.CQ = within(cqSizeName, c.CQSize, "max_cqe", a.MaxCQE)
	z.SendWQE = within(sendWQEName, c.SendWQE, "max_qp_wr", a.MaxQPWR)
	if z.SRQ {
		z.SGE = within(sgeName, c.SGE, "max_srq_sge", a.MaxSRQSGE)
		z.SRQMax = within(srqMaxName, c.SRQMax, "max_srq_wr", a.MaxSRQWR)
	} else {
		z.SGE = within(sgeName, c.SGE, "max_sge", a.MaxSGE)
		z.RecvWQE = within(recvWQEName, c.RecvWQE, "max_qp_wr", a.MaxQPWR)
		if z.RecvWQE < minRecvWQE {
			c.violate("%s comes to %d on %s, and must be at least %d", recvWQEName, z.RecvWQE, d.Name, minRecvWQE)
		}
	}
	if z.CQ < minCQ {
		c.violate("%s comes to %d on %s, whose max_cqe is %d, and must be at least %d", cqSizeName, z.CQ, d.Name, a.MaxCQE, minCQ)
	}
	if c.XRC && a.Caps&verbs.CapXRC == 0 {
		c.violate("%s is 1, and %s has no XRC capability: unset it", xrcName, d.Name)
	}
	return z
}

const (
	// minWindow is the fewest credits that a peer is given.
	minWindow = 2
	// creditBuffers is how many receives beyond its window a peer may use, for
	// messages that only return credits. Each returns over half a window.
	creditBuffers = 2
	minRecvWQE    = minWindow + creditBuffers
)
