package site

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
)

func fixture(t testing.TB, name string) source {
	t.Helper()
	return load(t, filepath.Join("testdata", name))
}

func load(t testing.TB, path string) source {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return source{filepath.Base(path), string(text)}
}

func importAll(files ...source) ([]byte, Report, error) {
	var s Site
	for _, f := range files {
		if err := s.Read(f.name, strings.NewReader(f.text)); err != nil {
			return nil, nil, err
		}
	}
	return s.Scenario()
}

// imported is an import, as the reader of scenarios sees it.
type imported struct {
	*model.Cluster
	t      *testing.T
	report string
}

func mustImport(t *testing.T, files ...source) imported {
	t.Helper()
	text, report, err := importAll(files...)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Read(string(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return imported{&s.Cluster, t, fmt.Sprint(report)}
}

func (im imported) says(findings ...string) {
	im.t.Helper()
	for _, f := range findings {
		if !strings.Contains(im.report, f) {
			im.t.Errorf("the report lacks %q: %s", f, im.report)
		}
	}
}

// route lists the ports by which a message leaves each switch.
func (im imported) route(from, to int) string {
	top, err := im.Topology.Build(im.Nodes)
	if err != nil {
		im.t.Fatal(err)
	}
	text, sw, end := "", top.Attach(from, 0).Switch, top.Attach(to, 0)
	for sw != end.Switch {
		l := top.Link(top.Next(sw, end.Address))
		text = fmt.Sprint(text, top.SwitchName(sw), ":", l.FromPort, " ")
		sw = l.To
	}
	return fmt.Sprint(text, top.SwitchName(sw), ":", end.Port)
}

// node sums up a node: its name, cores, and each port's state.
func (im imported) node(i int) string {
	spec := im.Spec(i)
	text := fmt.Sprintf("%s %dx%d", im.Topology.HostName(i), spec.Sockets, spec.CoresPerSocket)
	for _, a := range spec.Adapters {
		text += " " + a.Name
		for _, p := range a.Ports {
			text += strings.TrimSuffix(fmt.Sprint(":", p.State, "@", p.Network), "@")
		}
	}
	return text
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryFormOfADumpGivesTheSameFabric(t *testing.T) {
	for _, name := range []string{"fabric.txt", "fabric-ports.txt", "linkinfo.txt", "linkinfo-line.txt"} {
		im := mustImport(t, fixture(t, name))
		check(t, name, []string{im.node(0), im.node(1), im.node(2), im.node(3)}, []string{
			"n9 2x16 mlx5_0:active mlx5_1:active", "n10 2x16 mlx5_0:active", "n11 2x16 mlx5_0:down:active",
			"unnamed-0000000000001211 2x16 mlx5_0:active",
		})
		check(t, "bandwidth", im.Link.Bandwidth, 200*model.Gbps)
		check(t, "slow port", im.Topology.Hosts[2].Ports, []string{"none", "leaf-b:1 100Gb/s"})
		check(t, "cables", im.Topology.Cables, []string{"leaf-a:5 top1:1", "leaf-a:6 top2:1", "leaf-b:5 top1:2", "leaf-b:6 top2:2 100Gb/s"})
		im.says("4 hosts, 4 switches and 4 cables", "left out 1 aggregation node", "no host name on 1 card", "routes are assumed",
			"slow link: n11 mlx5_0 to leaf-b:1 runs at 4x EDR", "narrow link: leaf-b:6 to top2:2 runs at 2x HDR")
	}
}

func TestACableWhoseEndsDisagreeRunsAtTheSlower(t *testing.T) {
	dump := fixture(t, "fabric-ports.txt")
	dump.text = strings.Replace(dump.text, "4x HDR - CA    13", "4x EDR - CA    13", 1)
	mustImport(t, dump).says("slow link: n10 HCA-1 to leaf-a:2 runs at 4x EDR")
}

func TestTablesDecideTheRoutes(t *testing.T) {
	dump := fixture(t, "fabric.txt")
	check(t, "assumed", mustImport(t, dump).route(3, 0), "leaf-b:5 top1:1 leaf-a:1")
	byLID := source{"bare", "Unicast lids [0x0-0xb] of switch Lid 2 guid 0xb0 (leaf-b):\n0x000b 006\n0x000d 007\n2 valid lids dumped\n"}
	for _, tables := range []source{fixture(t, "tables.txt"), fixture(t, "lfts.dump"), byLID} {
		im := mustImport(t, tables, dump)
		check(t, tables.name, im.route(3, 0), "leaf-b:6 top2:1 leaf-a:1")
		im.says("routes are imported for", "without a table: ", "top1, top2")
	}
	mustImport(t, dump, byLID).says("gives no cabled port for 1 host port, so shortest paths are assumed: n10")
}

func TestHostsThatShareANameStayApart(t *testing.T) {
	dump := fixture(t, "fabric.txt")
	dump.text = strings.ReplaceAll(dump.text, "n10 HCA-1", "n9 mlx5_0")
	im := mustImport(t, dump)
	check(t, "nodes", im.Nodes, 5)
	im.says("several hosts call themselves n9")
}

func TestSlurmsTopologyBecomesCables(t *testing.T) {
	im := mustImport(t, fixture(t, "topology.conf"))
	check(t, "nodes", im.Nodes, 7)
	check(t, "route", regexp.MustCompile(`:\d+`).ReplaceAllString(im.route(1, 6), ""), "a1 a assumed-root b")
	check(t, "cables", im.Topology.Cables, []string{"a:[1-3] a1:[4-6]", "a:[4-5] a2:[3-4]", "a:[6-10] assumed-root:[1-5]", "assumed-root:[6-7] b:[3-4]"})
	im.says("topology.conf:3: host n03 is listed twice, under a1 and a2; kept it under a1", "no root switch: assumed one, assumed-root, above a, b", "left out LinkSpeed")
}

func TestNodeDescriptions(t *testing.T) {
	xml, devinfo := fixture(t, "node.xml"), fixture(t, "devinfo.txt")
	check(t, "hwloc", mustImport(t, xml).node(1), "node1 2x3 mlx5_0:active")

	im := mustImport(t, devinfo, xml)
	check(t, "both", im.node(0), "node0 2x3 mlx5_0:active mlx5_2:active@ethernet")
	ib, eth := im.Node.Adapters[0], im.Node.Adapters[1]
	check(t, "limits", []int{ib.MaxSGE, ib.MaxCQE, int(ib.Ports[0].MTU)}, []int{20, 65535, 2048})
	check(t, "XRC", []bool{ib.XRC, eth.XRC}, []bool{true, false})
	check(t, "rates", []model.Bandwidth{im.Link.Bandwidth, eth.Ports[0].Bandwidth}, []model.Bandwidth{200 * model.Gbps, 40 * model.Gbps})

	small := source{"small.xml", strings.NewReplacer("n9.example", "n10", `"Package"`, `"Group"`, "0910", "1010").Replace(xml.text)}
	im = mustImport(t, fixture(t, "fabric.txt"), xml, small, devinfo)
	check(t, "on a fabric", []string{im.node(0), im.node(1), im.node(2)}, []string{
		"n9 2x3 mlx5_0:active mlx5_1:active mlx5_2:active@ethernet", "n10 1x6 mlx5_0:active", "n11 2x3 mlx5_0:down:active mlx5_2:active@ethernet",
	})
	im.says("took node.xml to describe other nodes too", "assumed the limits of mlx5_1")
}

var fixtures = []string{
	"fabric.txt", "fabric-ports.txt", "linkinfo.txt", "linkinfo-line.txt", "ibsim.net", "opa-links.txt", "opa-topology.xml",
	"tables.txt", "lfts.dump", "topology.conf", "topology.yaml", "node.xml", "devinfo.txt",
}

// withFabric adds the dump that tables need.
func withFabric(t testing.TB, f source) []source {
	if f.name == "tables.txt" || f.name == "lfts.dump" {
		return []source{fixture(t, "fabric.txt"), f}
	}
	return []source{f}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, name := range fixtures {
		f := fixture(t, name)
		want := mustImport(t, withFabric(t, f)...).Cluster
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(f.text)
		for how, text := range map[string]string{
			"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(f.text, "\n", "\r\n"),
			"CR and NBSP":    strings.NewReplacer("\n", "\r", " lid ", "\u00a0lid\u00a0", " Nodes", "\u00a0Nodes").Replace(f.text),
			"UTF-16":         utf16,
			"pasted":         "admin$ cat it\n" + strings.NewReplacer("\t", "    ", "\n", " \n\n  ").Replace(f.text) + "admin$ ",
		} {
			if name == "topology.yaml" && how == "pasted" { // a prompt is no YAML
				continue
			}
			check(t, name+", "+how, mustImport(t, withFabric(t, source{name, text})...).Cluster, want)
		}
	}
}

// A cut is refused, changes nothing, or falls between two whole tables or devices.
// Nothing marks the end of Slurm's files.
func TestEveryCutIsNoticed(t *testing.T) {
	for _, name := range fixtures {
		if strings.HasPrefix(name, "topology.") {
			continue
		}
		f := fixture(t, name)
		distinct := map[string]bool{}
		for n := 0; n <= len(f.text); n += 23 {
			text, _, err := importAll(withFabric(t, source{name, f.text[:n]})...)
			if e, ok := errors.AsType[*scenario.Error](err); err != nil && (!ok || e.File != name || e.Line < 1) {
				t.Fatalf("%s cut at %d: %v", name, n, err)
			}
			if _, body, ok := strings.Cut(string(text), "\nversion:"); ok {
				distinct[body] = true
			}
		}
		if most := map[string]int{"tables.txt": 2, "lfts.dump": 2, "devinfo.txt": 2}[name]; len(distinct) > max(most, 1) {
			t.Errorf("cuts of %s give %d different scenarios", name, len(distinct))
		}
	}
}

func TestBadFilesGetLineAndCause(t *testing.T) {
	dump, tables := fixture(t, "fabric.txt"), fixture(t, "tables.txt")
	for want, files := range map[string][]source{
		"f:1: the file is empty or of no known format":    {{"f", "hello"}},
		"tables.txt:1: forwarding tables do not say":      {tables},
		"f:1: fabric.txt has described the fabric":        {dump, {"f", dump.text}},
		"f:9: the table has 5 entries, not 6":             {{"f", dropLine(tables.text, 4)}},
		"f:2: no line defines switch \"c\"":               {{"f", "SwitchName=a Nodes=n\nSwitchName=b Switches=c"}},
		"f:1: switch a is below itself":                   {{"f", "SwitchName=a Switches=b\nSwitchName=b Switches=a"}},
		"f:1: topology.conf has no key \"Node\"":          {{"f", "SwitchName=a Node=n"}},
		"f:1: host list \"n[1-\": the brackets":           {{"f", "SwitchName=a Nodes=n[1-"}},
		"f:1: host list \"n[1-999999999]\": the list":     {{"f", "SwitchName=a Nodes=n[1-999999999]"}},
		"f:1: this is hwloc's list of differences":        {{"f", "<topologydiff refname=\"a\"></topologydiff>"}},
		"f:1: this report has only the External links":    {{"f", "3 External Links in Fabric:"}},
		"f:1: no topology has a tree":                     {{"f", "- topology: a\n  flat: true"}},
		"f:2: topology.yaml has no key \"node\"":          {{"f", "- topology: a\n  tree: {switches: [{switch: s, node: n}]}"}},
		"f:1: the file lists no host":                     {{"f", "SwitchName=a"}},
		"f:1: elements nest deeper":                       {{"f", "<topology>" + strings.Repeat("<a>", 100)}},
		"f:2: the device on line 1 ends after 0 ports: t": {{"f", "hca_id: a\nphys_port_cnt: 1"}},
	} {
		if _, _, err := importAll(files...); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func dropLine(text string, i int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[:i], "") + strings.Join(lines[i+1:], "")
}

func FuzzImport(f *testing.F)     { fuzzImport(f, fixtures...) }
func FuzzIblinkinfo(f *testing.F) { fuzzImport(f, "linkinfo.txt", "linkinfo-line.txt") }
func FuzzOpareport(f *testing.F)  { fuzzImport(f, "opa-links.txt", "opa-topology.xml") }
func FuzzSlurm(f *testing.F)      { fuzzImport(f, "topology.conf", "topology.yaml") }

// fuzzImport checks that whatever is imported is a valid scenario.
func fuzzImport(f *testing.F, seeds ...string) {
	for _, name := range seeds {
		f.Add(fixture(f, name).text, false)
		f.Add(fixture(f, name).text, true)
	}
	dump := fixture(f, "fabric.txt")
	f.Fuzz(func(t *testing.T, text string, onFabric bool) {
		files := []source{{"fuzz", text}}
		if onFabric {
			files = append(files, dump)
		}
		if scenario, _, err := importAll(files...); err == nil && len(scenario) < 1<<16 {
			mustImport(t, files...)
		}
	})
}
