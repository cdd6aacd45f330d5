package scenario_test

import (
	"bytes"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
)

// FuzzRules checks that whatever is accepted can be written and read back.
func FuzzRules(f *testing.F) {
	f.Add([]byte("version: 1\nrules: [{op: bcast, ranks: 8, nodes: 2, below_bytes: 1K, algorithm: chain, radix: 3, segment: 512}]"))
	f.Add([]byte("version: 1\nrules: [{op: barrier, algorithm: hierarchical, levels: [{level: node, algorithm: kary, radix: [4, 2], radix_out: 8}]}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, err := scenario.ParseRules("fuzz", data)
		if err != nil {
			return
		}
		text := scenario.FormatRules("fuzz", rules.List)
		if again, err := scenario.ParseRules("written", text); err != nil || !bytes.Equal(scenario.FormatRules("fuzz", again.List), text) {
			t.Fatalf("%v\n%s", err, text)
		}
	})
}
