package model

import (
	"math/rand/v2"
	"testing"
)

func TestAnInputTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, ranks := range []uint64{1, 3, 30} {
		var table inputTable
		want := map[uint64]*train{}
		for range 20000 {
			input := random.Uint64N(ranks)<<28 | random.Uint64N(ranks)
			if table.last(input) != want[input] {
				t.Fatalf("input %#x has the wrong train", input)
			}
			if want[input] != nil && random.IntN(3) > 0 {
				delete(want, input)
				table.forget(input)
				if table.count != len(want) {
					t.Fatalf("the table counts %d inputs of %d", table.count, len(want))
				}
				continue
			}
			newest := &train{}
			if table.enqueue(input, newest) != want[input] {
				t.Fatalf("a train of input %#x follows the wrong one", input)
			}
			want[input] = newest
		}
	}
}
