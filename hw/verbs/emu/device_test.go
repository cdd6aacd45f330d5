package emu_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func (b *testbed) open(node int) verbs.Context {
	n := b.machine.Node(node)
	return made(b.fabric.Attach(emu.Owner{Core: new(n.Core(0))}).Open(n.Spec().Adapters[0].Name))
}

func TestLimitsAreSharedByANodesProcesses(t *testing.T) {
	b := newTestbed(t, "ib-edr", func(c *model.Cluster) { c.Node.Adapters[0].MaxQP, c.Node.Adapters[0].MaxCQE = 2, 300 })
	x, y := b.process(0, 1), b.process(0, 300)
	_, err := x.pd.CreateQP(x.shape())
	if !errors.Is(err, syscall.ENOMEM) || y.cq.Size() != 300 {
		t.Fatalf("got %v, and a queue of %d", err, y.cq.Size())
	}
	b.mentions(err.Error(), "max_qp of mlx5_0 is 2")
	y.library.Kill("killed")
	made(x.pd.CreateQP(x.shape()))
	if _, err := y.qp.PostRecv(make([]verbs.RecvWR, 1)); !errors.Is(err, syscall.EINVAL) || y.library.Locked() != 0 {
		t.Errorf("the dead process got %v, and locks %d bytes", err, y.library.Locked())
	}
}

func TestPortsReportTheirRateLIDAndState(t *testing.T) {
	for preset, gigabits := range map[string]float64{"ib-fdr": 56, "ib-edr": 100, "ib-hdr": 200, "ib-ndr": 400, "roce-100": 100, "opa-100": 100} {
		port := made(newTestbed(t, preset).open(0).QueryPort(1))
		if port.Rate() != gigabits*1e9 || port.Width != 2 || port.ActiveMTU != verbs.MTU4096 || (port.LID == 0) != (preset == "roce-100") {
			t.Errorf("%s: %+v", preset, port)
		}
	}
	b := newTestbed(t, "ib-edr", onNode1(func(a *model.AdapterSpec) { a.Ports[0].LID = 1 }))
	if auto, given := made(b.open(0).QueryPort(1)).LID, made(b.open(1).QueryPort(1)).LID; auto != 2 || given != 1 {
		t.Errorf("LIDs %d and %d", auto, given)
	}
	b = newTestbed(t, "ib-edr", onNode1(func(a *model.AdapterSpec) { a.Ports[0].State = model.PortInit }))
	if port := made(b.open(1).QueryPort(1)); port.State != verbs.PortInit || port.LID != 0 {
		t.Errorf("%+v", port)
	}
}

func TestSmallSubnetRunsOut(t *testing.T) {
	b := newTestbed(t, "roce-100", func(c *model.Cluster) {
		c.Nodes = 4
		c.Node.Adapters[0].Ports[0].GIDs = []model.GIDSpec{{Type: model.GIDRoCEv2, Subnet: "192.168.7.4/30"}}
	}, onNode1(func(*model.AdapterSpec) {}))
	for node, want := range map[int]string{0: "192.168.7.5", 2: "192.168.7.6"} {
		if got := made(b.open(node).QueryGID(1, 0)).GID.Addr().String(); got != want {
			t.Errorf("node %d has %s", node, got)
		}
	}
	if _, err := b.open(3).QueryGID(1, 0); !errors.Is(err, syscall.ENODATA) {
		t.Errorf("got %v", err)
	}
}

func TestIWARPLacksDatagramsAtomicsAndRNRRetries(t *testing.T) {
	b := newTestbed(t, "roce-100", func(c *model.Cluster) { c.Node.Adapters[0] = c.NewAdapter("cxgb4_0") })
	x, y := b.pair()
	if transport := made(x.library.Devices())[0].Transport; transport != verbs.TransportIWARP {
		t.Errorf("the transport is %v", transport)
	}
	shape := x.shape()
	shape.Type = verbs.UD
	_, udErr := x.pd.CreateQP(shape)
	_, atomicErr := x.qp.PostSend([]verbs.SendWR{x.request(verbs.OpFetchAdd, 8)})
	if !errors.Is(udErr, syscall.EOPNOTSUPP) || !errors.Is(atomicErr, syscall.EINVAL) {
		t.Errorf("got %v and %v", udErr, atomicErr)
	}
	y.receive(8)
	x.post(x.request(verbs.OpWrite, 8), x.request(verbs.OpRead, 8), x.request(verbs.OpSend, 8), x.request(verbs.OpSend, 8))
	x.expect("SUCCESS SUCCESS SUCCESS REM_OP_ERR", "no receive posted", "iWARP")
	y.expect("SUCCESS !QP_FATAL")
}

