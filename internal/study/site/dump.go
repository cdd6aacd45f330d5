package site

import (
	"hash/fnv"
	"strconv"
)

// deviceKind is what sits at the end of a cable.
type deviceKind byte

const (
	switchDevice  deviceKind = 'S'
	adapterDevice deviceKind = 'H'
	routerDevice  deviceKind = 'R'
)

func kindOf(word string) deviceKind {
	switch word[0] {
	case 'S', 's':
		return switchDevice
	case 'R', 'r':
		return routerDevice
	}
	return adapterDevice
}

// portID names a port.
type portID struct {
	device uint64 // a GUID
	port   int
}

// portRecord is what a dump of a fabric says of one port with a cable. Both ends have one.
type portRecord struct {
	at          place
	id, peer    portID
	kind        deviceKind
	description string
	system      uint64 // shared by the ports of one card
	guid        uint64 // of an adapter's port, or 0 if the dump does not say
	lid         int
	rate        rate
}

// dumps are the ports of all the subnets that have been read.
type dumps struct {
	ports    []portRecord
	index    map[portID]int
	omniPath bool
}

// maxDumpPorts bounds the cabled ports of all dumps. An InfiniBand subnet has under 49,152 devices.
const maxDumpPorts = 1 << 21

// decimal and hex convert what a pattern has matched; no match is 0.
func decimal(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64)
	return n
}

// madeUpGUID stands in for the GUID of a device that a file knows only by a name.
func madeUpGUID(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

const dumpAgain = "the file seems cut short or edited; save the whole output again"

// add takes in one file's ports. That every cable was seen from both ends is what shows that the file is whole.
func (d *dumps) add(records []portRecord, last place) error {
	switch {
	case len(records) == 0:
		return last.errorf("the file ends before any cable: %s", dumpAgain)
	case len(d.ports)+len(records) > maxDumpPorts:
		return last.errorf("there are more than %d ports with a cable, which is the limit; leave out some subnets", maxDumpPorts)
	case d.index == nil:
		d.index = make(map[portID]int, len(records))
	}
	first := len(d.ports)
	for _, p := range records {
		switch i, twice := d.index[p.id]; {
		case twice && i < first:
			return place{last.file, 1}.errorf("%s has described the fabric already; give one dump of each subnet", d.ports[i].at.file)
		case twice:
			return p.at.errorf("port %d of 0x%x was listed on line %d already; keep one dump of a subnet", p.id.port, p.id.device, d.ports[i].at.line)
		case p.id.port == 0:
			return p.at.errorf("port 0 cannot have a cable: %s", dumpAgain)
		}
		d.index[p.id] = len(d.ports)
		d.ports = append(d.ports, p)
	}
	kinds := map[uint64]deviceKind{}
	for _, p := range records {
		i, listed := d.index[p.peer]
		switch {
		case !listed:
			return last.errorf("the file ends without port %d of 0x%x, where the cable on line %d leads: %s", p.peer.port, p.peer.device, p.at.line, dumpAgain)
		case d.ports[i].peer != p.id || p.peer == p.id:
			return p.at.errorf("line %d has another cable in the port where this one leads: %s", d.ports[i].at.line, dumpAgain)
		case kinds[p.id.device] != 0 && kinds[p.id.device] != p.kind:
			return p.at.errorf("0x%x is listed as two kinds of device: %s", p.id.device, dumpAgain)
		}
		kinds[p.id.device] = p.kind
	}
	return nil
}
