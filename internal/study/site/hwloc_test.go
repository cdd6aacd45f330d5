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
	first := packageXML(`cpuset="0x1"`, "")
	second := packageXML(`cpuset="0x00000001,,0x0"`, "")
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

// chipletXML is two sockets of two NUMA domains, each with caches of so many cores. The last has an adapter.
func chipletXML(caches ...int) source {
	var text strings.Builder
	core := 0
	for domain := range 4 {
		if domain%2 == 0 {
			text.WriteString(`<object type="Package">`)
		}
		first, inside := core, ""
		for _, cores := range caches {
			inside += `<object type="L3Cache">`
			for range cores {
				inside += fmt.Sprintf(`<object type="L2Cache"><object type="Core" cpuset="%#x"><object type="PU"/></object></object>`, 1<<core)
				core++
			}
			inside += `</object>`
		}
		if domain == 3 {
			inside += adapterXML
		}
		fmt.Fprintf(&text, `<object type="Group" cpuset="%#[1]x"><object type="NUMANode" cpuset="%#[1]x"/>%s</object>`, 1<<core-1<<first, inside)
		if domain%2 == 1 {
			text.WriteString(`</object>`)
		}
	}
	return machineXML("", text.String())
}

func TestCachesAndNUMADomainsAreImported(t *testing.T) {
	node := mustImport(t, chipletXML(2, 2)).Node
	check(t, "shape", []int{node.Sockets, node.CoresPerSocket, node.NUMAPerSocket, node.CoresPerCache, *node.Adapters[0].NUMA}, []int{2, 8, 2, 2, 3})
	uneven := mustImport(t, chipletXML(2, 3))
	uneven.says("left out the last-level caches, which have [2 3] cores")
	check(t, "uneven", []int{uneven.Node.NUMAPerSocket, uneven.Node.CoresPerCache}, []int{2, 0})
}

func TestUnlikeNodesKeepTheirOwnShapes(t *testing.T) {
	named := func(name string, s source) source {
		return source{name + ".xml", strings.Replace(s.text, `<object type="Package"`, `<info name="HostName" value="`+name+`"/><object type="Package"`, 1)}
	}
	im := mustImport(t, named("a", chipletXML(2, 2)), named("b", chipletXML(2, 2)), named("c", machineXML("", packageXML("", adapterXML))))
	check(t, "shapes", []int{im.Spec(0).NUMAPerSocket, im.Spec(2).NUMAPerSocket, im.Spec(2).CoresPerCache}, []int{2, 1, 1})
}

func TestTheProcessorGivesTheCostsAndLeavesTheShape(t *testing.T) {
	with := func(info string, s source) source {
		return source{s.name, strings.Replace(s.text, `<object type="Package"`, info+`<object type="Package"`, 1)}
	}
	const epyc, xeon = `<info name="CPUModel" value="AMD EPYC 7313 16-Core Processor"/>`, `<info name="CPUModel" value="INTEL(R) XEON(R) GOLD 6548Y+"/>`
	oneCore := machineXML("", packageXML("", ""))
	for want, file := range map[string]source{
		"epyc 2x8, 2 domains, caches of 4":  with(epyc, chipletXML(4)),
		"epyc 1x1, 1 domains, caches of 1":  with(epyc, oneCore),
		"xeon 2x8, 2 domains, caches of 2":  with(xeon, chipletXML(2, 2)),
		"grace 1x1, 1 domains, caches of 0": with(`<info name="SoC0ID" value="jep106:036b:0241"/>`, oneCore),
	} {
		im := mustImport(t, file)
		n := &im.Node
		check(t, "node", fmt.Sprintf("%s %dx%d, %d domains, caches of %d", im.CPU, n.Sockets, n.CoresPerSocket, n.NUMAPerSocket, n.CoresPerCache), want)
	}
	mustImport(t, oneCore).says("the processor is not known")
	mixed := mustImport(t, with(epyc, chipletXML(4)), with(epyc, chipletXML(4)), with(xeon, oneCore))
	mixed.says("the costs of the commonest, epyc")
	check(t, "the odd node", []int{mixed.Spec(2).NUMAPerSocket, mixed.Spec(2).CoresPerCache}, []int{1, 1})
}
