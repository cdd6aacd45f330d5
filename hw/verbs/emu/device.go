package emu

import (
	"fmt"
	"math"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

const (
	maxMessage  = 1 << 30
	compVectors = 4
	physPolling = 2
	physLinkUp  = 5

	maxMcastGroups = 8192      // of one pair; assumed
	clockKHz       = 1_000_000 // timestamps count nanoseconds
)

// device is an adapter, which its node's processes share.
type device struct {
	node     *node
	spec     *model.AdapterSpec
	guid     uint64
	iwarp    bool
	removed  bool
	ports    []*port
	contexts []*context
	objects  [kinds]int

	firstQPN uint32
	pairs    []*qp // by number from firstQPN; numbers are never reused
	keys     keyTable
	domains  map[string]*xrcDomain // by file
	lastSRQN uint32
}

type port struct {
	id             model.PortID
	number         int
	device         *device
	spec           *model.PortSpec
	state          verbs.PortState
	qkeyViolations uint32
}

func (p *port) info() model.PortInfo { return p.device.node.Machine().PortInfo(p.id) }

func (p *port) String() string { return p.info().String() }

func (p *port) ethernet() bool { return p.spec.LinkLayer == model.Ethernet }

func (p *port) mtu() verbs.MTU { return verbs.MTUOf(int(p.spec.MTU)) }

func (d *device) hasXRC() bool { return d.spec.XRC && !d.iwarp }

func (d *device) pairName(number uint32) string {
	return fmt.Sprintf("QP %#x on %s %s", number, d.node.Name(), d.spec.Name)
}

func (d *device) port(op string, number int) (*port, error) {
	if number < 1 || number > len(d.ports) {
		return nil, refuse(op, syscall.EINVAL, "%s has no port %d", d.spec.Name, number)
	}
	return d.ports[number-1], nil
}

// pair returns the queue pair with that number, or nil.
func (d *device) pair(number uint32) *qp {
	if i := number - d.firstQPN; int64(i) < int64(len(d.pairs)) {
		return d.pairs[i]
	}
	return nil
}

func portState(s model.PortState) verbs.PortState {
	switch s {
	case model.PortInit:
		return verbs.PortInit
	case model.PortArmed:
		return verbs.PortArmed
	case model.PortActive:
		return verbs.PortActive
	case model.PortActiveDefer:
		return verbs.PortActiveDefer
	}
	return verbs.PortDown
}

type context struct {
	library *Library
	device  *device
	events  ring[verbs.AsyncEvent]
	domains []*xrcd
	loans   ring[*loan]
	objects [kinds]int
	locked  int64
	closed  bool
}

func (c *context) QueryDevice() (verbs.DeviceAttr, error) {
	if c.closed {
		return verbs.DeviceAttr{}, errClosed("ibv_query_device")
	}
	d, spec := c.device, c.device.spec
	attr := verbs.DeviceAttr{
		Firmware: "simrun", GUID: d.guid, VendorID: 0x02c9, VendorPartID: 4119, // ConnectX-5
		Caps: verbs.CapPortActiveEvent | verbs.CapMemWindow | verbs.CapMemWindowType2B | verbs.CapRCRNRNAKGen, Atomics: true,
		Ports: len(d.ports), CompVectors: compVectors, MaxMRSize: uint64(spec.MaxMRSize),
		MaxQP: spec.MaxQP, MaxQPWR: spec.MaxQPWR, MaxSGE: spec.MaxSGE, MaxCQ: spec.MaxCQ, MaxCQE: spec.MaxCQE,
		MaxMR: spec.MaxMR, MaxPD: spec.MaxPD, MaxAH: math.MaxInt32,
		MaxQPRdAtom: spec.MaxQPRdAtom, MaxQPInitRdAtom: spec.MaxQPRdAtom,
		MaxSRQ: spec.MaxSRQ, MaxSRQWR: spec.MaxSRQWR, MaxSRQSGE: spec.MaxSRQSGE,
		MaxMW: spec.MaxMR, MaxMcastGroups: maxMcastGroups, ClockKHz: clockKHz,
	}
	switch {
	case d.iwarp:
		attr.VendorID, attr.VendorPartID = 0x1425, 0x6407 // T62100-LP-CR
		attr.Caps &^= verbs.CapRCRNRNAKGen
		attr.Atomics = false
		attr.MaxAH = 0
		attr.MaxMcastGroups = 0
	case spec.OmniPath():
		attr.VendorID, attr.VendorPartID = 0x1175, 0x24f0
	}
	if d.hasXRC() {
		attr.Caps |= verbs.CapXRC
	}
	return attr, nil
}

func (c *context) port(op string, number int) (*port, error) {
	if c.closed {
		return nil, errClosed(op)
	}
	return c.device.port(op, number)
}

func (c *context) QueryPort(number int) (verbs.PortAttr, error) {
	p, err := c.port("ibv_query_port", number)
	if err != nil {
		return verbs.PortAttr{}, err
	}
	plan := c.library.fabric.plan
	attr := verbs.PortAttr{
		State: p.state, LinkLayer: verbs.LinkEthernet, MaxMTU: verbs.MTU4096, ActiveMTU: p.mtu(),
		GIDTableLen: len(plan.tables[p.spec]) + spareGIDs, PKeyTableLen: p.pkeyTableLen(), MaxMessage: maxMessage,
		QKeyViolations: p.qkeyViolations, PhysState: physLinkUp,
	}
	attr.Width, attr.Speed = nearestRate(p.info().Bandwidth)
	if p.state == verbs.PortDown {
		attr.PhysState = physPolling
	}
	if !p.ethernet() {
		attr.LinkLayer = verbs.LinkInfiniBand
		// No subnet manager has yet seen a port that has never been up.
		if p.spec.LID != model.AutoLID || max(p.state, portState(p.spec.State)) >= verbs.PortArmed {
			attr.LID = plan.lid(p.id, p.spec)
			attr.SMLID = min(attr.LID, 1)
		}
	}
	return attr, nil
}

// nearestRate returns the codes of width and speed that come closest to a rate, with
// four lanes if they do as well as any.
func nearestRate(rate model.Bandwidth) (width, speed uint8) {
	least := math.Inf(1)
	for _, w := range [...]uint8{2, 1, 16, 4, 8} {
		for s := uint8(1); s != 0; s <<= 1 {
			if miss := math.Abs(verbs.PortAttr{Width: w, Speed: s}.Rate() - 8*float64(rate)); miss < least {
				least, width, speed = miss, w, s
			}
		}
	}
	return width, speed
}

func (c *context) QueryGID(number, index int) (verbs.GIDEntry, error) {
	const op = "ibv_query_gid"
	p, err := c.port(op, number)
	if err != nil {
		return verbs.GIDEntry{}, err
	}
	return c.library.fabric.plan.entry(op, p, index)
}

func (c *context) raise(event verbs.AsyncEvent) {
	*c.events.push() = event
	c.library.notify(Notice{Context: c})
}

func (c *context) NextEvent() (verbs.AsyncEvent, bool) {
	if c.closed || c.events.len() == 0 {
		return verbs.AsyncEvent{}, false
	}
	return c.events.pop(), true
}

// eachPair yields the context's open queue pairs.
func (c *context) eachPair(yield func(*qp) bool) {
	for _, q := range c.device.pairs {
		if q != nil && q.context == c && !q.released && !yield(q) {
			return
		}
	}
}

func (c *context) Close() error {
	if !c.closed {
		c.release("")
	}
	return nil
}
