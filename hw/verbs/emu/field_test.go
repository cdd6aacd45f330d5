package emu_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func TestQueuesAndRegionsCountAgainstMemlock(t *testing.T) {
	b := newTestbed(t, "ib-edr", func(c *model.Cluster) { c.Node.Memlock = 64 << 10 })
	open := func() (*emu.Library, verbs.Context, verbs.PD) {
		library := b.fabric.Attach(emu.Owner{Core: new(b.machine.Node(0).Core(0))})
		context := made(library.Open("mlx5_0"))
		return library, context, made(context.AllocPD())
	}
	library, context, pd := open()
	cq := made(context.CreateCQ(511, nil, 0)) // 32 KiB
	region := made(pd.AllocMR(32<<10, 0))
	_, regErr := pd.RegMR(make([]byte, 1), 0)
	_, cqErr := context.CreateCQ(1, nil, 0)
	_, srqErr := pd.CreateSRQ(verbs.SRQAttr{MaxWR: 1})
	_, qpErr := pd.CreateQP(verbs.QPInit{Type: verbs.RC, SendCQ: cq, RecvCQ: cq, Cap: verbs.QPCap{MaxSendWR: 1}})
	for _, err := range []error{regErr, cqErr, srqErr, qpErr} {
		if !errors.Is(err, syscall.ENOMEM) {
			t.Fatalf("got %v", err)
		}
		b.mentions(err.Error(), "ulimit -l) is 64 KiB", "4 KiB more")
	}
	made(pd.AllocMR(1<<20, verbs.AccessOnDemand))
	_, _, neighbour := open()
	made(neighbour.AllocMR(64<<10, 0)) // the limit is each process's own
	made(0, region.Close())
	made(pd.AllocMR(32<<10, 0))
	made(0, context.Close())
	if library.Locked() != 0 {
		t.Errorf("%d bytes are locked after closing", library.Locked())
	}
}

func TestUnequalMTUsFailLongMessages(t *testing.T) {
	narrow := onNode1(func(a *model.AdapterSpec) { a.Ports[0].MTU = 2048 })
	own := func(p *process, attr *verbs.QPAttr) { attr.PathMTU = made(p.context.QueryPort(1)).ActiveMTU }
	t.Run("each uses its own", func(t *testing.T) {
		x, y := newTestbed(t, "ib-edr", narrow).pair(own)
		x.post(x.request(verbs.OpWrite, 2048), x.request(verbs.OpWrite, 8192))
		x.expect("SUCCESS RETRY_EXC_ERR", "path MTU of 4096", "node1 mlx5_0:1, which is 2048")
		x.connect(y, own)
		y.connect(x, own)
		y.post(y.request(verbs.OpWrite, 8192))
		y.expect("REM_INV_REQ_ERR", "path MTU is 2048", "and 4096")
		x.expect("!QP_REQ_ERR")
	})
	t.Run("both use the smaller", func(t *testing.T) {
		x, _ := newTestbed(t, "ib-edr", narrow).pair(func(_ *process, attr *verbs.QPAttr) { attr.PathMTU = verbs.MTU2048 })
		x.post(x.request(verbs.OpWrite, 8192), x.request(verbs.OpRead, 8192))
		x.expect("SUCCESS SUCCESS")
	})
}

func TestOverrunFailsEveryPairOfTheQueue(t *testing.T) {
	for writes, want := range map[int]string{7: "", 8: " !CQ_ERR !QP_FATAL !QP_FATAL"} {
		b := newTestbed(t, "ib-edr")
		x, y := b.process(0, 7), b.process(1, 7)
		bystander := *x
		bystander.qp = made(x.pd.CreateQP(x.shape()))
		bystander.connect(y)
		x.connect(y)
		y.connect(x)
		x.post(slices.Repeat([]verbs.SendWR{x.request(verbs.OpWrite, 8)}, writes)...)
		x.expect("SUCCESS" + strings.Repeat(" SUCCESS", 6) + want)
		_, err := x.cq.Poll(make([]verbs.WC, 1))
		state := made(bystander.qp.Query()).State
		if overran := want != ""; errors.Is(err, syscall.EOVERFLOW) != overran || (state == verbs.QPError) != overran {
			t.Errorf("%d writes: polling gives %v, and the other pair is in %v", writes, err, state)
		}
	}
}

func TestSenderWaitsForAReceiveAsToldTo(t *testing.T) {
	for code, wait := range map[uint8]float64{1: 10, 2: 20, 3: 30, 12: 640, 13: 960, 31: 491520, 0: 655360} {
		b := newTestbed(t, "ib-edr")
		x, _ := b.pair(func(_ *process, attr *verbs.QPAttr) { attr.RNRRetry, attr.MinRNRTimer = 3, code })
		x.post(x.request(verbs.OpSend, 8))
		x.expect("RNR_RETRY_EXC_ERR", "node1 mlx5_0:1 has no receive posted")
		b.between(x.completed, 3*sim.Time(wait)*us, 10*us)
	}

	b := newTestbed(t, "ib-edr")
	x, y := b.pair()
	x.post(x.request(verbs.OpSend, 8))
	x.expect("") // the run has ended, as a stall
	b.mentions(strings.Join(x.library.Waits(), "\n"), "SEND of QP", "no receive posted", "for ever")
	b.at(1000*us, func() { y.receive(8) })
	x.expect("SUCCESS")
	b.between(x.completed, 1000*us, 15*us)
	if x.qp.Cause() != "" || x.library.Waits() != nil {
		t.Errorf("still waiting: %q", x.qp.Cause())
	}
}

