package transport_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
)

const withAdapters = "cluster: {nodes: 2, node: {adapters: [%s]}}\njob: {ranks_per_node: 1, env: {%s}}"

func (c *cluster) rails(from, to int) string {
	var names []string
	for _, r := range c.Plan.Rails(from, to) {
		names = append(names, fmt.Sprintf("%s:%d-%s:%d", r.From.Device, r.From.Number, r.To.Device, r.To.Number))
	}
	return strings.Join(names, " ")
}

func TestChoiceOfAdaptersAndPorts(t *testing.T) {
	const (
		two  = "{name: mlx5_0}, {name: mlx5_1}"
		down = "ports: [{state: down}]"
		six  = "{name: a0, " + down + "}, {name: a1}, {name: a2}, {name: a3}, {name: a4}, {name: a5}"
	)
	for _, test := range []struct {
		name, adapters, env string
		// Either the ports that rank 0 uses and its warnings, or the parts of the error.
		ports string
		says  []string
	}{
		{"no device", "", "", "", []string{"verbs: node0, node1: no verbs device"}},
		{"four among all", six, "MV2_NUM_HCAS: 5", "a1:1 a2:1 a3:1 a4:1", []string{"asks for 5 devices, and at most 4"}},
		{"more than exist", two, "MV2_NUM_HCAS: 3", "mlx5_0:1 mlx5_1:1", []string{"asks for 3 devices; using the 2"}},
		{"the first", two, "", "mlx5_0:1", nil},
		{"the fastest", "{name: a0, ports: [{bandwidth: 25Gb/s}]}, {name: a1}", "", "a1:1", []string{"skipped a0: port 1 is InfiniBand at 25 Gb/s"}},
		{"the fastest two", "{name: a0, ports: [{bandwidth: 25Gb/s}]}, {name: a1}, {name: a2, ports: [{bandwidth: 200Gb/s}]}", "MV2_NUM_HCAS: 2", "a2:1 a1:1", []string{"skipped a0"}},
		{"the fastest port", "{name: a0, ports: [{bandwidth: 25Gb/s}, {}]}", "", "a0:2", []string{"skipped a0:1"}},
		{"the fastest through the named port", "{name: a0, ports: [{}, {bandwidth: 25Gb/s}]}, {name: a1, ports: [{bandwidth: 25Gb/s}, {}]}", "MV2_DEFAULT_PORT: 2", "a1:2", []string{"skipped a0: port 2"}},
		{"InfiniBand before faster Ethernet", "{name: a0, ports: [{link_layer: ethernet, bandwidth: 400Gb/s}]}, {name: a1}", "", "a1:1", []string{"is RoCE at 400 Gb/s"}},
		{"small messages on the faster of two named", "{name: a0, ports: [{bandwidth: 25Gb/s}]}, {name: a1}", "MV2_IBA_HCA: 'a0:a1'", "a1:1 a0:1", nil},
		{"named", six, "MV2_IBA_HCA: 'a5:a2'", "a5:1 a2:1", nil},
		{"nohca", two, "MV2_IBA_HCA: nohca", "mlx5_0:1", nil},
		{"missing", two, "MV2_IBA_HCA: mlx4_0", "", []string{"names mlx4_0, which does not exist; found mlx5_0, mlx5_1"}},
		{"named but shut", "{name: a0, openable: false}, {name: a1}", "MV2_IBA_HCA: a0", "", []string{"a0, which does not open", "found a0, a1"}},
		{"shut is skipped", "{name: a0, openable: false}, {name: a1}", "", "a1:1", []string{"skipped a0: it does not open"}},
		{"not active", "{name: a0, ports: [{state: init}, {state: armed}, {state: active_defer}, {}]}", "", "a0:4", []string{"port 1 is init", "port 3 is active_defer"}},
		{"LID 0", "{name: a0, ports: [{lid: 0}, {}]}", "", "a0:2", []string{"port 1 has LID 0"}},
		{"RoCE needs no LID", "{name: a0, ports: [{lid: 0, link_layer: ethernet}]}", "", "a0:1", nil},
		{"names win over the count", "{name: a0}, {name: a1}", "MV2_IBA_HCA: a1, MV2_NUM_HCAS: 2", "a1:1", []string{"asks for 2 devices; using the 1 that MV2_IBA_HCA"}},
		{"nor does iWARP", "{name: cxgb4_0, ports: [{lid: 0}]}", "MV2_ON_DEMAND_THRESHOLD: 0", "cxgb4_0:1", nil},
		{"RoCE only", "{name: a0}, {name: cxgb3_0}, {name: a1, ports: [{link_layer: ethernet}]}", "MV2_USE_IBOETH: 1", "a1:1", []string{"is InfiniBand", "is iWARP"}},
		{"none active", "{name: a0, " + down + "}", "", "", []string{"node0, node1: no device has a usable port (a0: port 1 is down"}},
		{"named port", "{name: a0, ports: [{}, {}]}", "MV2_DEFAULT_PORT: 2", "a0:2", nil},
		{"-1 is unset", "{name: a0, ports: [{}, {}]}", "MV2_DEFAULT_PORT: -1", "a0:1", nil},
		{"among all ports", "{name: a0, ports: [{}, {state: down}, {}]}", "MV2_NUM_PORTS: 2", "a0:1 a0:3", []string{"skipped a0:2"}},
		{"too few", "{name: a0, ports: [{}, {state: down}]}", "MV2_NUM_PORTS: 2", "", []string{"asks for 2 usable ports, and a0 has 1, port 2 is down"}},
		{"named is down", "{name: a0, ports: [{}, {state: down}]}", "MV2_DEFAULT_PORT: 2", "", []string{"MV2_DEFAULT_PORT", "port 2 is down"}},
		{"named is absent", two, "MV2_DEFAULT_PORT: 2", "", []string{"names port 2, and mlx5_0 has 1"}},
		{"named with a count", "{name: a0, ports: [{}, {}]}", "MV2_DEFAULT_PORT: 1, MV2_NUM_PORTS: 2", "", []string{"MV2_DEFAULT_PORT", "MV2_NUM_PORTS"}},
		{
			"all at once",
			"{name: a0, max_qp_rd_atom: 2, max_cqe: 100, max_srq_sge: 3, max_srq_wr: 50, xrc: false, ports: [{mtu: 1024}]}, {name: a1, max_cqe: 150}",
			"MV2_NUM_HCAS: 2, MV2_DEFAULT_MTU: IBV_MTU_2048, MV2_DEFAULT_QP_OUS_RD_ATOM: 8, MV2_DEFAULT_MAX_CQ_SIZE: 200, MV2_DEFAULT_MAX_SG_LIST: 4, MV2_SRQ_MAX_SIZE: 60, MV2_USE_XRC: 1",
			"", []string{
				"MV2_DEFAULT_MTU (verbs.mtu) is 2048, above the active MTU 1024 of a0:1", "(verbs.qp_ous_rd_atom) is 8, above max_qp_rd_atom 2",
				"MV2_DEFAULT_MAX_CQ_SIZE (verbs.max_cq_size) is 200, above max_cqe 100 of a0: lower it", "max_cqe 150 of a1",
				"is 4, above max_srq_sge 3", "is 60, above max_srq_wr 50", "a0 has no XRC",
			},
		},
		{
			"without an SRQ", "{name: a0, max_sge: 2, max_qp_wr: 16, max_srq_wr: 1}",
			"MV2_USE_SRQ: 0, MV2_DEFAULT_MAX_SG_LIST: 3, MV2_DEFAULT_MAX_SEND_WQE: 17", "", []string{"is 3, above max_sge 2", "is 17, above max_qp_wr 16"},
		},
		{"XRC where there is some", two, "MV2_USE_XRC: 1, MV2_USE_SRQ: 0", "mlx5_0:1", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := build(t, withAdapters, test.adapters, test.env)
			if test.ports == "" {
				mentions(t, c.try(), test.says...)
				return
			}
			c.start().carry(c.everyPair())
			var ports []string
			for _, r := range c.Plan.Rails(0, 1) {
				ports = append(ports, fmt.Sprintf("%s:%d", r.From.Device, r.From.Number))
			}
			if got := strings.Join(ports, " "); got != test.ports || test.says == nil && len(c.Warnings()) > 0 {
				t.Errorf("uses %s, want %s; warnings %q", got, test.ports, c.Warnings())
			}
			mentions(t, c.Warnings(), test.says...)
		})
	}
}