// farMemory stands for another process's memory, which may go away.
type farMemory struct {
	bytes []byte
	err   error
}

func (m *farMemory) ReadAt(b []byte, off int64) (int, error) {
	if m.err != nil {
		return 0, m.err
	}
	return copy(b, m.bytes[off:]), nil
}

func (m *farMemory) WriteAt(b []byte, off int64) (int, error) {
	if m.err != nil {
		return 0, m.err
	}
	return copy(m.bytes[off:], b), nil
}

func TestForeignMemoryIsCopiedOrFailsItsRequest(t *testing.T) {
	const size = 600_000
	setUp := func() (x, y *process, near, far *farMemory) {
		x, y = newTestbed(t, "ib-edr").pair()
		near, far = &farMemory{bytes: make([]byte, size)}, &farMemory{bytes: make([]byte, size)}
		x.mr = made(emu.Register(x.pd, near, 0x7000, size, verbs.AccessAll))
		y.mr = made(emu.Register(y.pd, far, 0x9000, size, verbs.AccessAll))
		y.receive(size)
		return x, y, near, far
	}
	for op, fails := range map[verbs.Opcode]string{verbs.OpSend: "REM_OP_ERR", verbs.OpWrite: "REM_ACCESS_ERR", verbs.OpRead: "REM_ACCESS_ERR"} {
		for _, n := range []int{100, size} {
			x, _, near, far := setUp()
			random := rand.NewChaCha8([32]byte{})
			made(random.Read(near.bytes))
			made(random.Read(far.bytes))
			x.post(x.request(op, n))
			x.expect("SUCCESS")
			if !bytes.Equal(near.bytes[:n], far.bytes[:n]) {
				t.Errorf("%v of %d bytes: wrong data", op, n)
			}

			x, _, near, _ = setUp()
			near.err = syscall.EFAULT
			x.post(x.request(op, n))
			x.expect("LOC_PROT_ERR", "bad address")

			x, _, _, far = setUp()
			far.err = syscall.EFAULT
			x.post(x.request(op, n))
			x.expect(fails, "bad address")

			x, _, _, far = setUp()
			far.err = emu.ErrGone
			x.post(x.request(op, n))
			x.expect("RETRY_EXC_ERR", "its process has ended")
		}
	}
	x, y, _, far := setUp()
	x.post(x.request(verbs.OpFetchAdd, 8), x.request(verbs.OpFetchAdd, 8))
	x.expect("SUCCESS SUCCESS")
	if far.bytes[0] != 2 || !slices.Equal(y.notices, make([]emu.Notice, 2)) {
		t.Errorf("the sum is %d, after the notices %v", far.bytes[0], y.notices)
	}
}

func TestOwnerThatBlocksLetsTimePass(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.process(0, 1), b.process(1, 1)
	var slept sim.Time
	x.context = made(b.fabric.Attach(emu.Owner{Core: x.core, Idle: b.run, Sleep: func(limit sim.Time) { slept = limit; b.run() }}).Open("mlx5_0"))
	channel := made(x.context.CreateChannel())
	x.pd, x.cq = made(x.context.AllocPD()), made(x.context.CreateCQ(1, channel, 0))
	x.qp = made(x.pd.CreateQP(x.shape()))
	x.connect(y)
	y.connect(x)
	x.post(x.request(verbs.OpWrite, 0))
	if first, second := len(x.poll()), len(x.poll()); first != 0 || second != 1 {
		t.Errorf("polls gave %d and %d", first, second)
	}
	made(0, x.cq.Notify(false))
	x.post(x.request(verbs.OpWrite, 0))
	made(0, channel.Wait(time.Millisecond))
	if cq, _ := channel.Next(); cq != x.cq || slept != sim.Millisecond {
		t.Errorf("got %v after a sleep of %v", cq, slept)
	}
}
