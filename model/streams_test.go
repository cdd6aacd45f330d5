package model

import (
	"math/rand/v2"
	"testing"
)

func TestAStreamTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, ranks := range []uint64{1, 3, 30} {
		var table streamTable
		want := map[uint64]*flow{}
		for range 20000 {
			stream := random.Uint64N(ranks)<<28 | random.Uint64N(ranks)
			if table.last(stream) != want[stream] {
				t.Fatalf("stream %#x has the wrong flow", stream)
			}
			if want[stream] != nil && random.IntN(3) > 0 {
				if delete(want, stream); table.forget(stream) != (len(want) == 0) {
					t.Fatalf("the table counts %d streams of %d", table.count, len(want))
				}
				continue
			}
			f := &flow{msg: &Message{stream: stream}}
			if table.enqueue(f) != want[stream] {
				t.Fatalf("a flow of stream %#x follows the wrong one", stream)
			}
			want[stream] = f
		}
	}
}
