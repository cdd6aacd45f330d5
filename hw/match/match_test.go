package match_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/match"
)

func TestAQueueMatchesAsAPlainListDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(wildOneIn int) (tag, mask host.Tag) {
			tag, mask = host.Tag{User: rapid.Uint32Range(0, 1).Draw(t, "user"), Source: rapid.Uint32Range(0, 20).Draw(t, "source")}, host.Exact()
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
			if at := slices.IndexFunc(list, func(e *match.Entry[int]) bool {
				return (e.Tag.User == tag.User || e.Mask.User&mask.User == 0) && (e.Tag.Source == tag.Source || e.Mask.Source&mask.Source == 0)
			}); at >= 0 {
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
