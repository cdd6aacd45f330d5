package topology

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// asGraph writes out the cabling of another topology.
func asGraph(top Topology, nodes int) Spec {
	s := Spec{Kind: "graph"}
	at := func(sw, port int32) string { return fmt.Sprint(top.SwitchName(sw), ":", port) }
	for sw := int32(top.Switches()) - 1; sw >= 0; sw-- {
		s.Switches = append(s.Switches, top.SwitchName(sw))
	}
	for id := range int32(top.Links()) {
		if l := top.Link(id); id < l.Reverse {
			s.Cables = append(s.Cables, at(l.From, l.FromPort)+" "+at(l.To, l.ToPort))
		}
	}
	for node := range nodes {
		a := top.Attach(node, 0)
		s.Hosts = append(s.Hosts, Host{fmt.Sprint("n", node), []string{at(a.Switch, a.Port)}})
	}
	return s
}

func TestGraphRoutesAreMinimal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, nodes := drawSpec(t)
		top := mustBuild(t, asGraph(mustBuild(t, s, nodes), nodes), nodes)
		checkCabling(t, top, nodes)
		node := rapid.IntRange(0, nodes-1)
		from := top.Attach(node.Draw(t, "from"), 0)
		to := top.Attach(node.Draw(t, "to"), rapid.IntRange(0, 1).Draw(t, "port"))
		checkMinimal(t, top, from, to)
	})
}

func TestGraphRoutesBalanceAFatTree(t *testing.T) {
	for _, down := range [][]int{{4, 4}, {6, 3}, {4, 4, 4}, {3, 2, 5}} {
		nodes := product(down...)
		top := mustBuild(t, asGraph(mustBuild(t, Spec{Kind: "fat-tree", Down: down}, nodes), nodes), nodes)
		for shift := range nodes {
			if load := worstLoad(t, top, nodes, shift); load > 1 {
				t.Errorf("down %v, shift %d: %d flows share a link", down, shift, load)
			}
		}
		if tier := top.Link(route(t, top, top.Attach(0, 0), top.Attach(nodes-1, 0))[len(down)-1]).Tier; int(tier) != len(down)-1 {
			t.Errorf("down %v: the top cable has tier %d", down, tier)
		}
	}
}

func triangle(change func(*Spec)) Spec {
	s := Spec{
		Kind: "graph", Switches: []string{"s[0-2]"},
		Cables: []string{"s0:[2-3] s[1-2]:2", "s1:3 s2:3 40 Gbps"},
		Hosts:  []Host{{"a", []string{"s0:1"}}, {"b", []string{"s1:1 8Gb/s", "none", "s2:1"}}},
	}
	change(&s)
	return s
}

func TestGraphFollowsItsTables(t *testing.T) {
	for routing, want := range map[string][]float64{"static": {0, 5e9}, "adaptive": {0}} {
		s := triangle(func(s *Spec) { s.Routing, s.Routes = routing, []Table{{"s0", []string{"3 b"}}} })
		top := mustBuild(t, s, 2)
		var rates []float64
		for _, id := range route(t, top, top.Attach(0, 0), top.Attach(1, 0)) {
			rates = append(rates, top.Link(id).BytesPerSecond)
		}
		if !slices.Equal(rates, want) {
			t.Errorf("%s: the route has the rates %v, want %v", routing, rates, want)
		}
		if a, b := top.Attach(1, 0), top.Attach(1, 2); a.BytesPerSecond != 1e9 || top.SwitchName(b.Switch) != "s2" || s.HostName(1) != "b" {
			t.Errorf("host %s is plugged in at %+v and %+v", s.HostName(1), a, b)
		}
	}
}

func TestBadGraphsAreRefused(t *testing.T) {
	checkRefused(t, triangle(func(*Spec) {}), 3, "hosts", "too few")
	for _, c := range []struct {
		key, cause string
		change     func(*Spec)
	}{
		{"switches.1", "twice", func(s *Spec) { s.Switches = append(s.Switches, "s1") }},
		{"switches.0", "more than", func(s *Spec) { s.Switches[0] = "s[0-999999999]" }},
		{"hosts.1", "twice", func(s *Spec) { s.Hosts[1].Name = "a" }},
		{"hosts.0", "no port", func(s *Spec) { s.Hosts[0].Ports = nil }},
		{"hosts.0", "no switch", func(s *Spec) { s.Hosts[0].Ports[0] = "s9:1" }},
		{"cables.1", "two cables", func(s *Spec) { s.Cables[1] = "s1:1 s2:3" }},
		{"cables.1", "gigabits", func(s *Spec) { s.Cables[1] = "s1:3 s2:3 5GB/s" }},
		{"cables.1", "as many", func(s *Spec) { s.Cables[1] = "s1:[3-4] s2:3" }},
		{"cables", "no cables lead", func(s *Spec) { s.Cables = s.Cables[1:] }},
		{"routes.0.forward.0", "no cable", func(s *Spec) { s.Routes = []Table{{"s0", []string{"9 b"}}} }},
		{"routes.0.forward.0", "b/2 is no", func(s *Spec) { s.Routes = []Table{{"s0", []string{"2 b/[2-3]"}}} }},
		{"routes", "loop", func(s *Spec) { s.Routes = []Table{{"s0", []string{"3 b"}}, {"s2", []string{"2 b"}}} }},
	} {
		checkRefused(t, triangle(c.change), 2, c.key, c.cause)
	}
}

func FuzzGraph(f *testing.F) {
	f.Add("s1:3 s2:3 40Gb/s", "s0:1", "3 b,b/3")
	f.Fuzz(func(t *testing.T, cable, port, forward string) {
		s := triangle(func(s *Spec) {
			s.Cables[1] = cable
			s.Hosts[0].Ports[0] = port
			s.Routes = []Table{{"s0", []string{forward}}}
		})
		if top, err := s.Build(2); err == nil {
			route(t, top, top.Attach(0, 0), top.Attach(1, 0))
		}
	})
}
