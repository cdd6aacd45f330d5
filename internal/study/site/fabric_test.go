package site

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/simrun/simrun/model"
)

func TestIblinkinfoOfSwitchesAlone(t *testing.T) {
	dump := fixture(t, "linkinfo.txt")
	dump.text = regexp.MustCompile(`(?m)^CA: .*\n.*\n`).ReplaceAllString(dump.text, "")
	im := mustImport(t, dump, fixture(t, "tables.txt"))
	check(t, "route", im.route(2, 0), "leaf-b:6 top2:1 leaf-a:1")
	im.says("4 hosts, 4 switches and 4 cables", "lists only switches")
}

func TestOpareportsTextAndXMLGiveTheSameFabric(t *testing.T) {
	for _, name := range []string{"opa-links.txt", "opa-topology.xml"} {
		im := mustImport(t, fixture(t, name))
		check(t, name, []string{im.Preset, im.node(0), im.node(2), im.route(0, 2)},
			[]string{"opa-100", "c1 2x16 hfi1_0:active", "c3 2x16 hfi1_0:active", "edge1:48 edge2:4"})
		check(t, "ports", im.Topology.Hosts[2].Ports, []string{"edge2:4 75Gb/s"})
		im.says("narrow link: c3")
	}
}

func TestANetworkForIbsim(t *testing.T) {
	im := mustImport(t, fixture(t, "ibsim.net"))
	check(t, "nodes", []string{im.node(0), im.node(1)}, []string{"c1 2x16 mlx5_0:active", "c2 2x16 mlx5_0:down:active"})
}

// portList returns both ends of cables, each given as two of "KIND PORT GUID DESCRIPTION".
func portList(name string, cables ...[2]string) source {
	var text strings.Builder
	for _, c := range cables {
		for i := range c {
			a, b := strings.SplitN(c[i], " ", 4), strings.SplitN(c[1-i], " ", 4)
			fmt.Fprintf(&text, "%s 1 %s 0x%s 4x EDR - %s 1 %s 0x%s ( '%s' - '%s' )\n", a[0], a[1], a[2], b[0], b[1], b[2], a[3], b[3])
		}
	}
	return source{name, text.String()}
}

func TestEachSubnetKeepsItsSwitchesAndHasItsOwnPrefix(t *testing.T) {
	first := portList("first", [2]string{"SW 1 a0 a", "CA 1 11 c1 mlx5_0"}, [2]string{"SW 2 a0 a", "CA 1 21 c2 mlx5_0"}, [2]string{"SW 3 a0 a", "CA 1 31 c3 mlx5_0"})
	second := portList("second", [2]string{"SW 1 b0 b1", "CA 1 12 c1 mlx5_1"}, [2]string{"SW 1 c0 b2", "CA 1 22 c2 mlx5_1"},
		[2]string{"SW 9 b0 b1", "SW 9 c0 b2"}, [2]string{"SW 2 c0 b2", "CA 1 42 disk mlx5_0"})
	for _, files := range [][]source{{first, second}, {{"both", first.text + second.text}}} {
		im := mustImport(t, files...)
		check(t, "ports", im.Topology.Hosts[1].Ports, []string{"a:2", "b2:1"})
		check(t, "cables", im.Topology.Cables, []string{"b1:9 b2:9", "a:1000 b1:1000"})
		check(t, "GIDs", [][]model.GIDSpec{im.Node.Adapters[0].Ports[0].GIDs, im.Node.Adapters[1].Ports[0].GIDs}, [][]model.GIDSpec{nil, {{Subnet: "fec0:0:0:1::/64"}}})
		im.says("2 subnets", "3 hosts, 3 switches and 1 cable", "left out 1 host with no port on the largest subnet: disk")
	}
}

func TestHostsBackToBack(t *testing.T) {
	im := mustImport(t, portList("pair", [2]string{"CA 1 11 c1 mlx5_0", "CA 1 21 c2 mlx5_0"}))
	check(t, "nodes and the switch's latency", []int{im.Nodes, int(im.Switch.Latency)}, []int{2, 0})
	im.says("cabled back to back")
}

func TestTablesThatEndInTheToolsError(t *testing.T) {
	tables := fixture(t, "tables.txt")
	tables.text = regexp.MustCompile(`\d+ valid lids dumped`).ReplaceAllString(tables.text, "ibroute: iberror: failed: dump tables")
	im := mustImport(t, fixture(t, "fabric.txt"), tables)
	check(t, "route", im.route(3, 0), "leaf-b:6 top2:1 leaf-a:1")
	im.says("ended 2 tables with an error", "imported for 2 of 4")
}

func TestSlurmsOtherForms(t *testing.T) {
	for _, c := range []struct{ text, route, finding string }{
		{fixture(t, "topology.yaml").text, "edge1 core edge2", "took network"},
		{"- topology: t\n  ring: {rings: [{ring: r, nodes: 'c[1-5]'}]}", "r", "one switch for each block, ring"},
		{"- topology: t\n  torus3d: {toruses: [{name: p, regions: [{nodes: 'c[1-2]'}, {nodes: 'c[3-5]'}]}]}", "p", "5 hosts"},
		{"RingName=r1 Nodes=c[1-2]\nRingName=r2 Nodes=c[3-5]", "r1 assumed-root r2", "no root switch"},
		{"SwitchName=a Nodes=c[1-5]\nSwitchName=b\nSwitchName=c Nodes=\nSwitchName=d Switches=b,c", "a", "3 switches with no host beneath: b, c, d"},
		{"SwitchName=top Level=1 Nodes=c[1-5] Switches=a,b\nSwitchName=a Level=0 Nodes=c[1-2]\nSwitchName=b Level=0 Nodes=c[3-5]", "a top b", "3 switches"},
	} {
		im := mustImport(t, source{"f", c.text})
		check(t, c.text, fmt.Sprint(im.Nodes, " ", regexp.MustCompile(`:\d+`).ReplaceAllString(im.route(0, 4), "")), "5 "+c.route)
		im.says(c.finding)
	}
}

func TestMemoryGrowsInStepWithTheHosts(t *testing.T) {
	allocated := func(leaves int) float64 {
		text := fmt.Sprintf("SwitchName=top Switches=l[1-%d]\n", leaves)
		for i := 1; i <= leaves; i++ {
			text += fmt.Sprintf("SwitchName=l%d Nodes=n%[1]d\n", i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mustImport(t, source{"f", text})
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocated(3000) / allocated(300); ratio > 12 {
		t.Errorf("ten times the hosts take %.1f times the memory", ratio)
	}
}