func TestDefaultsAreLoweredToTheDevice(t *testing.T) {
	c := build(t, withAdapters, "{name: a0, max_cqe: 15, max_srq_wr: 6, max_qp_rd_atom: 1, max_qp_wr: 4, ports: [{mtu: 512}]}", "").start()
	c.carry(append(c.everyPair(), repeat(100, message{To: 1, Size: 500})...))
	mentions(t, c.Plan.Describe()[0].Lowered, "from 40000 to max_cqe 15", "from 16384 to max_srq_wr 6", "from 16 to max_qp_rd_atom 1", "from 576 to max_qp_wr 4")
	if mtu := c.Plan.Rails(0, 1)[0].MTU; mtu != 512 || len(c.Warnings()) > 0 {
		t.Errorf("MTU %d, warnings %q", mtu, c.Warnings())
	}
}

func TestIWARPHasNoSharedQueueUnlessAsked(t *testing.T) {
	c := build(t, withAdapters, "{name: cxgb4_0}", "MV2_SRQ_SIZE: 2").start()
	c.carry(repeat(300, message{To: 1, Size: 100}))
	mentions(t, c.Plan.Describe()[0].Lowered, "MV2_USE_SRQ (verbs.use_srq) turned off: cxgb4_0 is iWARP")
	asked := build(t, withAdapters, "{name: cxgb4_0}", "MV2_USE_SRQ: 1").start()
	if without, with := c.counter(1, "verbs.srq_buffers"), asked.counter(1, "verbs.srq_buffers"); without != 0 || with != 256 {
		t.Errorf("%d shared buffers by default, and %d when asked", without, with)
	}
}

