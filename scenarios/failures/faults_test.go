package failures_test

import (
	"fmt"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/internal/scenario/result"
)

// drawnFault is a fault whose start can still be moved.
type drawnFault struct {
	keys string
	// It begins at a time or, if that is negative, after so many sends.
	nanos, sends int
}

// aim draws the faults, at cables that the healthy run used and while it lasted.
func (t *trial) aim(s *scenario.Scenario, healthy *result.Run) {
	var lasts result.Time
	for _, row := range healthy.Rows {
		lasts += row.Span * result.Time(s.Workload[row.Step].Iterations)
	}
	var switchPorts []string
	for _, link := range healthy.Counters.Links {
		if !strings.HasPrefix(link.From, "node") {
			switchPorts = append(switchPorts, link.From)
		}
	}
	for range pick(t, 1, 1, 1, 1, 2, 2, 3) {
		t.text = new(strings.Builder)
		t.fault(switchPorts)
		f := drawnFault{keys: t.text.String(), nanos: t.IntN(1 + int(lasts/1000))}
		if t.oneIn(3) {
			f.sends = t.IntN(t.between(1, 8))
			f.nanos = -1
		}
		t.faults = append(t.faults, f)
	}
}

func (t *trial) fault(switchPorts []string) {
	kind := pick(t, append(fault.Kinds(), "link_down", "packet_loss")...)
	if kind == "switch_down" && switchPorts == nil || kind == "adapter_removed" && t.omniPath {
		kind = "port_down"
	}
	if t.neighbors && t.omniPath && kind.Loses() { // its time-outs take seconds of the neighbor's traffic
		kind = "link_degraded"
	}
	t.printf("- kind: %s", kind)
	switch onRanks := kind == "kill" || kind == "slow"; {
	case onRanks && !t.oneIn(4):
		t.printf("  rank: %d", t.IntN(t.ranks))
	case kind == "switch_down":
		name, _, _ := strings.Cut(pick(t, switchPorts...), ":")
		t.printf("  switch: %s", name)
	case !onRanks && kind != "adapter_removed" && switchPorts != nil && t.oneIn(2):
		t.printf("  link: %s", pick(t, switchPorts...))
	default:
		t.printf("  node: %d", t.IntN(t.nodes))
		if !onRanks && t.rails > 1 && !t.oneIn(4) {
			t.printf("  adapter: mlx5_%d", t.IntN(t.rails))
		}
	}
	if kind != "kill" && kind != "adapter_removed" && !t.oneIn(3) {
		t.printf("  for: %s", pick(t, "200ns", "3us", "50us", "2ms", "1s"))
	}
	switch kind {
	case "link_down", "port_down", "switch_down":
		t.sometimes(2, "reroute_after", "0us", "2us", "100us")
	case "link_degraded":
		t.sometimes(1, "bandwidth", "1Gb/s", "25Gb/s")
	case "packet_loss":
		t.sometimes(1, "rate", "0.5%", "5%", "20%")
	case "background_traffic":
		t.sometimes(1, "load", "30%", "95%")
	case "slow":
		t.sometimes(1, "factor", 1.5, 40)
	}
}

// scenario writes the trial. Variant 0 is as it was drawn, and variant 1 leaves at their defaults the queues and
// handshakes, which only emu has. The others also take other seeds, and start the faults a little earlier or later.
func (t *trial) scenario(variant int) string {
	text := fmt.Sprintf("backend: emu\nseed: %d\n%s", t.seed+uint64(max(variant-1, 0))<<32, &t.healthy)
	if variant == 0 {
		text += t.queues.String()
	}
	text += "faults:\n"
	steps := variant / 2 * (1 - variant%2*2) // 0, 0, 1, -1, 2, -2 and so on
	for _, f := range t.faults {
		if f.nanos < 0 {
			text += fmt.Sprintf("%s  after: {sends: %d}\n", f.keys, max(0, f.sends+steps/2))
		} else {
			text += fmt.Sprintf("%s  at: %dns\n", f.keys, max(0, f.nanos+steps*(f.nanos/25+50)))
		}
	}
	return text
}
