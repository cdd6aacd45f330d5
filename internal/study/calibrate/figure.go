package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

// figure is one number of a scenario that bears on its times.
type figure struct {
	key string
	// start is its value before the fit.
	start float64
	// spread is the standard deviation of its logarithm before any data is seen.
	spread float64
	// sizes, if set, makes it a threshold that takes a power of two within these bounds.
	sizes [2]float64
	// usual, if set, is a threshold's value in the commonest library, which needs no proof.
	usual float64
	unit  unit
	// held, if set, says why the fit leaves it alone.
	held string
	// set may change only what [detach] has made the scenario's own.
	set    func(s *scenario.Scenario, value float64)
	format func(value float64) string
}

func (f *figure) threshold() bool { return f.sizes[1] > 0 }

// unit says how a time depends on a figure.
type unit uint8

const (
	perMessage unit = iota
	perByte
	rate // a time follows its inverse
)

func unitOf[T quantity]() unit {
	switch any(T(0)).(type) {
	case model.PerByte:
		return perByte
	case model.Bandwidth:
		return rate
	}
	return perMessage
}

// How far machines are from a preset: a rate or an overhead within a factor of two, and
// the length of a cable between switches within four.
const (
	usualSpread = 0.7
	wideSpread  = 1.4
)

type quantity interface {
	sim.Time | model.PerByte | model.Bandwidth | model.Bytes
}

func format[T quantity](value float64) string {
	switch any(T(0)).(type) {
	case sim.Time:
		return param.FormatTime(host.Time(value))
	case model.PerByte:
		return param.FormatPerByte(value)
	case model.Bandwidth:
		return strconv.FormatFloat(value/float64(model.Gbps), 'g', 5, 64) + "Gb/s"
	}
	return param.FormatSize(int64(value))
}

// field declares the figure that at points to.
func field[T quantity](s *scenario.Scenario, key string, at func(*model.Cluster) *T) figure {
	return figure{
		key: "cluster." + key, start: float64(*at(&s.Cluster)), spread: usualSpread, unit: unitOf[T](), format: format[T],
		set: func(s *scenario.Scenario, value float64) { *at(&s.Cluster) = T(value) },
	}
}

func (f figure) within(least, most float64) figure {
	f.sizes = [2]float64{least, most}
	return f
}

func (f figure) heldAs(why string) figure {
	f.held = why
	return f
}

// figuresOf lists the figures of a scenario, in the order in which they are printed.
func figuresOf(s *scenario.Scenario) ([]figure, error) {
	fabric, err := fabricFigures(s)
	figures := slices.Concat(fabric, nodeFigures(s))
	for _, d := range []ladder.Level{ladder.Cache, ladder.NUMA, ladder.Socket, ladder.Node, ladder.Network} {
		if d >= ladder.Socket || s.Cluster.Has(d) {
			figures = append(figures, pathFigures(s, d)...)
		}
	}
	return append(figures, limitFigures(s)...), err
}

func nodeFigures(s *scenario.Scenario) []figure {
	type c = model.Cluster
	copying := field(s, "costs.copy", func(c *c) *model.PerByte { return &c.Costs.Copy })
	copying.start = cmp.Or(copying.start, significant(float64(model.Bandwidth(transport.ReadSettings(s.Params).Shm.Bandwidth).PerByte())))
	return []figure{
		field(s, "costs.call", func(c *c) *sim.Time { return &c.Costs.Call }),
		field(s, "costs.round", func(c *c) *sim.Time { return &c.Costs.Round }),
		field(s, "costs.step", func(c *c) *sim.Time { return &c.Costs.Step }),
		copying,
		field(s, "costs.reduce", func(c *c) *model.PerByte { return &c.Costs.Reduce }),
		field(s, "costs.uncached", func(c *c) *model.PerByte { return &c.Costs.Uncached }),
		field(s, "costs.uncached_from", func(c *c) *model.Bytes { return &c.Costs.UncachedFrom }).within(1<<20, 1<<30),
		field(s, "costs.fresh", func(c *c) *model.PerByte { return &c.Costs.Fresh }),
		field(s, "costs.fresh_from", func(c *c) *model.Bytes { return &c.Costs.FreshFrom }).within(128<<10, 1<<30),
		field(s, "costs.trimmed_from", func(c *c) *model.Bytes { return &c.Costs.TrimmedFrom }).within(256<<10, 32<<20),
		field(s, "costs.contention_from", func(c *c) *model.Bytes { return &c.Costs.ContentionFrom }),
		field(s, "costs.socket_bandwidth", func(c *c) *model.Bandwidth { return &c.Costs.SocketBandwidth }),
		field(s, "costs.memory_bandwidth", func(c *c) *model.Bandwidth { return &c.Costs.MemoryBandwidth }),
		field(s, "costs.cache_per_core", func(c *c) *model.Bytes { return &c.Costs.CachePerCore }).heldAs("the processor's datasheet gives it"),
		field(s, "costs.probe", func(c *c) *sim.Time { return &c.Costs.Probe }).heldAs("too short to show in a benchmark"),
		field(s, "costs.doorbell", func(c *c) *sim.Time { return &c.Costs.Doorbell }).heldAs("only its sum with network.send shows"),
		field(s, "costs.sdma", func(c *c) *sim.Time { return &c.Costs.SDMA }),
		field(s, "costs.line_service", func(c *c) *sim.Time { return &c.Costs.LineService }),
		field(s, "costs.line_gap", func(c *c) *sim.Time { return &c.Costs.LineGap }),
		mappedFigure(s),
	}
}

