package launch_test

import (
	"math"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

// PSM2's emulation is built on sim's endpoint, so the two agree whatever they do. Both are
// held to sums worked out from the scenario instead. Times are in nanoseconds.
func TestOmniPathTakesTheTimeOfItsProtocols(t *testing.T) {
	t.Parallel()
	const text = `
backend: %s
cluster:
  preset: opa-100
  nodes: 2
  link: {bandwidth: 8Gb/s, latency: 1us, header: 64}
  switch: {latency: 500ns}
  node: {adapters: [{name: hfi1_0, latency: 250ns, ports: [{mtu: 8192}]}]}
  costs:
    call: 0ns
    doorbell: 0ns
    sdma: 7us
    network: {send: 300ns, receive: 200ns, send_per_byte: 0.5ns, receive_per_byte: 0.25ns, rendezvous: 4us, spill: 0ns, descriptor: 0ns, dma: 0ns, dma_per_byte: 0ns}
job: {ranks_per_node: 1}
workload: [{op: pingpong, bytes: %d, warmup: 1}]`
	const send, receive, latency, sdma, rendezvous = 300, 200, 2*(1000+250) + 500, 7000, 4000
	flight := func(bytes float64) float64 { return latency + bytes + 64*math.Ceil(bytes/8192) }
	pio := func(n float64) float64 { return send + n/2 + flight(32+n) + receive + n/4 }
	bySDMA := func(n float64) float64 { return send + sdma + flight(32+n) + receive + n/4 }
	// An offer, a read and its data; and the word that it is done, which the reply waits behind.
	read := func(n float64) float64 {
		return send + flight(32) + receive + rendezvous + flight(32) + flight(n) + send
	}
	for size, protocol := range map[int]func(float64) float64{8: pio, 16384: pio, 16385: bySDMA, 64000: bySDMA, 64001: read, 1 << 20: read} {
		for _, on := range []string{"sim", "emu"} {
			got := float64(simulate(t, backend.Options{}, text, on, size).Rows[0].Avg) / float64(result.Microsecond) * 1000
			if want := protocol(float64(size)); math.Abs(got/want-1) > 0.005 {
				t.Errorf("%s: %d bytes take %.0f ns, want %.0f", on, size, got, want)
			}
		}
	}
}