// spy notes what rank 0 asks of its devices, and may spoil a GID query.
type spy struct {
	verbs.Library

	calls  []string
	badGID bool
}

func (c *cluster) spy() *spy {
	s := &spy{Library: c.libraries[0]}
	c.job.Local[0].Verbs = func() (verbs.Library, error) { return s, nil }
	return s
}

func (s *spy) note(format string, args ...any) {
	s.calls = append(s.calls, fmt.Sprintf(format, args...))
}

func (s *spy) count(call string) int { return strings.Count(strings.Join(s.calls, "\n"), call) }

type (
	spiedContext struct {
		verbs.Context
		*spy
	}
	spiedPD struct {
		verbs.PD
		*spy
	}
	spiedCQ struct {
		verbs.CQ
		*spy
	}
	spiedQP struct {
		verbs.QP
		*spy
	}
	spiedChannel struct {
		verbs.Channel
		*spy
	}
)

func (s *spy) Open(name string) (verbs.Context, error) {
	ctx, err := s.Library.Open(name)
	return spiedContext{ctx, s}, err
}

func (c spiedContext) QueryGID(port, index int) (verbs.GIDEntry, error) {
	if c.badGID {
		return verbs.GIDEntry{}, &verbs.Error{Op: "ibv_query_gid_ex", Errno: syscall.EIO}
	}
	return c.Context.QueryGID(port, index)
}

func (c spiedContext) AllocPD() (verbs.PD, error) {
	c.note("pd")
	pd, err := c.Context.AllocPD()
	return spiedPD{pd, c.spy}, err
}

func (c spiedContext) CreateChannel() (verbs.Channel, error) {
	channel, err := c.Context.CreateChannel()
	return spiedChannel{channel, c.spy}, err
}

