package transport_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport"
)

func TestTheHighestPriorityWins(t *testing.T) {
	const both = "{name: hfi1_0}, {name: mlx5_0}"
	for _, test := range []struct {
		nodes            int
		adapters, params string
		want             string // within a node, and between two
	}{
		{2, "{name: mlx5_0}", "", "shm verbs"},
		{2, "{name: mlx5_0}", "verbs.priority: 31", "verbs verbs"},
		{2, "{name: mlx5_0}", "shm.priority: 19", "verbs verbs"},
		{2, "{name: mlx5_0}", "transports: [self, verbs]", "verbs verbs"},
		{2, both, "", "psm2 psm2"},
		{2, both, "shm.priority: 50", "psm2 psm2"},
		{2, both, "psm2.priority: 25", "psm2 psm2"},
		{2, both, "psm2.priority: 19", "shm verbs"},
		{2, both, "transports: [shm, verbs]", "shm verbs"},
		{2, both, "psm2.priority: 0, verbs.hca: mlx9", "psm2 psm2"},
		{2, "{name: hfi1_0, ports: [{state: down}]}, {name: mlx5_0}", "", "shm verbs"},
		{1, both, "", "psm2 self"},
		{1, both, "shm.priority: 41", "shm self"},
		{1, "", "", "shm self"},
	} {
		c := build(t, "cluster: {nodes: %d, node: {adapters: [%s]}}\njob: {ranks_per_node: 2}\nparams: {%s}", test.nodes, test.adapters, test.params).start()
		c.carry(c.everyPair())
		if got := fmt.Sprint(c.Plan.Transport(0, 1), c.Plan.Transport(0, 2*(test.nodes-1))); got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
		if onVerbs := c.fabric.Counters().Sent > 0; onVerbs != c.Plan.Uses(transport.Verbs) {
			t.Errorf("%+v: verbs carried something: %t", test, onVerbs)
		}
	}
}

func TestADeclinedComponentGivesItsReason(t *testing.T) {
	c := build(t, "cluster: {nodes: 1, node: {adapters: [{name: a0, ports: [{state: down}]}]}}\njob: {ranks: 8}").start()
	mentions(t, c.Plan.Describe()[0].Components, "shm 30 chosen", "verbs 20 declined no device has a usable port", "psm2 40 declined no Omni-Path device")
	if want := "node0: verbs declined: no device has a usable port (a0: port 1 is down, not active); using shm"; !slices.Equal(c.Warnings(), []string{want}) {
		t.Errorf("warnings: %q", c.Warnings())
	}
}

func TestAnUnreachablePairFailsStartUp(t *testing.T) {
	err := build(t, `
cluster: {nodes: 4, overrides: [{nodes: 2, adapters: [{name: a0, ports: [{state: down}]}]}]}
job: {ranks_per_node: 2}`).try()
	if e, ok := errors.AsType[*transport.UnreachableError](err); !ok || e.Ranks != [2]int{0, 4} {
		t.Fatalf("the error is %#v", err)
	}
	mentions(t, err, "rank 0 (node0) and rank 4 (node2)", "shm: they are on different hosts", "verbs: node2: no device has a usable port", "psm2: node0, node1, node2, node3: no Omni-Path")
	mentions(t, build(t, "cluster: {nodes: 1}\nparams: {transports: self}").try(), "rank 0 (node0) and rank 1 (node0). shm: the parameter transports leaves it out")
}

func TestNodesWithOneBootIDAreToldApart(t *testing.T) {
	for preset, want := range map[string]string{"ib-edr": "shm verbs", "opa-100": "psm2 psm2"} {
		c := build(t, "cluster: {preset: %s, nodes: 3, node: {boot_id: 01234567-89ab-cdef-0123-456789abcdef}}\njob: {ranks_per_node: 3}", preset).start()
		c.carry(c.everyPair())
		if got := fmt.Sprint(c.Plan.Transport(3, 5), c.Plan.Transport(2, 3)); got != want || c.Plan.Domain(8) != 2 {
			t.Errorf("%s: %s, and rank 8 is in domain %d", preset, got, c.Plan.Domain(8))
		}
	}
}

type cannotAttach struct{ shm.Memory }

func (cannotAttach) Attach(int, shm.Segment, shm.Handle) error { return errors.New("seccomp says no") }

