package match_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/match"
)

func TestAQueueMatchesAsAPlainListDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(wildOneIn int) (tag, mask host.Tag) {
			tag = host.Tag{User: rapid.Uint32Range(0, 1).Draw(t, "user"), Source: rapid.Uint32Range(0, 20).Draw(t, "source")}
			mask = host.Exact()
			if rapid.IntRange(0, wildOneIn).Draw(t, "any source") == 1 {
				mask.Source = 0
			}
			if rapid.IntRange(0, 4).Draw(t, "any tag") == 1 {
				mask.User = 0
			}
			return tag, mask
		}
		var queue match.Queue[int]
		var list []*match.Entry[int]
		wildEntries := rapid.SampledFrom([]int{0, 30}).Draw(t, "wild entries")
		for i := range rapid.IntRange(100, 300).Draw(t, "steps") {
			if i%3 != 2 {
				e := &match.Entry[int]{Value: i}
				e.Tag, e.Mask = draw(wildEntries)
				queue.Push(e)
				list = append(list, e)
				continue
			}
			tag, mask := draw(5)
			var want *match.Entry[int]
			if at := slices.IndexFunc(list, matching(tag, mask)); at >= 0 {
				want = list[at]
				list = slices.Delete(list, at, at+1)
			}
			if got := queue.Take(tag, mask); got != want {
				t.Fatalf("took %v, want %v", got, want)
			}
		}
		if !slices.Equal(slices.Collect(queue.All()), list) {
			t.Fatal("the queue holds other entries than the list")
		}
	})
}

// Queues this long, with tags in no order, outgrow their bins. They fill and drain in turns,
// and use their entries again.
func TestALongQueueMatchesAsAPlainListDoes(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(wild bool) (tag, mask host.Tag) {
			tag = host.Tag{User: random.Uint32N(400), Source: random.Uint32N(2)}
			mask = host.Exact()
			if wild && random.IntN(5) == 0 {
				mask.Source = 0
			}
			if wild && random.IntN(300) == 0 {
				mask.User = 0
			}
			return tag, mask
		}
		var queue match.Queue[int]
		var list, spare []*match.Entry[int]
		for step := range 24_000 {
			if draining := step/3000%2 == 1; draining == (random.IntN(8) == 0) {
				e := new(match.Entry[int])
				if last := len(spare) - 1; last >= 0 {
					e, spare = spare[last], spare[:last]
				}
				e.Tag, e.Mask = draw(seed&1 != 0)
				queue.Push(e)
				list = append(list, e)
				continue
			}
			tag, mask := draw(seed&2 != 0)
			var want *match.Entry[int]
			if at := slices.IndexFunc(list, matching(tag, mask)); at >= 0 {
				want = list[at]
				list = slices.Delete(list, at, at+1)
				spare = append(spare, want)
			}
			if got := queue.Take(tag, mask); got != want {
				t.Fatalf("seed %d, step %d: took %v, want %v", seed, step, got, want)
			}
		}
	}
}

func matching(tag, mask host.Tag) func(*match.Entry[int]) bool {
	return func(e *match.Entry[int]) bool {
		return (e.Tag.User == tag.User || e.Mask.User&mask.User == 0) && (e.Tag.Source == tag.Source || e.Mask.Source&mask.Source == 0)
	}
}

// Searched from the front, each of these would take 10^11 steps.
func TestTagsInReverseOrderAreFound(t *testing.T) {
	const count = 1 << 19
	anySource := host.Exact()
	anySource.Source = 0
	for _, masks := range [][2]host.Tag{{host.Exact(), host.Exact()}, {anySource, host.Exact()}, {host.Exact(), anySource}} {
		var queue match.Queue[int]
		entries := make([]match.Entry[int], count)
		for i := range entries {
			entries[i].Tag.User, entries[i].Mask = uint32(i), masks[0]
			queue.Push(&entries[i])
		}
		for i := count - 1; i >= 0; i-- {
			if got := queue.Take(entries[i].Tag, masks[1]); got != &entries[i] {
				t.Fatalf("masks %v: took %v for tag %d", masks, got, i)
			}
		}
	}
}
