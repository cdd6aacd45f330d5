package hfi1

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Unit is an adapter that has a device file.
type Unit struct {
	Name string // such as hfi1_0
	// Contexts counts the hardware contexts that users may have, or is 0 if sysfs does not say.
	Contexts int
	Ports    []Port
}

// Port is a port whose state could be read.
type Port struct {
	Number int
	State  string // as sysfs spells it, such as "4: ACTIVE"
}

// Active reports whether the port is in state 4, which "5: ACTIVE_DEFER" is not.
func (p Port) Active() bool {
	number, _, _ := strings.Cut(p.State, ":")
	return number == "4"
}

// Active reports whether some port of the unit is.
func (u Unit) Active() bool { return slices.ContainsFunc(u.Ports, Port.Active) }

// Discover lists the units under root, which holds dev and sys. If none has an
// active port it returns the reason too. It never loads the library or waits.
func Discover(root fs.FS) ([]Unit, error) {
	var units []Unit
	var states []string
	for _, n := range numbered(root, "dev", "hfi1_") {
		u := readUnit(root, "hfi1_"+strconv.Itoa(n))
		units = append(units, u)
		if len(u.Ports) == 0 {
			states = append(states, u.Name+" has no port with a readable state")
		}
		for _, p := range u.Ports {
			states = append(states, fmt.Sprintf("%s port %d is in state %s", u.Name, p.Number, p.State))
		}
	}
	switch {
	case len(units) == 0:
		return nil, errors.New("no Omni-Path device: there is no /dev/hfi1_N")
	case !slices.ContainsFunc(units, Unit.Active):
		return units, fmt.Errorf("no Omni-Path port is active: %s", strings.Join(states, ", "))
	}
	return units, nil
}

func readUnit(root fs.FS, name string) Unit {
	u := Unit{Name: name}
	dir := path.Join("sys/class/infiniband", name)
	if text, err := fs.ReadFile(root, path.Join(dir, "nctxts")); err == nil {
		if n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16); err == nil {
			u.Contexts = int(n)
		}
	}
	for _, n := range numbered(root, path.Join(dir, "ports"), "") {
		if text, err := fs.ReadFile(root, path.Join(dir, "ports", strconv.Itoa(n), "state")); err == nil {
			u.Ports = append(u.Ports, Port{Number: n, State: strings.TrimSpace(string(text))})
		}
	}
	return u
}

// numbered returns, in order, each N for which dir holds an entry named prefix and N.
func numbered(root fs.FS, dir, prefix string) []int {
	entries, _ := fs.ReadDir(root, dir) // a folder that cannot be read lists nothing
	var numbers []int
	for _, e := range entries {
		digits, ok := strings.CutPrefix(e.Name(), prefix)
		if n, err := strconv.ParseUint(digits, 10, 16); ok && err == nil {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return numbers
}

// MaxRanksPerContext is how many ranks can share one hardware context.
const MaxRanksPerContext = 8

// CheckContexts reports whether so many ranks of a node can share the contexts of
// its active units. Where sysfs gives no count, the library finds out at Open.
func CheckContexts(units []Unit, localRanks int) error {
	available := 0
	for _, u := range units {
		if !u.Active() {
			continue
		}
		if u.Contexts == 0 {
			return nil
		}
		available += u.Contexts
	}
	if needed := (localRanks + MaxRanksPerContext - 1) / MaxRanksPerContext; needed > available {
		return fmt.Errorf("%d ranks need %d hardware contexts, at %d ranks to each, and %d are available",
			localRanks, needed, MaxRanksPerContext, available)
	}
	return nil
}
