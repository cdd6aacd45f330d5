package psm

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
)

const devicesVariable = "PSM2_DEVICES"

// Inventory is what a host offers of Omni-Path.
type Inventory struct {
	Units []hfi1.Unit
	// Problem says why PSM2 is not available.
	Problem string
	// Devices is the user's PSM2_DEVICES, if there is one.
	Devices string
	// Nearest is the index of the first of the active units that are nearest to the rank.
	Nearest int
}

// Survey looks for an active unit, and only then loads the library, which is slow.
func Survey(h host.Host, load hfi1.Loader, s *Settings) Inventory {
	var inv Inventory
	inv.Devices, _ = h.LookupEnv(devicesVariable)
	files, err := s.files(h)
	if err == nil {
		inv.Units, err = hfi1.Discover(files)
	}
	if err == nil {
		err = inv.dropForbidden(files)
	}
	if err == nil {
		inv.findNearest(files, h.Position())
		_, err = library(load)
	}
	if err != nil {
		inv.Problem = err.Error()
	}
	return inv
}

// dropForbidden leaves the ports out of units that the user may not open, which the library
// would report only as a failure of the whole job. It is an error if no active one is left.
func (inv *Inventory) dropForbidden(files fs.FS) (forbidden error) {
	for i := range inv.Units {
		u := &inv.Units[i]
		device, err := files.Open("dev/" + u.Name)
		if err == nil {
			err = device.Close()
		}
		if errors.Is(err, fs.ErrPermission) {
			u.Ports = nil
			forbidden = fmt.Errorf("/dev/%s does not open: %w", u.Name, fs.ErrPermission)
		}
	}
	if slices.ContainsFunc(inv.Units, hfi1.Unit.Active) {
		return nil
	}
	return forbidden
}

func (inv *Inventory) findNearest(files fs.FS, rank ladder.Position) {
	least := ladder.Network
	for i, u := range inv.Units {
		if d := host.AdapterDistance(files, rank, u.Name); u.Active() && d < least {
			inv.Nearest, least = i, d
		}
	}
}

func (s *Settings) files(h host.Host) (fs.FS, error) {
	return fs.Sub(h.Files(), path.Join(".", path.Clean("/"+s.Root)))
}

func library(load hfi1.Loader) (hfi1.Library, error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	if lib.Capabilities()&hfi1.RefCount == 0 {
		return nil, fmt.Errorf("libpsm2 lacks PSM2_LIB_REFCOUNT_CAP: it needs version %s or later", hfi1.RefCountRelease)
	}
	return lib, nil
}

// StaysOnNode reports whether a job of so many ranks keeps to the library's self and
// shm devices by default.
func StaysOnNode(oneNode bool, ranks int) bool { return oneNode && ranks >= 2 }

// UsesHardware reports whether an endpoint would take a share of a hardware context.
func (inv *Inventory) UsesHardware(staysOnNode bool) bool {
	if inv.Devices == "" {
		return !staysOnNode
	}
	return inv.lists("hfi", "ips")
}

// UsesMemory reports whether ranks that share memory talk through it.
func (inv *Inventory) UsesMemory() bool {
	return inv.Devices == "" || inv.lists("shm", "shmem", "amsh")
}

// lists reports whether the user's devices include one, by any of the library's names for it.
func (inv *Inventory) lists(spellings ...string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(inv.Devices), ","), func(name string) bool { return slices.Contains(spellings, name) })
}

// FirstPort returns the first active port of the nearest unit.
func (inv *Inventory) FirstPort() (unit string, port int) {
	for _, u := range inv.Units[inv.Nearest:] {
		for _, p := range u.Ports {
			if p.Active() {
				return u.Name, p.Number
			}
		}
	}
	return "", 0
}
