package model

import (
	"math"
	"testing"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// coresOf returns all cores of a node with that processor.
func coresOf(t *testing.T, cpu string, change func(*Costs)) []Core {
	c, _ := Preset(DefaultPreset)
	c.UseCPU(cpu)
	change(&c.Costs)
	m, err := New(&c, Config{CopyRate: 1e10})
	if err != nil {
		t.Fatal(err)
	}
	cores := make([]Core, c.Node.Cores())
	for i := range cores {
		cores[i] = m.Node(0).Core(i)
	}
	return cores
}

// publishTo has the first core raise a flag for some others, who have n bytes in common.
func publishTo(cores []Core, n int64, readers ...int) Sharing {
	for _, reader := range readers {
		cores[0].Share(&cores[reader], n)
	}
	cores[0].Publish(cores[0].Distance(&cores[readers[0]]), 0)
	return cores[0].Raise()
}

func TestOneReaderOnAnotherSocketSlowsThoseOnTheWritersOwn(t *testing.T) {
	for _, c := range []struct {
		writeBack bool
		readers   []int
		want      sim.Time // until core 1 has read the flag
	}{
		{true, []int{1, 2}, (48 + 41 + 48) * ns},
		{true, []int{1, 16}, (141 + 180 + 141 + 180 + 141) * ns},
		{false, []int{1, 16}, (141 + 180 + 48) * ns},
	} {
		cores := coresOf(t, "xeon", func(costs *Costs) { costs.WriteBack = c.writeBack })
		sharing, reader := publishTo(cores, 0, c.readers...), &cores[1]
		reader.Now = cores[0].Now + reader.node.machine.FlagLatency(ladder.Socket, sharing)
		reader.See(reader.Now, sharing)
		reader.Collect(ladder.Socket, 0, false)
		if reader.Now != c.want {
			t.Errorf("%+v: took %v", c, reader.Now)
		}
	}
}

func TestMissesOnFlagsThatAreUpOverlap(t *testing.T) {
	parent := &coresOf(t, "xeon", func(*Costs) {})[0]
	for range 5 {
		parent.See(0, Sharing{})
		parent.Collect(ladder.Node, 0, false)
	}
	if want := (141 + 4*24) * ns; parent.Now != want {
		t.Errorf("five flags took %v, want %v", parent.Now, want)
	}
	from := parent.Now
	parent.See(from, Sharing{})
	parent.Collect(ladder.Node, 0, true)
	if took := parent.Now - from; took != 2*141*ns {
		t.Errorf("a flag that has just come up, and the line of its data, took %v", took)
	}
}

func TestDirtyBytesLeaveTheirWriterOnceForEachCache(t *testing.T) {
	const n = 1 << 20
	for _, c := range []struct {
		written bool
		readers []int
		dirty   float64
	}{
		{false, []int{8, 16}, 0},
		{true, []int{8, 16}, 1},
		{true, []int{8, 16, 9, 17, 10, 18}, 1.0 / 3},
	} {
		cores := coresOf(t, "epyc", func(costs *Costs) {
			costs.Mapped = true
			costs.SocketBandwidth = 0
			costs.NUMA.Fetch = 100
			costs.NUMA.ReceivePerByte = 100
		})
		cores[0].Call(2 * n)
		if c.written {
			cores[0].Copy(n)
		}
		reader := &cores[8]
		reader.See(0, publishTo(cores, n, c.readers...))
		reader.FetchPublished(ladder.NUMA, n)
		if got := float64(reader.Now) / n; math.Abs(got-100*(1+c.dirty)) > 1 {
			t.Errorf("%+v: a byte took %.0f ps", c, got)
		}
	}
}

func TestBuffersThatOutgrowTheCachesGoAtTheRateOfMemory(t *testing.T) {
	const n = 1 << 20
	for footprint, want := range map[int64]float64{2 * n: 10e9, 4 * n: 10e9, 6 * n: 1 / (0.5/10e9 + 0.5/1e9), 8 * n: 1e9, 64 * n: 1e9} {
		cores := coresOf(t, "epyc", func(costs *Costs) {
			costs.Call = 0
			costs.Copy = 1
			costs.CachePerCore = 4 * n
			costs.SocketBandwidth = 10e9
			costs.MemoryBandwidth = 1e9
		})
		for i := range 8 {
			cores[i].Call(footprint)
		}
		cores[0].Copy(n)
		if got := n / (float64(cores[0].Now) / float64(sim.Second)); math.Abs(got/want-1) > 0.01 {
			t.Errorf("with buffers of %d bytes a core copies %.3g B/s, want %.3g", footprint, got, want)
		}
	}
}