func (c spiedContext) CreateCQ(entries int, channel verbs.Channel, vector int) (verbs.CQ, error) {
	c.note("cq of %d, channel %t", entries, channel != nil)
	if channel != nil {
		channel = channel.(spiedChannel).Channel
	}
	cq, err := c.Context.CreateCQ(entries, channel, vector)
	return spiedCQ{cq, c.spy}, err
}

func (p spiedPD) CreateSRQ(attr verbs.SRQAttr) (verbs.SRQ, error) {
	p.note("srq of %d by %d", attr.MaxWR, attr.MaxSGE)
	return p.PD.CreateSRQ(attr)
}

func (p spiedPD) CreateQP(init verbs.QPInit) (verbs.QP, error) {
	p.note("qp of %d and %d, one cq %t", init.Cap.MaxSendWR, init.Cap.MaxRecvWR, init.SendCQ == init.RecvCQ)
	init.SendCQ, init.RecvCQ = init.SendCQ.(spiedCQ).CQ, init.RecvCQ.(spiedCQ).CQ
	qp, err := p.PD.CreateQP(init)
	return spiedQP{qp, p.spy}, err
}

func (q spiedQP) Modify(attr verbs.QPAttr, mask verbs.QPMask) error {
	if attr.State == verbs.QPRTR {
		q.note("mtu %d, reads %d, gid %d to %v", attr.PathMTU.Bytes(), attr.MaxRdAtomic, attr.AH.SGIDIndex, attr.AH.DGID)
	}
	if mask&verbs.MaskAH != 0 {
		q.noteAddress("pair", &attr.AH)
	}
	return q.QP.Modify(attr, mask)
}

func (p spiedPD) CreateAH(attr verbs.AHAttr) (verbs.AH, error) {
	p.noteAddress("datagram", &attr)
	return p.PD.CreateAH(attr)
}

func (s *spy) noteAddress(of string, a *verbs.AHAttr) {
	s.note("%s on level %d, class %d, global %t", of, a.SL, a.TrafficClass, a.Global)
}

func (q spiedCQ) Notify(solicitedOnly bool) error {
	q.note("armed, solicited only %t", solicitedOnly)
	return q.CQ.Notify(solicitedOnly)
}

func (c spiedChannel) Wait(limit time.Duration) error {
	c.note("slept")
	return c.Channel.Wait(limit)
}

func TestAFailedGIDQueryIsAnError(t *testing.T) {
	c := build(t, withAdapters, "{name: a0, ports: [{link_layer: ethernet}]}", "")
	c.spy().badGID = true
	mentions(t, c.try(), "node0: a0:1: the GID query failed", "input/output error")
}

func TestEachAdapterGetsItsOwnResources(t *testing.T) {
	c := build(t, withAdapters, "{name: mlx5_0}, {name: qib0}",
		"MV2_NUM_HCAS: 2, MV2_SRQ_MAX_SIZE: 777, MV2_DEFAULT_MAX_SG_LIST: 3, MV2_DEFAULT_MAX_CQ_SIZE: 999, MV2_DEFAULT_MAX_SEND_WQE: 33, MV2_DEFAULT_QP_OUS_RD_ATOM: 9, MV2_DEFAULT_MTU: 256")
	s := c.spy()
	c.start().carry(c.everyPair())
	for _, call := range []string{"pd", "cq of 999, channel false", "srq of 777 by 3", "qp of 33 and 0, one cq true", "mtu 256, reads 9"} {
		if s.count(call) != 2 {
			t.Errorf("want %q twice in %q", call, s.calls)
		}
	}
	if devices := c.Plan.Describe()[0].Devices; devices[0].Type != "Mellanox EDR" || devices[1].Type != "QLogic" {
		t.Errorf("types %q and %q", devices[0].Type, devices[1].Type)
	}

	c = build(t, withAdapters, "{name: mlx5_0}", "MV2_USE_SRQ: 0, MV2_DEFAULT_MAX_RECV_WQE: 11")
	s = c.spy()
	c.start().carry(repeat(50, message{From: 1}))
	if s.count("srq") > 0 || s.count("qp of 576 and 11") != 1 || c.fabric.Counters().NotReady > 0 {
		t.Errorf("without an SRQ: %q, %+v", s.calls, c.fabric.Counters())
	}
}

