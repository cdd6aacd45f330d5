// Package fault declares the faults of a scenario, and injects them into a run.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Spec is one fault as a scenario gives it.
type Spec struct {
	Kind Kind `yaml:"kind" required:"true" help:"What goes wrong."`

	Rank    *int     `yaml:"rank" help:"The rank that it strikes. For a fault of the network, the cables of that rank's node."`
	Node    *int     `yaml:"node" help:"The node that it strikes: all its ranks, or all its cables."`
	Adapter string   `yaml:"adapter" help:"Narrows a node's cables to those of one adapter, by name."`
	Port    int      `yaml:"port" min:"1" help:"Narrows a node's or a switch's cables to the port of this number."`
	Link    string   `yaml:"link" help:"The cable that it strikes, by a switch's port, as in leaf1:7."`
	Switch  []string `yaml:"switch" maxlen:"65536" help:"The switches that it strikes, as in spine0 or spine[0-3]: all their cables."`

	At    *sim.Time `yaml:"at" help:"When it starts. By default at 0."`
	After *Count    `yaml:"after" help:"Starts it by a count instead of a time."`
	For   *sim.Time `yaml:"for" min:"1" help:"How long it lasts. By default for good."`

	RerouteAfter *sim.Time       `yaml:"reroute_after" help:"link_down, port_down, switch_down and adapter_removed: the time until routes go round it, where another path exists. By default 100ms."`
	Bandwidth    model.Bandwidth `yaml:"bandwidth" min:"1" help:"link_degraded: the rate that is left."`
	Rate         model.Fraction  `yaml:"rate" max:"1" help:"packet_loss: the share of packets lost on each link, in each direction."`
	Factor       float64         `yaml:"factor" min:"1" max:"1000000" help:"slow: how many times as long all work takes."`
	Load         model.Fraction  `yaml:"load" max:"0.99" help:"background_traffic: the share of each link's rate that it takes."`
	To           *int            `yaml:"to" help:"background_traffic: the node that it flows to, along the route from its own. By default it loads the cables named, both ways."`
}

// Count starts a fault once so many sends have been made.
type Count struct {
	Sends int64 `yaml:"sends" required:"true" help:"The fault hits the send after these. A send is a request posted to an adapter; for kill and slow, also a message put in shared memory."`
	Rank  *int  `yaml:"rank" help:"Counts this rank's sends. By default those of the fault's own rank or node, or else of all ranks."`
}

// given lists the keys that s has, of those that only some kinds take.
func (s *Spec) given() (keys []string) {
	for _, key := range []struct {
		name  string
		given bool
	}{
		{"rank", s.Rank != nil}, {"node", s.Node != nil}, {"link", s.Link != ""}, {"switch", len(s.Switch) > 0},
		{"adapter", s.Adapter != ""}, {"port", s.Port != 0}, {"for", s.For != nil}, {"reroute_after", s.RerouteAfter != nil},
		{"bandwidth", s.Bandwidth != 0}, {"rate", s.Rate != 0}, {"factor", s.Factor > 1}, {"load", s.Load != 0}, {"to", s.To != nil},
	} {
		if key.given {
			keys = append(keys, key.name)
		}
	}
	return keys
}

// Validate refuses keys that do not suit the kind, or each other.
func (s *Spec) Validate() error {
	k, given := s.Kind.rules(), s.given()
	var targets []string
	for _, key := range given {
		switch {
		case slices.Contains(k.targets, key):
			targets = append(targets, key)
		case key != k.needs && !slices.Contains(k.takes, key):
			return refuse(key, "%s does not take %q; remove it", s.Kind, key)
		}
	}
	switch {
	case len(targets) > 1:
		return refuse(targets[1], "a fault has one target; remove %q or %q", targets[0], targets[1])
	case len(targets) == 0 && !k.anywhere:
		return refuse("", "%s needs a target; add one of %s", s.Kind, strings.Join(k.targets, ", "))
	case k.needs != "" && !slices.Contains(given, k.needs):
		return refuse(k.needs, "%s needs a %s that has an effect, as in %s: %s", s.Kind, k.needs, k.needs, k.example)
	case s.At != nil && s.After != nil:
		return refuse("after", "a fault has one start; remove \"at\" or \"after\"")
	case s.Adapter != "" && !s.onNode():
		return refuse("adapter", "an adapter is on a node; add \"node\"")
	case s.To != nil && !s.onNode():
		return refuse("to", "traffic to a node comes from one; add \"node\"")
	case s.Port != 0 && !s.onNode() && len(s.Switch) == 0:
		return refuse("port", "a port is on a node or a switch; add one of them, or remove \"port\"")
	}
	return nil
}

func (s *Spec) onNode() bool { return s.Node != nil || s.Rank != nil }

// Error is a mistake at a key, whose path starts at the fault or at the list of them.
type Error struct {
	path, message string
}

func (e *Error) Error() string { return e.message }

// Key returns the path of the key.
func (e *Error) Key() string { return e.path }

func refuse(key, format string, args ...any) error {
	return &Error{path: key, message: fmt.Sprintf(format, args...)}
}

// under puts a mistake beneath the fault of that index.
func under(index int, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.path = strings.TrimSuffix(fmt.Sprint(index, ".", e.path), ".")
	}
	return err
}
