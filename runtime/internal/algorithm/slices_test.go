package algorithm

import (
	"maps"
	"testing"
)

// Ranks that differ in one digit exchange a slice each way, of the vector over the radices up to that digit's.
func TestRabenseifnerSendsWhatItsRadicesSay(t *testing.T) {
	for _, radices := range [][]int{{9, 8, 4}, {2, 2, 2}, {16, 4, 2}, {7}, {2, 5}} {
		ranks := 1
		for _, k := range radices {
			ranks *= k
		}
		bytes, want := int64(3*ranks*elem), map[edge]volume{}
		for from := range ranks {
			stride := 1
			for _, k := range radices {
				for digit := range k {
					if to := from + (digit-from/stride%k)*stride; to != from {
						want[edge{from, to}] = volume{2, 2 * bytes / int64(stride*k)}
					}
				}
				stride *= k
			}
		}
		tr := trial{op: compose, common: call{Size: ranks, Bytes: bytes, Elem: elem, Radix: radices, Ordered: true}}
		e, err := tr.check(radixRabenseifner())
		if err != nil {
			t.Fatal(err)
		}
		if !maps.Equal(e.traffic, want) {
			t.Errorf("radices %v:\n got %v\nwant %v", radices, e.traffic, want)
		}
	}
}

func TestOneElementGoesUpAndDownATree(t *testing.T) {
	tr := trial{op: compose, common: call{Size: 75, Bytes: elem, Elem: elem, Radix: []int{9, 8}, Ordered: true}}
	e, err := tr.check(radixRabenseifner())
	if err != nil {
		t.Fatal(err)
	}
	var sent volume
	for _, v := range e.traffic {
		sent = volume{sent.messages + v.messages, sent.bytes + v.bytes}
	}
	if want := (volume{2 * 74, 2 * 74 * elem}); sent != want {
		t.Errorf("sent %+v, want %+v", sent, want)
	}
}
