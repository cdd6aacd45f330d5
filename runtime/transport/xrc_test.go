package transport_test

import "testing"

func TestXRCCarriesMessagesOnPairsOfItsOwnKind(t *testing.T) {
	for _, env := range []string{"", "MV2_ON_DEMAND_THRESHOLD: 1", "MV2_NUM_HCAS: 2"} {
		c := build(t, `
cluster: {nodes: 2, node: {adapters: [{name: a0}, {name: a1}]}}
job: {ranks_per_node: 2, env: {MV2_USE_XRC: 1, MV2_USE_BLOCKING: 1, %s}}`, env).start()
		c.carry(append(c.everyPair(), message{From: 3, Size: 1 << 20}, message{To: 2, Size: 1 << 20}))
		if c.Ranks[0].Blocking() {
			t.Error("XRC leaves blocking on")
		}
	}

	// Two RC pairs fit where the four of XRC do not.
	const twoPeers = "cluster: {nodes: 3, node: {adapters: [{name: a0, max_qp: 3}]}}\njob: {ranks_per_node: 1, env: {MV2_USE_XRC: %d}}"
	must(t, build(t, twoPeers, 0).try())
	mentions(t, build(t, twoPeers, 1).try(), "max_qp of a0 is 3")
}
