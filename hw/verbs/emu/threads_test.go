package emu_test

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// on calls do in an event of the process's own node.
func (p *process) on(t sim.Time, do func()) {
	p.core.Node().At(t, sim.HandlerFunc(func(*sim.Partition) { do() }))
}

// Each pair of nodes meets a late receive, and then a peer that dies or gives up its region
// a little later than the pair before: some in mid-transfer, and some just as it ends.
func TestCellsAndThreadsChangeNoOutcome(t *testing.T) {
	const pairs, size = 300, 2000
	outcomes := func(config model.Config) (lines []string) {
		b := newTestbedWith(t, config, "ib-edr", func(c *model.Cluster) { c.Nodes = 2 * pairs })
		var ends []*process
		for i := range pairs {
			x, y := b.process(i, 15), b.process(pairs+i, 15)
			x.connect(y)
			y.connect(x)
			copy(y.mr.Bytes(), strings.Repeat(fmt.Sprint(i), size))
			send := x.request(verbs.OpSend, 8)
			write := x.request(verbs.OpWrite, 8)
			read := x.request(verbs.OpRead, size)
			write.Flags = 0
			x.on(0, func() { x.post(send, write) })
			y.on(25*us, func() { y.receive(8) })
			x.on(100*us, func() { x.post(read) })
			y.on(100*us+sim.Time(i)*15*sim.Nanosecond, func() {
				if i%2 == 0 {
					y.library.Kill("killed")
				} else {
					made(0, y.mr.Close())
				}
			})
			ends = append(ends, x)
		}
		b.run()
		for _, x := range ends {
			var statuses []verbs.Status
			for _, c := range x.poll() {
				statuses = append(statuses, c.Status)
			}
			lines = append(lines, fmt.Sprint(statuses, x.completed, crc32.ChecksumIEEE(x.mr.Bytes()[:size])))
		}
		return lines
	}
	whole, split := outcomes(model.Config{}), outcomes(model.Config{Split: true})
	if threaded := outcomes(model.Config{Split: true, Threads: 2, Lanes: 4}); !slices.Equal(threaded, split) {
		t.Error("two threads give other outcomes than one")
	}
	for _, status := range []string{"SUCCESS", "RETRY_EXC_ERR", "REM_ACCESS_ERR"} {
		if !strings.Contains(strings.Join(split, ""), "[SUCCESS "+status+"]") {
			t.Errorf("no read ended in %s", status)
		}
	}
	// Only an end that comes after the last byte has left, and before it arrives, may be judged otherwise.
	var spared int
	for i := range whole {
		if whole[i] == split[i] {
			continue
		}
		spared++
		want := fmt.Sprint(" ", crc32.ChecksumIEEE([]byte("\x00\x00\x00\x00\x00\x00\x00\x00"+strings.Repeat(fmt.Sprint(i), size)[8:size])))
		if !strings.HasPrefix(split[i], "[SUCCESS SUCCESS]") || !strings.HasSuffix(split[i], want) {
			t.Errorf("pair %d: %s in cells, and %s in one", i, split[i], whole[i])
		}
	}
	if spared == 0 || spared > 15 {
		t.Errorf("%d reads were spared", spared)
	}
}
