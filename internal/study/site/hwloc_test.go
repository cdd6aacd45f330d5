package site

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const adapterXML = `<object type="Bridge"><object type="OSDev" name="mlx5_0"><info name="Port1State" value="4"/></object></object>`

func packageXML(sets, inside string) string {
	return `<object type="Package" ` + sets + `><object type="Core"><object type="PU"/></object>` + inside + `</object>`
}

func machineXML(sets string, inside ...string) source {
	return source{"node.xml", `<topology><object type="Machine" ` + sets + `>` + strings.Join(inside, "") + `</object></topology>`}
}

func TestAnAdapterKeepsItsSocket(t *testing.T) {
	const both = `cpuset="0x00000001,,0x1"`
	first, second := packageXML(`cpuset="0x1"`, ""), packageXML(`cpuset="0x00000001,,0x0"`, "")
	for _, c := range []struct {
		node source
		want string
	}{
		{machineXML("", packageXML("", adapterXML), packageXML("", "")), "0"},
		{machineXML("", packageXML("", ""), packageXML("", adapterXML)), "1"},
		{machineXML(both, first, `<object type="NUMANode" cpuset="0x00000001,,0x0">`+second+adapterXML+`</object>`), "1"},
		{machineXML(both, first, second, adapterXML), "unknown"},
	} {
		for _, others := range [][]source{nil, {fixture(t, "devinfo.txt")}, {fixture(t, "fabric.txt")}} {
			got := "unknown"
			if socket := mustImport(t, append(others, c.node)...).Spec(0).Adapters[0].Socket; socket != nil {
				got = fmt.Sprint(*socket)
			}
			check(t, c.node.text, got, c.want)
		}
	}
}

func TestANodeSeenFromInsideACpuset(t *testing.T) {
	const part = `cpuset="0x1" complete_cpuset="0xff"`
	for _, confined := range []source{
		machineXML(part, packageXML(`cpuset="0x1" complete_cpuset="0xf"`, "")),
		machineXML(part+` nodeset="0x1" complete_nodeset="0x3"`, packageXML(`cpuset="0x1" complete_cpuset="0x1"`, "")),
	} {
		if _, _, err := importAll(confined); err == nil || !strings.Contains(err.Error(), "shows 1 of 8 processors") {
			t.Errorf("%s: %v", confined.text, err)
		}
		s := Site{PartialNodes: true}
		if err := s.Read(confined.name, strings.NewReader(confined.text)); err != nil {
			t.Error(err)
		}
	}
	mustImport(t, machineXML(part, packageXML(`cpuset="0x1" complete_cpuset="0x1"`, ""))).says("took the others to be offline")
	// Only the core's other threads are hidden.
	mustImport(t, machineXML(part, `<object type="Core" `+part+`><object type="PU"/></object>`)).says("1 socket of 1 core")
}

func TestAnAdapterWithoutSharedReceiveQueues(t *testing.T) {
	devinfo := fixture(t, "devinfo.txt")
	devinfo.text = regexp.MustCompile(`max_srq:.*\n.*\n.*\n`).ReplaceAllString(devinfo.text, "max_srq: 0\n")
	a := mustImport(t, devinfo).Node.Adapters[0]
	check(t, "limits", []int{a.MaxSRQ, a.MaxSRQWR, a.MaxSGE}, []int{0, 0, 20})
}
