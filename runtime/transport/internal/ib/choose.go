package ib

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
)

// maxAdapters is how many devices one rank uses at most.
const maxAdapters = 4

// Choice is the adapters and ports that a rank uses.
type Choice struct {
	Adapters []Adapter
	// Rails are ordered by adapter, then port, the best first.
	Rails []Rail
	// Warnings tell of requests that were clamped, and of devices and ports passed over.
	Warnings []string
	// Lowered tells of defaults that were lowered to a device's limit.
	Lowered []string
}

// ReadDepth returns how many reads each of the rank's queue pairs can have in flight.
func (c *Choice) ReadDepth() int {
	depth := math.MaxUint8
	for _, a := range c.Adapters {
		depth = min(depth, a.ReadDepth)
	}
	return depth
}

// Adapter is a chosen device with the sizes that fit it.
type Adapter struct {
	*Device
	Sizes
}

// Rail is a chosen port.
type Rail struct {
	Adapter int // index in the choice
	Device  string
	Port    int
	Layer   Layer
	LID     uint16
	MTU     verbs.MTU
	Rate    int64 // nominal, in Mb/s
	// PKey is the key of its queue pairs, at that index of the port's table.
	PKey      verbs.PKey
	PKeyIndex uint16
	// GIDs are the addresses that the port may use.
	GIDs []GID
	// Forced says that the user named the one GID.
	Forced bool
}

func (r *Rail) String() string { return fmt.Sprintf("%s:%d", r.Device, r.Port) }

// Reach tells which ports lead to the other ranks.
type Reach struct {
	// Common reports whether a port is on a network that every rank is on.
	Common func(*Rail) bool
	// Required makes the other ports unusable. Without it, Common only explains a choice.
	Required bool
}

// Choose picks adapters and ports. It is a pure function.
func Choose(inv *Inventory, s *Settings, reach Reach) (*Choice, error) {
	switch {
	case inv.Problem != "":
		return nil, errors.New(inv.Problem)
	case len(inv.Devices) == 0:
		return nil, errors.New("no verbs device was found")
	case s.Port > 0 && s.PortCount > 1:
		return nil, fmt.Errorf("%s names port %d, but %s asks for %d ports: unset one", portName, s.Port, portCountName, s.PortCount)
	}
	c := &chooser{Settings: s, reach: reach}
	pick := c.best
	if len(s.Devices) > 0 {
		pick = c.named
	}
	devices, err := pick(inv.Devices)
	if err != nil {
		return nil, err
	}
	for _, d := range devices {
		c.addRails(d)
		c.Adapters = append(c.Adapters, Adapter{d, c.fit(d)})
	}
	if len(c.violations) > 0 {
		return nil, errors.New(strings.Join(c.violations, "; "))
	}
	return &c.Choice, nil
}

// UsableRails returns every port that could be chosen.
func UsableRails(inv *Inventory, s *Settings) []Rail {
	c := chooser{Settings: s}
	var rails []Rail
	for i := range inv.Devices {
		d := &inv.Devices[i]
		for j := range d.Ports {
			if c.unusable(d, &d.Ports[j]) == "" {
				rails = append(rails, c.rail(d, &d.Ports[j]))
			}
		}
	}
	return rails
}

type chooser struct {
	*Settings
	Choice
	reach      Reach
	violations []string
}

func (c *chooser) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func (c *chooser) violate(format string, args ...any) {
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
}

func (c *chooser) named(all []Device) ([]*Device, error) {
	var devices []*Device
	for _, name := range c.Devices {
		i := slices.IndexFunc(all, func(d Device) bool { return d.Name == name })
		switch {
		case i < 0:
			return nil, fmt.Errorf("%s names %s, which does not exist; found %s", devicesName, name, names(all))
		case all[i].Problem != "":
			return nil, fmt.Errorf("%s names %s, which does not open (%s); found %s", devicesName, name, all[i].Problem, names(all))
		case !slices.Contains(devices, &all[i]):
			devices = append(devices, &all[i])
		}
	}
	if len(devices) > maxAdapters {
		c.warn("%s names %d devices, and at most %d are used", devicesName, len(devices), maxAdapters)
		devices = devices[:maxAdapters]
	} else if c.DeviceCount > len(devices) {
		c.warn("%s asks for %d devices; using the %d that %s names", deviceCountName, c.DeviceCount, len(devices), devicesName)
	}
	return devices, nil
}

func names(devices []Device) string {
	list := make([]string, len(devices))
	for i, d := range devices {
		list[i] = d.Name
	}
	return strings.Join(list, ", ")
}

func (c *chooser) best(all []Device) ([]*Device, error) {
	var devices []*Device
	var skipped []string
	for _, d := range c.rankDevices(all) {
		if len(devices) == min(c.DeviceCount, maxAdapters) {
			break
		}
		if why := c.unusableDevice(d); why != "" {
			skipped = append(skipped, d.Name+": "+why)
			c.warn("skipped %s: %s", d.Name, why)
			continue
		}
		devices = append(devices, d)
	}
	c.explainDevices(all, devices)
	switch {
	case len(devices) == 0:
		return nil, fmt.Errorf("no device has a usable port (%s)", strings.Join(skipped, "; "))
	case len(devices) == maxAdapters && c.DeviceCount > maxAdapters:
		c.warn("%s asks for %d devices, and at most %d are used", deviceCountName, c.DeviceCount, maxAdapters)
	case len(devices) < c.DeviceCount:
		c.warn("%s asks for %d devices; using the %d that can be", deviceCountName, c.DeviceCount, len(devices))
	}
	return devices, nil
}

// unusableDevice says why no port of d is usable, or returns "".
func (c *chooser) unusableDevice(d *Device) string {
	if d.Problem != "" {
		return "it does not open (" + d.Problem + ")"
	}
	if len(d.Ports) == 0 {
		return "it has no port"
	}
	reasons := make([]string, len(d.Ports))
	for i := range d.Ports {
		reasons[i] = c.unusable(d, &d.Ports[i])
		if reasons[i] == "" {
			return ""
		}
	}
	return strings.Join(reasons, ", ")
}