const mappedKey = "cluster.costs.mapped"

// mappedFigure is a threshold that is 1 for true. Libraries are as likely to map buffers as not.
func mappedFigure(s *scenario.Scenario) figure {
	f := figure{
		key: mappedKey, usual: 1,
		set:    func(s *scenario.Scenario, value float64) { s.Cluster.Costs.Mapped = value > 0 },
		format: func(value float64) string { return strconv.FormatBool(value > 0) },
	}
	if s.Cluster.Costs.Mapped {
		f.start = 1
	}
	return f.within(1, 1)
}

func pathFigures(s *scenario.Scenario, d ladder.Level) []figure {
	type c = model.Cluster
	local := func(c *c) *model.LocalCosts { return c.Costs.Local(d) }
	path := func(c *c) *model.PathCosts {
		if d == ladder.Network {
			return &c.Costs.Network.PathCosts
		}
		return &local(c).PathCosts
	}
	key := "costs." + strings.Replace(d.String(), "node", "cross", 1) + "."
	figures := []figure{
		field(s, key+"send", func(c *c) *sim.Time { return &path(c).Send }),
		field(s, key+"receive", func(c *c) *sim.Time { return &path(c).Receive }),
		field(s, key+"send_per_byte", func(c *c) *model.PerByte { return &path(c).SendPerByte }),
		field(s, key+"receive_per_byte", func(c *c) *model.PerByte { return &path(c).ReceivePerByte }),
		field(s, key+"short", func(c *c) *model.Bytes { return &path(c).Short }).within(8, 64),
		field(s, key+"spill", func(c *c) *sim.Time { return &path(c).Spill }),
		field(s, key+"inline", func(c *c) *model.Bytes { return &path(c).Inline }).within(32, 1024),
		field(s, key+"descriptor", func(c *c) *sim.Time { return &path(c).Descriptor }),
		field(s, key+"rendezvous", func(c *c) *sim.Time { return &path(c).Rendezvous }),
	}
	if d == ladder.Network {
		return append(figures,
			field(s, key+"far_send", func(c *c) *sim.Time { return &c.Costs.Network.FarSend }),
			field(s, key+"far_receive", func(c *c) *sim.Time { return &c.Costs.Network.FarReceive }),
			field(s, key+"dma", func(c *c) *sim.Time { return &c.Costs.Network.DMA }),
			field(s, key+"dma_per_byte", func(c *c) *model.PerByte { return &c.Costs.Network.DMAPerByte }))
	}
	return append(figures,
		field(s, key+"latency", func(c *c) *sim.Time { return &local(c).Latency }),
		field(s, key+"line", func(c *c) *sim.Time { return &local(c).Line }),
		field(s, key+"handover", func(c *c) *sim.Time { return &local(c).Handover }),
		field(s, key+"fetch", func(c *c) *model.PerByte { return &local(c).Fetch }),
		field(s, key+"contention", func(c *c) *model.PerByte { return &local(c).Contention }))
}

// ucxRendezvousThreshold is the default of UCX_RNDV_SEND_NBR_THRESH, which Open MPI's blocking sends follow.
const ucxRendezvousThreshold = 256 << 10

