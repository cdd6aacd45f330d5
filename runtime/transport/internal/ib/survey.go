// Package ib is the verbs transport, for InfiniBand, RoCE and iWARP. It finds the
// adapters, chooses among them as MVAPICH2 does, and carries messages over reliable
// connections.
package ib

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/internal/ladder"
)

// Inventory is everything that a host's verbs library lists.
type Inventory struct {
	Devices []Device
	// Problem says why devices could not be listed.
	Problem string
}

// Device is an adapter.
type Device struct {
	Name  string
	IWARP bool
	Attr  verbs.DeviceAttr
	Ports []Port
	// Distance is that from the rank. It is found only where there is a choice of devices.
	Distance ladder.Level
	// Problem says why the device could not be opened or queried.
	Problem string
}

// Port is a port of an adapter.
type Port struct {
	Number int
	Attr   verbs.PortAttr
	// GIDs holds the entries of the GID table that are not empty.
	GIDs []GID
	// PKeys is its table of partition keys. It has at least one entry, unless there is a Problem.
	PKeys []verbs.PKey
	// Problem and GIDProblem say why the port, or its GID table, could not be queried.
	Problem, GIDProblem string
}

// GID is an entry of a GID table.
type GID struct {
	Index int
	verbs.GIDEntry
}

// Survey queries every device and port, and leaves nothing open.
func Survey(lib verbs.Library) Inventory {
	listed, err := lib.Devices()
	if err != nil {
		return Inventory{Problem: err.Error()}
	}
	devices := make([]Device, len(listed))
	for i, l := range listed {
		d := &devices[i]
		d.IWARP = l.Transport == verbs.TransportIWARP || strings.HasPrefix(l.Name, "cxgb")
		d.Name = l.Name
		if err := d.query(lib); err != nil {
			d.Problem = err.Error()
		}
	}
	return Inventory{Devices: devices}
}

// Locate finds how far each of several devices is from a rank.
func (inv *Inventory) Locate(h host.Host) {
	if len(inv.Devices) < 2 {
		return
	}
	files := h.Files()
	for i := range inv.Devices {
		inv.Devices[i].Distance = host.AdapterDistance(files, h.Position(), inv.Devices[i].Name)
	}
}

func (d *Device) query(lib verbs.Library) (err error) {
	ctx, err := lib.Open(d.Name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ctx.Close()) }()
	if d.Attr, err = ctx.QueryDevice(); err != nil {
		return err
	}
	d.Ports = make([]Port, d.Attr.Ports)
	for i := range d.Ports {
		d.Ports[i] = queryPort(ctx, i+1)
	}
	return nil
}

func queryPort(ctx verbs.Context, number int) Port {
	attr, err := ctx.QueryPort(number)
	if err != nil {
		return Port{Number: number, Problem: err.Error()}
	}
	pkeys, err := queryPKeys(ctx, number, attr.PKeyTableLen)
	if err != nil {
		return Port{Number: number, Problem: err.Error()}
	}
	p := Port{Number: number, Attr: attr, PKeys: pkeys}
	for i := range attr.GIDTableLen {
		entry, err := ctx.QueryGID(number, i)
		switch {
		case err == nil:
			p.GIDs = append(p.GIDs, GID{i, entry})
		case !errors.Is(err, syscall.ENODATA):
			p.GIDProblem = fmt.Sprintf("GID %d: %v", i, err)
			return p
		}
	}
	return p
}

// Layer is the kind of network that a port is on.
type Layer string

// The kinds of network.
const (
	InfiniBand Layer = "InfiniBand"
	RoCE       Layer = "RoCE"
	IWARP      Layer = "iWARP"
)

// Layer returns the kind of network of one of the device's ports.
func (d *Device) Layer(p *Port) Layer {
	switch {
	case d.IWARP:
		return IWARP
	case p.Attr.LinkLayer == verbs.LinkEthernet:
		return RoCE
	}
	return InfiniBand
}

// Type names the family of the device, from its name and, for Mellanox, its link rate.
func (d *Device) Type() string {
	families := [...]struct{ prefix, name string }{
		{"mlx", "Mellanox"}, {"mthca", "Mellanox"}, {"ipath", "QLogic"}, {"qib", "QLogic"},
		{"hfi1", "Omni-Path"}, {"ehca", "IBM"}, {"cxgb", "Chelsio"}, {"nes", "Intel iWARP"},
		{"qedr", "Marvell"}, {"bnxt", "Broadcom"}, {"rxe", "Soft-RoCE"},
	}
	for _, f := range families {
		switch {
		case !strings.HasPrefix(d.Name, f.prefix):
		case f.name == "Mellanox":
			return f.name + d.generation()
		default:
			return f.name
		}
	}
	return "unknown"
}

// generation is told by the speed of one lane, which a narrow link does not change.
func (d *Device) generation() string {
	names := map[uint8]string{1: " SDR", 2: " DDR", 4: " QDR", 8: " FDR10", 16: " FDR", 32: " EDR", 64: " HDR", 128: " NDR"}
	for _, p := range d.Ports {
		if p.Attr.State == verbs.PortActive && p.Attr.LinkLayer != verbs.LinkEthernet {
			return names[p.Attr.Speed]
		}
	}
	return ""
}