func TestARankThatCannotAttachFallsBack(t *testing.T) {
	c := build(t, "cluster: {nodes: 2}\njob: {ranks_per_node: 3}")
	c.job.Local[2].Memory = cannotAttach{c.job.Local[2].Memory}
	c.start().carry(c.everyPair())
	mentions(t, c.Warnings(), "node0: some ranks cannot attach", "seccomp says no")
	if c.Plan.Transport(0, 2) != transport.Verbs || c.Plan.Transport(3, 5) != transport.Shm || c.Plan.Reaches(0, 2, "shm") || !c.Plan.Reaches(3, 5, "verbs") {
		t.Errorf("ranks 0 and 2 use %v, and 3 and 5 %v", c.Plan.Transport(0, 2), c.Plan.Transport(3, 5))
	}
}

func TestSpaceIsReservedAtStartUp(t *testing.T) {
	c := build(t, "cluster: {nodes: 1, node: {shm_size: 3MiB}}\njob: {ranks: 4}")
	c.job.Segments = []transport.Segment{{ID: 0, Name: "sm_ctl_mem", Size: 1 << 20}}
	mentions(t, c.try(), "node0: ", "/dev/shm/sm_ctl_mem needs 1048576 bytes", "are free", "the 4 ranks that share it need 4737536 bytes in all")
	if _, err := c.job.Local[0].Memory.Create(1, "all", 3<<20); err != nil {
		t.Errorf("the space was not given back: %v", err)
	}
	// A rank with no neighbour needs none.
	build(t, "cluster: {nodes: 2, node: {shm_size: 0}}\njob: {ranks_per_node: 1}").start()
}

// startApart starts each rank as a process of its own would. The emulated devices are
// not safe for that, so the ranks take turns.
func (c *cluster) startApart(settings func(rank int) *transport.Settings) ([]*transport.Session, []error) {
	n := c.world.Size()
	sessions, errs := make([]*transport.Session, n), make([]error, n)
	var turn sync.Mutex
	var ranks sync.WaitGroup
	arrived := sync.NewCond(&turn)
	var rounds [][][]byte
	for rank := range n {
		round := 0
		exchange := func(mine []byte) ([][]byte, error) {
			round++
			if len(rounds) < round {
				rounds = append(rounds, make([][]byte, n))
			}
			all := rounds[round-1]
			all[rank] = mine
			for arrived.Broadcast(); slices.ContainsFunc(all, func(m []byte) bool { return m == nil }); {
				arrived.Wait()
			}
			return all, nil
		}
		ranks.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			sessions[rank], errs[rank] = transport.Start(&transport.Job{First: rank, Local: c.job.Local[rank : rank+1], Settings: settings(rank), Exchange: exchange})
		})
	}
	ranks.Wait()
	return sessions, errs
}

func TestProcessesAgreeThroughAnExchange(t *testing.T) {
	for _, cluster := range []string{"preset: ib-edr", "preset: roce-100", "preset: opa-100", "node: {single_copy: false}"} {
		c := build(t, "cluster: {nodes: 2, %s}\njob: {ranks_per_node: 2}", cluster)
		sessions, errs := c.startApart(func(int) *transport.Settings { return c.job.Settings })
		must(t, errors.Join(errs...))
		c.Session = sessions[0]
		for _, s := range sessions[1:] {
			if !slices.Equal(s.Warnings(), sessions[0].Warnings()) {
				t.Errorf("{%s}: warnings %q and %q", cluster, s.Warnings(), sessions[0].Warnings())
			}
			c.Ranks = append(c.Ranks, s.Ranks...)
		}
		c.carry(c.everyPair())
	}
}

func TestEveryProcessFailsIfOneDoes(t *testing.T) {
	c := build(t, "cluster: {nodes: 3, overrides: [{nodes: 1, memlock: 64KiB}]}\njob: {ranks_per_node: 2}")
	_, errs := c.startApart(func(int) *transport.Settings { return c.job.Settings })
	for rank, err := range errs {
		e, ok := errors.AsType[*transport.StartError](err)
		if !ok || len(e.Causes) != 1 || !slices.Equal(e.Causes[0].Ranks, []int{2, 3}) || c.libraries[rank].Locked() != 0 {
			t.Errorf("rank %d locks %d bytes after %#v", rank, c.libraries[rank].Locked(), err)
		}
	}

	c = build(t, "cluster: {nodes: 2}\njob: {ranks_per_node: 1}")
	_, errs = c.startApart(func(rank int) *transport.Settings {
		s := *c.job.Settings
		s.Verbs.EagerLimit += int64(rank)
		return &s
	})
	for _, err := range errs {
		mentions(t, err, "rank 1 (node1) has other settings than rank 0")
	}
}
