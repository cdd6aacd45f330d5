package model_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// socket returns some cores of one socket, whose bandwidth is no limit.
func socket(t *testing.T, n int) ([]model.Core, *model.Costs) {
	c := edr(1, topology.Spec{})
	c.Costs.SocketBandwidth = 0
	node, cores := build(t, c, model.Config{}).Node(0), make([]model.Core, n)
	for i := range cores {
		cores[i] = node.Core(i)
	}
	return cores, &c.Costs
}

func takes(t *testing.T, what string, c *model.Core, want sim.Time, work func()) {
	t.Helper()
	before := c.Now
	work()
	if math.Abs(float64(c.Now-before-want)) > 2 {
		t.Errorf("%s takes %v, want %v", what, c.Now-before, want)
	}
}

func TestReadersOfOneProcessContend(t *testing.T) {
	cores, costs := socket(t, 4)
	lender, reader, local := &cores[0], &cores[1], costs.Socket
	fetch := func() { reader.Fetch(lender, mib) }
	contended := mib - int64(costs.ContentionFrom)
	for range 64 {
		lender.Lend(reader, mib)
	}
	takes(t, "one of a window", reader, local.Fetch.Of(mib), fetch)
	lender.Lend(&cores[2], mib)
	lender.Lend(&cores[3], mib)
	takes(t, "beside two readers", reader, local.Fetch.Of(mib)+(2*local.Contention).Of(contended), fetch)
	lender.Reclaim(&cores[3])
	cores[3].Lend(&cores[2], mib)
	takes(t, "beside a reader of two", reader, local.Fetch.Of(mib)+(local.Contention/2).Of(contended), fetch)
}

func TestFreshDataReadsSlowly(t *testing.T) {
	cores, costs := socket(t, 2)
	lender, reader := &cores[0], &cores[1]
	pass := func() {
		lender.Lend(reader, mib)
		reader.Fetch(lender, mib)
		lender.Reclaim(reader)
	}
	lender.Reduce(mib)
	takes(t, "what was just written", reader, (costs.Socket.Fetch + costs.Socket.ReceivePerByte).Of(mib), pass)
	lender.Call(0)
	takes(t, "the same in the next call", reader, costs.Socket.Fetch.Of(mib), pass)
}

func TestOperandsInTheOwnCacheGoFaster(t *testing.T) {
	cores, costs := socket(t, 1)
	const n = 64 << 10
	for buffers, share := range map[int64]model.PerByte{2 * n: 0.4, 3 * mib / 2: 0.7, 2 * mib: 1} {
		cores[0].Call(0)
		cores[0].Copy(buffers - 2*n)
		takes(t, fmt.Sprint("amid buffers of ", buffers), &cores[0], costs.Step+(share*costs.Reduce).Of(n), func() { cores[0].Reduce(n) })
	}
}

func TestTemporaryBuffersAreFaultedInOnce(t *testing.T) {
	cores, costs := socket(t, 1)
	for n, faulted := range map[int64]int64{mib: 0, 4 * mib: 4 * mib, 64 * mib: 64 * mib} {
		takes(t, fmt.Sprint(n, " bytes"), &cores[0], costs.Fresh.Of(faulted), func() {
			cores[0].Scratch(n)
			cores[0].Trimmed(n)
		})
	}
}

func TestOnlyAChangeOfWriterCosts(t *testing.T) {
	cores, costs := socket(t, 3)
	for i, want := range []sim.Time{0, 0, costs.Socket.Handover, 0} {
		writer := &cores[1+i/2]
		takes(t, "writing to a queue", writer, want, func() { writer.Enqueue(&cores[0]) })
	}
}

func TestAdapterTakesRequestsInOrder(t *testing.T) {
	cores, costs := socket(t, 1)
	c := &cores[0]
	if ready := c.Doorbell(8); ready != c.Now {
		t.Errorf("an inline message waits %v", ready-c.Now)
	}
	large := c.Doorbell(mib)
	if want := costs.Network.DMA + costs.Network.DMAPerByte.Of(8<<10); large-c.Now != want {
		t.Errorf("a large message waits %v, want %v", large-c.Now, want)
	}
	if small := c.Doorbell(8); small < large {
		t.Errorf("a small message overtakes by %v", large-small)
	}
}
