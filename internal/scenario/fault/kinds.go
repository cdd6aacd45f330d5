package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/sim"
)

// Kind is what goes wrong.
type Kind string

// rules is all that there is to a kind. A new kind is one more entry of kinds.
type rules struct {
	name Kind
	// targets are the keys of which one says where it strikes, unless it may be anywhere.
	targets  []string
	anywhere bool
	// takes are its further keys, and needs the one that it cannot do without.
	takes          []string
	needs, example string
	// loses says that messages are lost, and have to be sent again.
	loses bool
	// onRanks says that it strikes ranks and not cables.
	onRanks bool
	prepare func(f *fault) (effect, error)
}

// effect is what a fault does. Any of it may be nil.
type effect struct {
	// foresee is told the times as soon as they are known, for cores run ahead of the kernel.
	foresee    func(from, until sim.Time)
	begin, end func()
}

func kinds() []rules {
	ranks, cables := []string{"rank", "node"}, []string{"rank", "node", "link", "switch"}
	cabling := func(more ...string) []string { return append(more, "adapter", "port", "for") }
	return []rules{
		{name: "link_down", targets: cables, takes: cabling("reroute_after"), loses: true, prepare: linkDown},
		{name: "port_down", targets: cables, takes: cabling("reroute_after"), loses: true, prepare: portDown},
		{name: "switch_down", targets: []string{"switch"}, takes: []string{"for", "reroute_after"}, loses: true, prepare: switchDown},
		{name: "adapter_removed", targets: ranks, takes: []string{"adapter", "reroute_after"}, loses: true, prepare: removeAdapter},
		{name: "link_degraded", targets: cables, takes: cabling(), needs: "bandwidth", example: "25Gb/s", prepare: degrade},
		{name: "packet_loss", targets: cables, anywhere: true, takes: cabling(), needs: "rate", example: "0.1%", loses: true, prepare: losePackets},
		{name: "background_traffic", targets: cables, anywhere: true, takes: cabling("to"), needs: "load", example: "50%", prepare: addTraffic},
		{name: "kill", targets: ranks, onRanks: true, prepare: kill},
		{name: "slow", targets: ranks, takes: []string{"for"}, needs: "factor", example: "2", onRanks: true, prepare: slow},
	}
}

