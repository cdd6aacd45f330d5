package algorithm

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/runtime/schedule"
)

// everyAlgorithm has those that take radices after all that a name finds.
func everyAlgorithm() []*schedule.Algorithm {
	all := All()
	for _, a := range all {
		if a.WithRadix != nil {
			all = append(all, a.WithRadix)
		}
	}
	return all
}

func find(op, name string) *schedule.Algorithm {
	all := everyAlgorithm()
	return all[slices.IndexFunc(all, func(a *schedule.Algorithm) bool { return a.Op.String() == op && a.Name == name })]
}

// serving follows fallbacks.
func serving(a *schedule.Algorithm, c *call) *schedule.Algorithm {
	if a.Fallback != nil {
		if name, _ := a.Fallback(c); name != "" {
			return serving(find(a.Op.String(), name), c)
		}
	}
	return a
}

// The recording is Open MPI 4.1.4's own count of messages and bytes between each pair of ranks.
func TestTrafficEqualsOpenMPIs(t *testing.T) {
	recording, err := os.ReadFile("testdata/openmpi-traffic.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	lines := 0
	for text := range bytes.Lines(recording) {
		line := struct {
			Op, Algorithm      string
			Ranks, Root, Radix int
			Bytes              int64
			Traffic            [][4]int
		}{Radix: 2}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		want := map[edge]volume{}
		for _, e := range line.Traffic {
			want[edge{e[0], e[1]}] = volume{int64(e[2]), int64(e[3])}
		}
		tr := trial{op: add, common: call{Size: line.Ranks, Root: line.Root, Bytes: line.Bytes, Elem: elem, Radix: []int{line.Radix}}}
		if e, err := tr.check(serving(find(line.Op, line.Algorithm), &tr.common)); err != nil {
			t.Error(err)
		} else if !maps.Equal(e.traffic, want) {
			t.Errorf("%s %s on %d ranks:\n got %v\nwant %v", line.Op, line.Algorithm, line.Ranks, e.traffic, want)
		}
		lines++
	}
	if lines != 109 {
		t.Errorf("the recording has %d lines, not 109", lines)
	}
}

func drawTrial(t *rapid.T, a *schedule.Algorithm) *trial {
	radices := rapid.SliceOfN(rapid.IntRange(2, 17), 1, 3)
	c := call{Size: rapid.IntRange(1, 130).Draw(t, "ranks"), Elem: elem, RadixOut: radices.Draw(t, "out")}
	// Large groups are rarer where the work grows with the square of their size.
	if quadratic := a.Op.Blockwise() || strings.HasSuffix(a.Name, "ring"); quadratic && rapid.Uint64().Draw(t, "rarity")%11 != 7 {
		c.Size = 1 + (c.Size-1)%33
	}
	c.Radix = radices.Draw(t, "radix")
	if a.Radix == schedule.Chains {
		c.Radix = []int{c.Radix[0] - 1}
	}
	if a.Op.Rooted() {
		c.Root = rapid.IntRange(0, c.Size-1).Draw(t, "root")
	}
	tr := &trial{op: add, seed: rapid.Uint64().Draw(t, "seed")}
	switch {
	case a.Op.Blockwise():
		c.Bytes = elem * rapid.Int64Range(0, 3).Draw(t, "elements")
		tr.blocks = rapid.SampledFrom(blockModes(a)).Draw(t, "blocks")
	case a.Op != schedule.Barrier:
		c.Bytes = elem * rapid.Int64Range(0, 300).Draw(t, "elements")
		c.InPlace = a.Op.Reduces() && rapid.Bool().Draw(t, "in place")
	}
	if a.KeepsOrder {
		c.Ordered, tr.op = true, compose
	}
	tr.common = c
	return tr
}

func blockModes(a *schedule.Algorithm) []blockMode {
	modes := []blockMode{equalBlocks}
	if a.AdjacentBlocks {
		modes = append(modes, adjacentBlocks)
	}
	if a.UnequalBlocks && a.Op != schedule.ReduceScatter {
		modes = append(modes, looseBlocks)
	}
	return modes
}

// forced is the algorithm itself, unless it cannot run at all: segments shorter than
// a Fallback asks for still have to work.
func forced(a *schedule.Algorithm, c *call) *schedule.Algorithm {
	if a.Name == "neighbor" {
		return serving(a, c)
	}
	return a
}

func TestAgainstASequentialProgram(t *testing.T) {
	for _, op := range schedule.Ops() {
		algorithms := slices.DeleteFunc(everyAlgorithm(), func(a *schedule.Algorithm) bool { return a.Op != op })
		t.Run(op.String(), rapid.MakeCheck(func(t *rapid.T) {
			a := algorithms[rapid.IntRange(0, 1<<20).Draw(t, "algorithm")%len(algorithms)]
			tr := drawTrial(t, a)
			if _, err := tr.check(forced(a, &tr.common)); err != nil {
				t.Fatal(err)
			}
		}))
	}
}

func TestEverySmallGroupAndRoot(t *testing.T) {
	for _, a := range everyAlgorithm() {
		for size := 1; size <= 19; size++ {
			for root := 0; root < size && (root == 0 || a.Op.Rooted()); root++ {
				tr := trial{op: add, common: call{Size: size, Root: root, Elem: elem, Radix: []int{2 + (size+root)%3}}}
				if a.Op != schedule.Barrier {
					tr.common.Bytes = elem * int64(size+root+1)
				}
				if a.KeepsOrder {
					tr.op = compose
				}
				e, err := tr.check(serving(a, &tr.common))
				if err != nil {
					t.Fatal(err)
				}
				var sent int64
				for _, v := range e.traffic {
					sent += v.messages
				}
				if guess := e.algorithm.Messages(&tr.common); guess > 2*sent+2 || sent > 2*guess {
					t.Errorf("%s %s on %d ranks: %d messages, but an estimate of %d", a.Op, a.Name, size, sent, guess)
				}
			}
		}
	}
}

func TestLargeReductionsNeedFewBuffers(t *testing.T) {
	for _, a := range everyAlgorithm() {
		if a.Op != schedule.Reduce && a.Op != schedule.Allreduce || a.Name == "exchange" {
			continue
		}
		for i, c := range []call{{Size: 2}, {Size: 9, InPlace: true}, {Size: 7, Root: 6, InPlace: true}, {Size: 14, Root: 3}} {
			c.Bytes, c.Elem, c.Radix = schedule.MaxPhaseBytes+elem, elem, []int{3 + i}
			tr := trial{op: add, common: c}
			if a.KeepsOrder {
				tr.op = compose
			}
			if _, err := tr.check(a); err != nil {
				t.Fatal(err)
			}
			for _, k := range tr.ranks {
				if got := int64(len(k.buffers[schedule.Scratch])); got > 3*c.Bytes {
					t.Errorf("%s %s: rank %d has %d bytes of scratch", a.Op, a.Name, k.call.Rank, got)
				}
			}
		}
	}
}

func TestAllreduceGivesAllRanksTheSameBits(t *testing.T) {
	algorithms := slices.DeleteFunc(everyAlgorithm(), func(a *schedule.Algorithm) bool { return a.Op != schedule.Allreduce })
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.SampledFrom(algorithms).Draw(t, "algorithm")
		tr := drawTrial(t, a)
		tr.op = scramble
		if _, err := tr.run(a); err != nil {
			t.Fatal(err)
		}
		for i, k := range tr.ranks {
			if !bytes.Equal(k.buffers[schedule.Out], tr.ranks[0].buffers[schedule.Out]) {
				t.Fatalf("%s: ranks 0 and %d differ", a.Name, i)
			}
		}
	})
}

