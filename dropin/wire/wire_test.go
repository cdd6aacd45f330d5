package wire

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/simrun/simrun/hw/verbs"
)

var update = flag.Bool("update", false, "write the C header")

func TestHeaderIsCurrent(t *testing.T) {
	const path = "../common/calls.h"
	if *update {
		if err := os.WriteFile(path, []byte(Header()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(path); string(text) != Header() {
		t.Errorf("%s is stale; run make generate (%v)", path, err)
	}
}

var someSends = SendList{QP: 7, Whole: true, Requests: []SendWR{
	{AH: 3, SendWR: verbs.SendWR{ID: 1 << 60, Opcode: verbs.OpRead, SGEs: []verbs.SGE{{Addr: 1, Length: 2, LKey: 3}, {Addr: 4}}}},
	{SendWR: verbs.SendWR{Inline: []byte("eleven long"), Swap: 9}},
}}

func TestAMessageComesBackWholeOrNotAtAll(t *testing.T) {
	packet := Append(nil, &someSends)
	var got SendList
	if r := (&Reader{Rest: packet}); !Read(r, &got) || len(r.Rest) > 0 {
		t.Fatalf("%d bytes are left", len(r.Rest))
	}
	if diff := cmp.Diff(someSends, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	for n := range packet {
		if Read(&Reader{Rest: packet[:n]}, &got) {
			t.Errorf("%d of %d bytes were enough", n, len(packet))
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(Append(nil, &someSends))
	f.Fuzz(func(t *testing.T, packet []byte) {
		var first, second SendList
		if !Read(&Reader{Rest: packet}, &first) {
			return
		}
		written := Append(nil, &first)
		if !Read(&Reader{Rest: written}, &second) || !bytes.Equal(written, Append(nil, &second)) || len(written) > len(packet) {
			t.Errorf("%+v became %+v", first, second)
		}
	})
}