func TestCutInMidTransferFailsItAndFlushesTheRest(t *testing.T) {
	const size = 1 << 20 // 85 µs on the wire
	for _, op := range []verbs.Opcode{verbs.OpWrite, verbs.OpRead} {
		b := newTestbed(t, "ib-edr")
		x, y := b.pair()
		y.cut(40*us, 0)
		x.post(x.request(op, 8), x.request(op, size), x.request(op, 8), x.request(op, 8))
		x.expect("SUCCESS RETRY_EXC_ERR WR_FLUSH_ERR WR_FLUSH_ERR", cutCause)
		if c := b.fabric.Counters(); c.Timeouts != 4 || c.Sent != c.Delivered+c.Dropped {
			t.Errorf("%v: %+v", op, c)
		}
		b.between(x.completed, 40*us+4*ackTimeout, 4*90*us)
	}
}

func TestPortThatReturnsInTimeLosesNothing(t *testing.T) {
	payload := bytes.Repeat([]byte("verbs"), 1<<18)
	send := func(x, y *process) {
		copy(x.mr.Bytes(), payload)
		y.receive(len(payload))
		x.post(x.request(verbs.OpSend, len(payload)))
	}
	t.Run("within the retries", func(t *testing.T) {
		x, y := newTestbed(t, "ib-edr").pair()
		y.cut(40*us, 40*us+2*ackTimeout)
		send(x, y)
		x.expect("SUCCESS")
		y.expect("SUCCESS !PORT_ERR !PORT_ACTIVE")
		if !bytes.HasPrefix(y.mr.Bytes(), payload) {
			t.Error("wrong data")
		}
	})
	t.Run("too late", func(t *testing.T) {
		x, y := newTestbed(t, "ib-edr").pair()
		y.cut(40*us, 10*ackTimeout)
		send(x, y)
		x.expect("RETRY_EXC_ERR", cutCause)
		send(x, y)
		x.expect("WR_FLUSH_ERR", cutCause)
		x.connect(y)
		y.connect(x)
		send(x, y)
		x.expect("SUCCESS")
	})
}

func TestGIDsMustShareTypeAndSubnet(t *testing.T) {
	v1 := model.GIDSpec{Type: model.GIDRoCEv1, Subnet: "10.1.0.0/16"}
	v2 := model.GIDSpec{Type: model.GIDRoCEv2, Subnet: "10.1.0.0/16"}
	other := model.GIDSpec{Type: model.GIDRoCEv2, Subnet: "10.2.0.0/16"}
	for _, c := range []struct {
		indices [2]int
		want    string
		cause   []string
	}{
		{[2]int{1, 1}, "SUCCESS", nil},
		{[2]int{1, 0}, "RETRY_EXC_ERR", []string{"10.1.0.1", "no route", "10.2.0.2"}},
		{[2]int{0, 1}, "RETRY_EXC_ERR", []string{"10.1.0.1", "roce_v1", "10.1.0.2"}},
	} {
		b := newTestbed(t, "roce-100",
			func(c *model.Cluster) { c.Node.Adapters[0].Ports[0].GIDs = []model.GIDSpec{v1, v2} },
			onNode1(func(a *model.AdapterSpec) { a.Ports[0].GIDs = []model.GIDSpec{other, v2} }))
		x, _ := b.pair(func(p *process, attr *verbs.QPAttr) {
			attr.AH.DGID = made(p.peer.context.QueryGID(1, c.indices[p.peer.port])).GID
			attr.AH.SGIDIndex = c.indices[p.port]
		})
		x.post(x.request(verbs.OpWrite, 8))
		x.expect(c.want, c.cause...)
	}
}

func TestAnotherNetworkIsOutOfReach(t *testing.T) {
	x, y := newTestbed(t, "ib-edr", onNode1(func(a *model.AdapterSpec) { a.Ports[0].Network = "storage" })).pair()
	if subnet := made(x.context.QueryGID(1, 0)).Subnet; subnet == made(y.context.QueryGID(1, 0)).Subnet {
		t.Errorf("both are in %v", subnet)
	}
	x.post(x.request(verbs.OpWrite, 8))
	x.expect("RETRY_EXC_ERR", "different networks")
}

func TestListedDeviceMayRefuseToOpen(t *testing.T) {
	b := newTestbed(t, "ib-edr", onNode1(func(a *model.AdapterSpec) { a.Openable = false }))
	library := b.fabric.Attach(emu.Owner{Core: new(b.machine.Node(1).Core(0))})
	_, err := library.Open(made(library.Devices())[0].Name)
	if !errors.Is(err, syscall.EACCES) || !strings.Contains(err.Error(), "mlx5_0") {
		t.Errorf("got %v", err)
	}
}
