package transport_test

import "testing"

func TestAJobRunsInItsPartition(t *testing.T) {
	port := func(pkeys string) string { return "{name: a0, ports: [{pkeys: [" + pkeys + "]}]}" }
	for _, test := range []struct{ name, usual, odd, env, fails string }{
		{"at any index", port("0x7fff, 0x8001"), port("0x7fff, 0, 0x8002, 0x8001"), "MV2_DEFAULT_PKEY: 0x8001", ""},
		{"on demand", port("0x7fff, 0x8001"), port("0x8001"), "MV2_DEFAULT_PKEY: 1, MV2_ON_DEMAND_THRESHOLD: 0", ""},
		{"as a full member if it can", port("0x0001, 0x8001"), port("0x0001"), "MV2_DEFAULT_PKEY: 0x1", ""},
		{"on the adapter that is in it", port("0x8001"), port("0xffff") + ", {name: a1, ports: [{pkeys: [0x8001]}]}", "MV2_DEFAULT_PKEY: 0x8001", ""},
		{"limited members by default", port("0x7fff, 0x8001"), port("0x7fff, 0x8001"), "", "P_Key 0x7fff"},
		{"a port outside it", port("0x8001"), port("0xffff"), "MV2_DEFAULT_PKEY: 0x8001", "node1: no device has a usable port (a0: port 1 has the P_Keys [0xffff], and MV2_DEFAULT_PKEY (verbs.pkey) is 0x8001"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := build(t, oddNodeOut, "ib-edr", test.usual, test.odd, test.env)
			if test.fails != "" {
				mentions(t, c.try(), test.fails)
				return
			}
			c.start().carry(c.everyPair())
		})
	}
}

// The spy hides the table of keys, so rank 0 takes the first, as a program that knows no partitions does.
func TestADeviceDropsThePacketsOfAnotherPartition(t *testing.T) {
	c := build(t, oddNodeOut, "ib-edr", "{name: a0, ports: [{pkeys: [0x8001, 0xffff]}]}", "{name: a0}", "MV2_DEFAULT_PKEY: 0xffff")
	c.spy()
	_, err := c.start().attempt([]message{{To: 1}})
	mentions(t, err, "RETRY_EXC_ERR", "has P_Key 0xffff, which does not admit 0x8001")
}

func TestEveryAddressCarriesTheServiceLevelAndTrafficClass(t *testing.T) {
	for _, test := range []struct{ preset, env, want string }{
		{"ib-edr", "", "level 0, class 0, global false"},
		{"ib-edr", "MV2_DEFAULT_SERVICE_LEVEL: 5", "level 5, class 0, global false"},
		{"ib-edr", "MV2_DEFAULT_TRAFFIC_CLASS: 8", "level 0, class 8, global true"},
		{"roce-100", "MV2_DEFAULT_SERVICE_LEVEL: 3, UCX_IB_TRAFFIC_CLASS: 106", "level 3, class 106, global true"},
	} {
		c := build(t, oddNodeOut, test.preset, "{name: a0}", "{name: a0}", "MV2_ON_DEMAND_THRESHOLD: 0, "+test.env)
		s := c.spy()
		c.start().carry(c.everyPair())
		if s.count("pair on "+test.want) != 2 || s.count("datagram on "+test.want) != 2 {
			t.Errorf("{%s}: want %q for two peers in %q", test.env, test.want, s.calls)
		}
	}
}
