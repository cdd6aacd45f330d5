package transport_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/sim"
)

func TestMessagesSurviveTheLossOfAllRailsButOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(key string, values ...any) string {
			return fmt.Sprintf("%s: %v", key, rapid.SampledFrom(values).Draw(t, key))
		}
		params := []string{
			pick("verbs.on_demand_threshold", 0, 64), pick("verbs.use_srq", true, false), pick("verbs.credits", 2, 64),
			pick("verbs.max_send_wqe", 1, 5, 64), pick("verbs.timeout", 1, 8), pick("verbs.max_cq_size", 255, 4096), pick("verbs.striping_threshold", 0, 50000),
		}
		c := build(t, `
cluster: {nodes: 3, node: {adapters: [{name: a0, ports: [{}, {}]}, {name: a1, ports: [{}, {}]}]}}
job: {ranks_per_node: 1}
params: {verbs.num_hcas: 2, verbs.num_ports: 2, verbs.srq_size: 16, %s}`, strings.Join(params, ", ")).start()
		m := c.world.Machine()
		for _, rail := range rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 1, 3, rapid.ID).Draw(t, "lost rails") {
			node := m.Node(rapid.IntRange(0, 2).Draw(t, "node"))
			at := sim.Time(rapid.IntRange(0, 200).Draw(t, "at")) * 200 * sim.Nanosecond
			node.At(at, sim.HandlerFunc(func(*sim.Partition) { m.CutPort(node.Port(rail), "the cable is out") }))
		}
		var messages []message
		for range rapid.IntRange(1, 8).Draw(t, "bursts") {
			messages = append(messages, repeat(rapid.SampledFrom([]int{1, 3, 40}).Draw(t, "count"), message{
				From: rapid.IntRange(0, 2).Draw(t, "from"), To: rapid.IntRange(0, 2).Draw(t, "to"),
				Size: rapid.SampledFrom([]int{0, 8, 3000, 30001}).Draw(t, "size"),
			})...)
		}
		delay := rapid.SampledFrom([]host.Time{0, 0, 50 * host.Millisecond})
		c.carry(messages, func(s *script) { s.deafUntil = delay.Draw(t, "deaf") })
		must(t, c.Close())
	})
}