func TestBlockingModeSleepsOnAChannel(t *testing.T) {
	for env, blocking := range map[string]bool{"": false, "MV2_USE_BLOCKING: 1": true} {
		c := build(t, withAdapters, "{name: a0}", env)
		// Where it blocks, nothing but the channel wakes the rank.
		h := c.world.Host(0)
		c.libraries[0] = c.fabric.Attach(verbsemu.Owner{Core: &h.Core, Notify: func(n verbsemu.Notice) {
			if !blocking || n.Channel != nil {
				h.Wake(0)
			}
		}})
		s := c.spy()
		c.start().carry(c.everyPair())
		must(t, c.Ranks[0].Sleep(time.Millisecond))
		for _, call := range []string{"channel true", "armed, solicited only false", "slept"} {
			if (s.count(call) > 0) != blocking || c.Ranks[0].Blocking() != blocking {
				t.Errorf("{%s}: %q in %q", env, call, s.calls)
			}
		}
	}
}

func TestTheSharedQueueIsRefilledAndGrown(t *testing.T) {
	for env, want := range map[string]uint64{
		"MV2_SRQ_LIMIT: 4": 32, "MV2_SRQ_LIMIT: 1": 16, "MV2_SRQ_LIMIT: 0": 16, "MV2_SRQ_LIMIT: 4, MV2_SRQ_MAX_SIZE: 20": 20,
	} {
		c := build(t, withAdapters, "{name: a0}", "MV2_SRQ_SIZE: 16, "+env).start()
		c.bouncer(8, 100)()
		if c.counter(1, "verbs.srq_buffers") != 16 {
			t.Errorf("{%s}: the queue grew without running low", env)
		}
		c.carry(repeat(14, message{To: 1}), func(s *script) { s.deafUntil = host.Time(s.rank) * host.Second })
		if got := c.counter(1, "verbs.srq_buffers"); got != want {
			t.Errorf("{%s}: %d buffers, want %d", env, got, want)
		}
	}
}

// An emulated rank takes each packet as it arrives, though its buffer comes back much later.
func TestTheSharedQueueGrowsUnderABusyReceiver(t *testing.T) {
	c := build(t, "cluster: {nodes: 17}\njob: {ranks_per_node: 1}").start()
	var incast []message
	for from := 1; from <= 16; from++ {
		incast = append(incast, repeat(200, message{From: from})...)
	}
	c.carry(incast)
	if c.counter(0, "verbs.srq_buffers") <= 256 {
		t.Errorf("the queue has %d buffers for 16 senders", c.counter(0, "verbs.srq_buffers"))
	}
}

func TestLargeMessagesAreStriped(t *testing.T) {
	took := func(env string) float64 {
		return float64(build(t, withAdapters, "{name: a0, ports: [{}, {}]}, {name: a1, ports: [{}, {}]}", env).start().carry([]message{{To: 1, Size: 4<<20 + 1}}))
	}
	one := took("")
	for env, rails := range map[string]float64{"MV2_NUM_HCAS: 2": 2, "MV2_NUM_PORTS: 2": 2, "MV2_NUM_PORTS: 2, MV2_STRIPING_THRESHOLD: 5M": 1, "MV2_NUM_HCAS: 2, MV2_NUM_PORTS: 2": 4} {
		if gain := one / took(env); gain < 0.9*rails || gain > rails {
			t.Errorf("{%s} is %.2f times as fast as one rail", env, gain)
		}
	}
}

const oddNodeOut = `
cluster: {preset: %s, nodes: 3, node: {adapters: [%s]}, overrides: [{nodes: 1, adapters: [%s]}]}
job: {ranks_per_node: 1, env: {%s}}`