func TestEachReductionCanKeepOrder(t *testing.T) {
	for _, op := range schedule.Ops() {
		if op.Reduces() && !slices.ContainsFunc(everyAlgorithm(), func(a *schedule.Algorithm) bool { return a.Op == op && a.KeepsOrder }) {
			t.Errorf("no %s keeps the order of ranks", op)
		}
	}
}

func TestAnUnfitAlgorithmNamesItsFallback(t *testing.T) {
	for _, c := range []struct {
		op, name string
		ranks    int
		elements int64
		want     string
	}{
		{"allreduce", "ring", 7, 6, "recursive_doubling"},
		{"allreduce", "ring", 7, 7, "ring"},
		{"allreduce", "rabenseifner", 7, 3, "linear"},
		{"reduce", "rabenseifner", 7, 4, "rabenseifner"},
		{"bcast", "scatter_allgather", 7, 6, "linear"},
		{"bcast", "scatter_allgather_kary", 7, 6, "kary"},
		{"bcast", "split_binary_tree", 7, 1, "pipeline"},
		{"allgather", "recursive_doubling", 6, 1, "bruck"},
		{"allgather", "neighbor", 7, 1, "ring"},
	} {
		if got := serving(find(c.op, c.name), &call{Size: c.ranks, Bytes: c.elements * elem, Elem: elem}); got.Name != c.want {
			t.Errorf("%+v: %s runs", c, got.Name)
		}
	}
}

func TestAnyRadixAboveTheSizeIsFlat(t *testing.T) {
	for _, a := range everyAlgorithm() {
		tr := trial{op: add, common: call{Size: 6, Elem: elem, Radix: []int{2, math.MaxInt}}}
		if a.Op != schedule.Barrier {
			tr.common.Bytes = 6 * elem
		}
		if _, err := tr.check(a); err != nil {
			t.Error(err)
		}
	}
}

// Sizes of a terabyte on a million ranks must neither overflow nor allocate.
func TestRoundsAtScale(t *testing.T) {
	r := schedule.Round{Steps: make([]schedule.Step, 0, 64)}
	for _, a := range everyAlgorithm() {
		if a.Op == schedule.Alltoall && a.Name != "pairwise" {
			continue
		}
		c := call{Rank: 3 << 17, Size: 1_000_000, Root: 5, Bytes: 1 << 40, Elem: elem, Radix: []int{3, 4}}
		allocations := testing.AllocsPerRun(1, func() {
			for i := range 100 {
				r.Reset()
				if !a.Round(&c, i, &r) {
					break
				}
				for _, s := range r.Steps {
					if s.Data.Off < 0 || s.Data.Len <= 0 && a.Op != schedule.Barrier && a.Op != schedule.Bcast {
						t.Errorf("%s %s: round %d has %+v", a.Op, a.Name, i, s)
					}
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%s %s allocates %v times", a.Op, a.Name, allocations)
		}
	}
}
