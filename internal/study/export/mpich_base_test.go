package export

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzTable(f *testing.F) {
	f.Add([]byte(`{"collective=bcast": {"comm_type=intra": {"algorithm=MPIR_Bcast_intra_binomial": {}}}}`))
	f.Add([]byte("\x7fELF\x00{\"collective=bcast\":{\"algorithm=MPIR_Bcast_intra_binomial\":{}}}\x00"))
	f.Add([]byte("\xef\xbb\xbf{\"b\": {},\r\n\"a\": {}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := parseTable(data)
		if err != nil {
			return
		}
		written := table.appendJSON(nil)
		again, err := parseTable(written)
		if err != nil || !json.Valid(written) || !bytes.Equal(again.appendJSON(nil), written) {
			t.Fatalf("%q is written as %q, which does not read back: %v", data, written, err)
		}
	})
}