func TestPeersUseTheSmallerMTU(t *testing.T) {
	c := build(t, oddNodeOut, "ib-edr", "{name: a0}", "{name: a0, ports: [{mtu: 2048}]}", "")
	s := c.spy()
	c.start().carry(c.everyPair())
	if s.count("mtu 2048") != 1 || s.count("mtu 4096") != 1 || c.Plan.Rails(1, 2)[0].MTU != 2048 {
		t.Errorf("rank 0 connected with %q", s.calls)
	}
}

func TestRoCEPicksGIDsByTypeAndSubnet(t *testing.T) {
	const (
		usual = "{name: a0, ports: [{gids: [{type: roce_v1}, {type: roce_v1, subnet: 10.1.0.0/16}, {type: roce_v2, subnet: 10.1.0.0/16}]}]}"
		odd   = "{name: a0, ports: [{gids: [{type: roce_v2, subnet: 10.1.0.0/16}, {type: roce_v1}, {type: roce_v2, subnet: 172.17.0.0/16}]}]}"
	)
	c := build(t, oddNodeOut, "roce-100", usual, odd, "")
	s := c.spy()
	c.start().carry(c.everyPair())
	mentions(t, s.calls, "gid 2 to ::ffff:10.1.0.2", "gid 2 to ::ffff:10.1.0.3")

	err := build(t, oddNodeOut, "roce-100", usual, odd, "MV2_DEFAULT_GID_INDEX: 2").try()
	mentions(t, err, "rank 0 (node0) and rank 1 (node1)", "10.1.0.1", "172.17.0.2", "MV2_DEFAULT_GID_INDEX")
	err = build(t, oddNodeOut, "roce-100", usual, odd, "MV2_DEFAULT_GID_INDEX: 5").try()
	mentions(t, err, "a0:1 has no such entry", "10.1.0.1", "172.17.0.2")
}

func TestRoutedRoCENeedsNoCommonSubnet(t *testing.T) {
	const scenario = "cluster: {preset: roce-100, nodes: 2, overrides: [{nodes: 1, adapters: [{name: a0, ports: [{gids: [{subnet: 172.17.0.0/16}]}]}]}]}\njob: {ranks_per_node: 1}\nparams: {%s}"
	mentions(t, build(t, scenario, "").try(), "no network in common")
	c := build(t, scenario, "verbs.roce_routed: true")
	s := c.spy()
	c.start()
	mentions(t, s.calls, "gid 3 to ::ffff:172.17.0.2")
}

func TestOnlyPortsThatReachThePeerAreUsed(t *testing.T) {
	const storage = "{name: b0, ports: [{network: storage}]}"
	for _, preset := range []string{"ib-edr", "roce-100"} {
		for _, test := range []struct{ usual, odd, env, rails, warning string }{
			{"{name: a0}", storage + ", {name: a0}", "MV2_NUM_HCAS: 2", "a0:1-a0:1", "node1: b0:1 is not used"},
			{"{name: a0}", storage + ", {name: a1}", "", "a0:1-a1:1", "node1: skipped b0: port 1 is on a network that not every rank is on"},
			{"{name: a0}, {name: a1}", "{name: a0, openable: false}, {name: a1}", "MV2_NUM_HCAS: 2", "a1:1-a1:1", "node1: skipped a0: it does not open"},
			{"{name: a0}, {name: a1}", "{name: b0}, {name: a0}", "MV2_NUM_HCAS: 2, MV2_ON_DEMAND_THRESHOLD: 0", "a0:1-a0:1 a1:1-b0:1", ""},
		} {
			c := build(t, oddNodeOut, preset, test.usual, test.odd, test.env).start()
			c.carry(c.everyPair())
			mentions(t, c.Warnings(), test.warning)
			if c.rails(0, 1) != test.rails {
				t.Errorf("%s, %+v: the rails are %s", preset, test, c.rails(0, 1))
			}
		}
		err := build(t, oddNodeOut, preset, "{name: a0}", storage, "").try()
		mentions(t, err, "no network in common", "node1 has b0:1")
	}
}
