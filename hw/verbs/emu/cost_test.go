package emu_test

import (
	"runtime"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func TestTimeIsTheWires(t *testing.T) {
	for _, size := range []int{8, 4096, 1 << 20, 64 << 20} {
		b := newTestbed(t, "ib-edr")
		x, y := b.pair()
		y.receive(size)
		x.post(x.request(verbs.OpSend, size))
		x.expect("SUCCESS")
		c := b.machine.Cluster()
		path := 2*(c.Node.Adapters[0].Latency+c.Link.Latency) + c.Switch.Latency
		wire := c.Link.Bandwidth.PerByte().Of(int64(size + (size+4095)/4096*int(c.Link.Header)))
		var dma sim.Time
		if network := &c.Costs.Network; size > int(network.Inline) {
			dma = network.DMA + network.DMAPerByte.Of(int64(min(size-32, 8<<10)))
		}
		b.between(y.completed, c.Costs.Doorbell+dma+path+wire, 20*sim.Nanosecond)
		b.between(x.completed, y.completed+path, 20*sim.Nanosecond)
		if events := b.machine.Kernel.Fired(); events > 12 {
			t.Errorf("%d bytes took %d events", size, events)
		}
	}
}

func TestPostsTakeEffectAtTheOwnersClock(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.pair()
	x.core.Spend(100 * us)
	x.post(x.request(verbs.OpWrite, 8), x.request(verbs.OpSend, 8))
	y.core.Spend(500 * us)
	y.receive(8)
	b.pass(99 * us)
	if len(y.notices) > 0 {
		t.Error("the write came early")
	}
	y.expect("SUCCESS")
	b.between(y.completed, 500*us, 15*us)
}

// exchange returns a function that passes one message and takes its completions.
func exchange(t testing.TB, op verbs.Opcode, size int) func() {
	b := newTestbed(t, "ib-edr")
	x, y := b.pair()
	sends, completions := []verbs.SendWR{x.request(op, size)}, make([]verbs.WC, 4)
	receives := []verbs.RecvWR{{SGEs: []verbs.SGE{verbs.Span(y.mr, 0, size)}}}
	return func() {
		if op == verbs.OpSend {
			made(y.qp.PostRecv(receives))
		}
		made(x.qp.PostSend(sends))
		b.run()
		made(y.cq.Poll(completions))
		if made(x.cq.Poll(completions)) != 1 || completions[0].Status != verbs.Success {
			t.Fatal("no completion")
		}
	}
}

func TestMessagesAllocateNothing(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	kernel := testing.AllocsPerRun(10, b.run) // what starting the kernel costs
	for op, size := range map[verbs.Opcode]int{verbs.OpSend: 100, verbs.OpWrite: 1 << 16, verbs.OpRead: 1 << 16, verbs.OpFetchAdd: 8} {
		once := exchange(t, op, size)
		for range 200 {
			once()
		}
		if n := testing.AllocsPerRun(200, once); n > kernel {
			t.Errorf("%v: %v allocations", op, n-kernel)
		}
	}
}

func BenchmarkSend(b *testing.B) {
	once := exchange(b, verbs.OpSend, 64)
	for b.Loop() {
		once()
	}
}

func TestPostedBuffersCostLittle(t *testing.T) {
	const ranks, entries, size = 64, 2048, 8 << 10
	b := newTestbed(t, "ib-edr", func(c *model.Cluster) { c.Nodes = ranks })
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := heap()
	queues := make([]verbs.SRQ, ranks)
	for rank := range queues {
		pd := made(made(b.fabric.Attach(emu.Owner{Core: new(b.machine.Node(rank).Core(0))}).Open("mlx5_0")).AllocPD())
		pool := made(pd.AllocMR(entries*size, verbs.AccessLocalWrite))
		queues[rank] = made(pd.CreateSRQ(verbs.SRQAttr{MaxWR: entries, MaxSGE: 1}))
		for i := range entries {
			made(queues[rank].PostRecv([]verbs.RecvWR{{SGEs: []verbs.SGE{verbs.Span(pool, i*size, size)}}}))
		}
	}
	if each := (heap() - before) / (ranks * entries); each > 36 {
		t.Errorf("%d bytes for each posted buffer", each)
	}
	runtime.KeepAlive(queues)
}

func TestNewestFirstReusesOneBuffer(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.process(0, 255), b.process(1, 255)
	y.context = made(b.fabric.Attach(emu.Owner{Core: y.core, NewestFirst: true}).Open("mlx5_0"))
	y.pd, y.cq = made(y.context.AllocPD()), made(y.context.CreateCQ(8, nil, 0))
	shape := y.shape()
	shape.SRQ = made(y.pd.CreateSRQ(verbs.SRQAttr{MaxWR: 3, MaxSGE: 2}))
	y.qp = made(y.pd.CreateQP(shape))
	x.connect(y)
	y.connect(x)
	made(shape.SRQ.PostRecv([]verbs.RecvWR{{ID: 1}, {ID: 2}, {ID: 3}}))
	for range 5 {
		x.post(x.request(verbs.OpSend, 0))
		x.expect("SUCCESS")
		if id := y.poll()[0].ID; id != 3 {
			t.Fatalf("buffer %d was used", id)
		}
		made(shape.SRQ.PostRecv([]verbs.RecvWR{{ID: 3}}))
	}
}