// limitFigures are the eager limits, which belong to the library that was measured.
func limitFigures(s *scenario.Scenario) []figure {
	settings := transport.ReadSettings(s.Params)
	limit := func(key string, start int64) figure {
		f := figure{
			key: "params." + key, start: float64(start), format: format[model.Bytes],
			set: func(s *scenario.Scenario, value float64) {
				if int64(value) != start {
					s.Params = param.Must(s.Params.With(param.Set(key, int64(value))))
				}
			},
		}
		if given, _ := s.Params.Setting(key); given.Env != "" {
			f.held = "set by " + given.Env
		}
		return f.within(1<<10, 256<<10)
	}
	if slices.ContainsFunc(s.Cluster.Node.Adapters, func(a model.AdapterSpec) bool { return a.OmniPath() }) {
		return []figure{limit("psm2.shm_eager_limit", settings.PSM2.ShmEagerLimit), limit("psm2.eager_limit", settings.PSM2.EagerLimit)}
	}
	threshold := func(key string, start int64) figure {
		f := limit(key, start).within(32<<10, 1<<20)
		f.usual = ucxRendezvousThreshold
		return f
	}
	return []figure{
		limit("shm.eager_limit", settings.Shm.EagerLimit), limit("verbs.eager_limit", settings.Verbs.EagerLimit),
		threshold("shm.rendezvous_threshold", settings.Shm.RendezvousThreshold), threshold("verbs.rendezvous_threshold", settings.Verbs.RendezvousThreshold),
	}
}

const lineRateKey = "cluster.link.bandwidth"

// adapterKey stands for every adapter of every node in the key of a figure.
const adapterKey = "cluster.node.adapters.*."

func fabricFigures(s *scenario.Scenario) ([]figure, error) {
	type c = model.Cluster
	machine, err := model.New(&s.Cluster, model.Config{})
	if err != nil || machine.Ports() == 0 {
		return nil, err
	}
	first := machine.PortInfo(0)
	const together = "only its sum with the adapters' latency shows"
	lineRate := field(s, "link.bandwidth", func(c *c) *model.Bandwidth { return &c.Link.Bandwidth })
	figures := []figure{
		adapterField(first.Adapter, "latency", func(a *model.AdapterSpec) *sim.Time { return &a.Latency }),
		adapterField(first.Adapter, "message_gap", func(a *model.AdapterSpec) *sim.Time { return &a.MessageGap }),
	}
	// Where each cable's rate is known, what is left to find is that of the bus behind it.
	if s.Cluster.Topology.Kind == "graph" || first.Spec.Bandwidth > 0 || first.Adapter.Bandwidth > 0 {
		bus := adapterField(first.Adapter, "bandwidth", func(a *model.AdapterSpec) *model.Bandwidth { return &a.Bandwidth })
		bus.start = cmp.Or(bus.start, float64(first.Bandwidth)*float64(len(first.Adapter.Ports)))
		figures = append(figures, bus)
		lineRate = lineRate.heldAs("the adapters' bandwidth is fitted in its place")
	}
	figures = append(figures, lineRate,
		field(s, "link.latency", func(c *c) *sim.Time { return &c.Link.Latency }).heldAs(together),
		field(s, "link.header", func(c *c) *model.Bytes { return &c.Link.Header }).heldAs("fixed by the protocol"))
	own := *s
	detach(&own)
	for i := range own.Cluster.Link.Tiers {
		tier := field(&own, fmt.Sprint("link.tier_latency.", i), func(c *c) *sim.Time { return &c.Link.Tiers[i] })
		tier.spread = wideSpread
		figures = append(figures, tier)
	}
	return append(figures, field(s, "switch.latency", func(c *c) *sim.Time { return &c.Switch.Latency }).heldAs(together)), nil
}

func adapterField[T quantity](first *model.AdapterSpec, key string, at func(*model.AdapterSpec) *T) figure {
	setAll := func(s *scenario.Scenario, value float64) {
		for _, node := range nodeSpecs(&s.Cluster) {
			for i := range node.Adapters {
				*at(&node.Adapters[i]) = T(value)
			}
		}
	}
	return figure{key: adapterKey + key, start: float64(*at(first)), spread: usualSpread, unit: unitOf[T](), format: format[T], set: setAll}
}

func nodeSpecs(c *model.Cluster) []*model.NodeSpec {
	specs := []*model.NodeSpec{&c.Node}
	for i := range c.Overrides {
		specs = append(specs, &c.Overrides[i].NodeSpec)
	}
	return specs
}

// detach gives a shallow copy of a scenario its own adapters, and its own latency for each
// tier of cables between switches.
func detach(s *scenario.Scenario) {
	c := &s.Cluster
	c.Overrides = slices.Clone(c.Overrides)
	for _, node := range nodeSpecs(c) {
		node.Adapters = slices.Clone(node.Adapters)
	}
	tiers := 1
	switch c.Topology.Kind {
	case "", "switch":
		tiers = 0
	case "fat-tree":
		tiers = len(c.Topology.Down) - 1
	case "dragonfly":
		tiers = 2
	}
	c.Link.Tiers = slices.Clone(c.Link.Tiers)
	for last := c.Link.Latency; len(c.Link.Tiers) < tiers; c.Link.Tiers = append(c.Link.Tiers, last) {
		if n := len(c.Link.Tiers); n > 0 {
			last = c.Link.Tiers[n-1]
		}
	}
}
