package transport

import (
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/psm"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Hardware is what a launcher hands to one rank.
type Hardware struct {
	Host host.Host
	// Memory is not needed by [Probe].
	Memory shm.Memory
	// Verbs and PSM2 load the libraries, or say in one line why they cannot.
	// They may be called more than once.
	Verbs func() (verbs.Library, error)
	PSM2  hfi1.Loader
}

// ShmAddress is equal for ranks that run on one kernel and in one IPC namespace.
type ShmAddress = sm.Address

// NewShmAddress returns the address of a process in an IPC namespace of a system.
func NewShmAddress(system, ipcNamespace uint64) ShmAddress {
	return sm.NewAddress(system, ipcNamespace)
}

// Card is what a rank tells the others about itself. It travels as JSON. Ranks of one
// node and container may share a card, and cards of like nodes their Findings.
type Card struct {
	Identity
	// Denied is nil if nothing was.
	Denied   *Denials
	Findings *Findings
}

func (c *Card) denied() Denials {
	if c.Denied == nil {
		return Denials{}
	}
	return *c.Denied
}

// node tells machines apart. Containers may have their own host names, so those count
// only where attaching failed, as it does between clones that have one boot id.
type node struct {
	system uint64
	host   string
}

func (c *Card) node() node {
	if c.denied().AttachForeign != "" {
		return node{c.Shm.System(), c.Host}
	}
	return node{system: c.Shm.System()}
}

// Identity says where a rank runs.
type Identity struct {
	Host          string
	Shm           ShmAddress
	UserNamespace uint64
}

// Denials are what the kernel refused when a rank tried its neighbours' memory. Each
// is the reason, or empty.
type Denials struct {
	// Attach is about ranks of the same Identity, and AttachForeign about those that
	// have only the same address.
	Attach, AttachForeign string
	SingleCopy            string
}

// Findings are a rank's settings and the devices that it found.
type Findings struct {
	Settings *Settings
	Verbs    ib.Inventory
	PSM2     psm.Inventory
}

// Identify reads where a rank runs.
func Identify(h host.Host) Identity {
	files, name := h.Files(), h.Name()
	return Identity{Host: name, Shm: sm.ReadAddress(files, name), UserNamespace: sm.UserNamespace(files)}
}

const notAllowed = "the parameter transports leaves it out"

// Probe looks for the devices of the allowed transports. It leaves nothing open.
func Probe(hw Hardware, s *Settings) *Findings {
	f := &Findings{Settings: s, Verbs: ib.Inventory{Problem: notAllowed}, PSM2: psm.Inventory{Problem: notAllowed}}
	if s.Allowed[Verbs] {
		if lib, err := hw.Verbs(); err != nil {
			f.Verbs.Problem = err.Error()
		} else {
			f.Verbs = ib.Survey(lib)
			f.Verbs.Locate(hw.Host)
		}
	}
	if s.Allowed[PSM2] {
		f.PSM2 = psm.Survey(hw.Host, hw.PSM2, &s.PSM2)
	}
	return f
}