// Kinds returns every kind.
func Kinds() (names []Kind) {
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

func (k Kind) rules() rules { return kinds()[slices.Index(Kinds(), k)] }

// Loses reports whether faults of the kind lose messages.
func (k Kind) Loses() bool { return k.rules().loses }

// defaultReroute is an assumption: a subnet manager's sweep of a small fabric.
const defaultReroute = 100 * sim.Millisecond

func linkDown(f *fault) (effect, error) {
	return f.cut(func(c model.Cable) string {
		return fmt.Sprintf("link %s down since %v (to %s)", c.Name, f.Start, c.Peer)
	}), nil
}

func portDown(f *fault) (effect, error) {
	return f.withPortsDown(f.cut(func(c model.Cable) string {
		if c.Port == model.NoPort {
			return fmt.Sprintf("port %s down since %v (to %s)", c.Name, f.Start, c.Peer)
		}
		return fmt.Sprintf("port %s down since %v (link %s)", c.Peer, f.Start, c.Name)
	})), nil
}

func switchDown(f *fault) (effect, error) {
	return f.withPortsDown(f.cut(func(c model.Cable) string {
		return fmt.Sprintf("switch %s down since %v", c.Name[:strings.LastIndex(c.Name, ":")], f.Start)
	})), nil
}

func removeAdapter(f *fault) (effect, error) {
	cause := func(c model.Cable) string {
		port := f.machine.PortInfo(c.Port)
		return fmt.Sprintf("adapter %s %s removed at %v", port.Node.Name(), port.Adapter.Name, f.Start)
	}
	e := f.withPortsDown(f.cut(cause))
	cut := e.begin
	e.begin = func() {
		cut()
		for _, c := range f.cables {
			f.devices.RemoveAdapter(c.Port, cause(c))
		}
	}
	return e, nil
}

// cut takes the fault's cables down, and has routes go round them after the delay.
func (f *fault) cut(cause func(model.Cable) string) effect {
	cuts, restoreRoutes := make([]model.Impairment, len(f.cables)), func() {}
	f.countHits = func() (hits int64) {
		for i := range cuts {
			hits += cuts[i].Hits.Load()
		}
		return hits
	}
	return effect{
		begin: func() {
			for i, c := range f.cables {
				cuts[i] = model.Impairment{Down: true, Cause: cause(c)}
				f.machine.Impair(&cuts[i], c.Links[:])
			}
			f.devices.Disturb()
			if at := later(f.Start, valueOr(f.RerouteAfter, defaultReroute)); at < f.End {
				f.schedule(at, func() { restoreRoutes = f.machine.Avoid(f.links()) })
			}
		},
		end: func() {
			for i := range cuts {
				f.machine.Repair(&cuts[i])
			}
			restoreRoutes()
		},
	}
}

// withPortsDown adds to an effect that the adapters' ports report it.
func (f *fault) withPortsDown(e effect) effect {
	begin, end := e.begin, e.end
	e.begin = func() {
		begin()
		f.countPortsDown(f.cables, 1)
	}
	e.end = func() {
		end()
		f.countPortsDown(f.cables, -1)
	}
	return e
}

func degrade(f *fault) (effect, error) {
	return f.impair(&model.Impairment{Bandwidth: f.Bandwidth}, f.links()), nil
}

// lossStream keeps the losses' random numbers apart from the model's.
const lossStream = 0x10

func losePackets(f *fault) (effect, error) {
	seeds := sim.NewStream(f.seed, lossStream, f.index)
	loss := &model.Impairment{Loss: f.Rate, Seed: seeds.Uint64()}
	e := f.impair(loss, f.links())
	e.foresee = func(from, _ sim.Time) {
		loss.Cause = fmt.Sprintf("%s loses %s of packets since %v", f.Target, param.FormatFraction(float64(f.Rate)), from)
	}
	return e, nil
}

func addTraffic(f *fault) (effect, error) {
	links := f.links()
	if f.To != nil {
		ends, err := f.nodeCables("to", *f.To, "", 0)
		if err != nil {
			return effect{}, err
		}
		from, to := f.cables[0], ends[0]
		if !f.machine.Reaches(from.Port, to.Port) {
			return effect{}, refuse("to", "%s and %s are on different networks; name another node", from.Peer, to.Peer)
		}
		links = f.machine.Path(from.Port, to.Port)
		f.Target = "the route from " + from.Peer + " to " + to.Peer
	}
	return f.impair(&model.Impairment{Load: f.Load}, links), nil
}

func (f *fault) impair(imp *model.Impairment, links []model.LinkID) effect {
	f.machine.Foresee(imp)
	f.countHits = imp.Hits.Load
	return effect{begin: func() { f.machine.Impair(imp, links) }, end: func() { f.machine.Repair(imp) }}
}

func kill(f *fault) (effect, error) {
	f.countHits = func() int64 { return int64(len(f.ranks)) }
	return effect{
		foresee: func(from, _ sim.Time) {
			for _, rank := range f.ranks {
				f.world.Host(rank).Core.Halt(from)
			}
		},
		begin: func() {
			death := &death{Victim: f.Target, At: f.Start}
			for _, rank := range f.ranks {
				f.world.Host(rank).Fail(death)
				f.devices.Kill(rank, death.Error())
			}
		},
	}, nil
}

// death is the error of a rank that a fault has killed.
type death struct {
	Victim string
	At     sim.Time
}

func (d *death) Error() string { return fmt.Sprintf("%s was killed at %v", d.Victim, d.At) }

func slow(f *fault) (effect, error) {
	s := &model.Slowdown{Factor: f.Factor}
	f.countHits = s.Hits.Load
	return effect{foresee: func(from, until sim.Time) {
		s.From, s.Until = from, until
		for _, rank := range f.ranks {
			f.world.Host(rank).Core.Slow(s)
		}
	}}, nil
}
