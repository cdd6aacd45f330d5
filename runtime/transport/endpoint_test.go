package transport_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/sim"
)

// The queues are drawn tiny, so that every wait for room, credits or memory happens. An
// overrun of a completion queue would fail the run.
func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(key string, values ...any) string {
			return fmt.Sprintf("%s: %v", key, rapid.SampledFrom(values).Draw(t, key))
		}
		srq := rapid.Bool().Draw(t, "srq")
		params := []string{
			pick("verbs.on_demand_threshold", 0, 64), pick("verbs.use_blocking", false, true),
			pick("verbs.credits", 2, 3, 64), pick("verbs.max_send_wqe", 1, 5, 64), pick("verbs.srq_size", 1, 4, 32),
			pick("verbs.eager_limit", 0, 100, 8192), pick("shm.eager_limit", 0, 100, 8192), pick("shm.single_copy", true, false),
			pick("verbs.num_hcas", 1, 2), pick("verbs.num_ports", 1, 2), pick("verbs.registration_cache", 0, 2),
			pick("transports", "[shm, verbs]", "[verbs]"), fmt.Sprint("verbs.use_srq: ", srq),
		}
		if srq {
			params = append(params, pick("verbs.max_cq_size", 15, 31, 1023))
		} else {
			params = append(params, pick("verbs.max_cq_size", 127, 255))
		}
		c := build(t, `
cluster: {%s, nodes: 2, node: {%s, adapters: [{name: mlx5_0, ports: [{}, {}], %s}, {name: mlx5_1, ports: [{}, {}]}]}}
job: {ranks_per_node: 3}
params: {%s}`, pick("preset", "ib-edr", "roce-100"), pick("memlock", "unlimited", "6MiB"), pick("max_inline_data", 0, 512), strings.Join(params, ", ")).start()
		var messages []message
		for range rapid.IntRange(1, 12).Draw(t, "bursts") {
			m := message{
				From: rapid.IntRange(0, 5).Draw(t, "from"), To: rapid.IntRange(0, 5).Draw(t, "to"),
				Size: rapid.SampledFrom([]int{0, 1, 24, 25, 101, 2049, 8192, 8193, 30001}).Draw(t, "size"),
				Mode: rapid.SampledFrom([]host.SendMode{host.Standard, host.Standard, host.Synchronous, host.Paced}).Draw(t, "mode"),
			}
			m.Short = rapid.SampledFrom([]int{0, 0, m.Size / 2, m.Size}).Draw(t, "short")
			messages = append(messages, repeat(rapid.SampledFrom([]int{1, 2, 40}).Draw(t, "count"), m)...)
		}
		delay := rapid.SampledFrom([]host.Time{0, 0, 5 * host.Microsecond, 3 * host.Millisecond})
		c.carry(messages, func(s *script) { s.deafUntil, s.lateUntil = delay.Draw(t, "deaf"), delay.Draw(t, "late") })
		must(t, c.Close())
		for rank, lib := range c.libraries {
			if lib.Locked() != 0 {
				t.Errorf("rank %d still locks %d bytes", rank, lib.Locked())
			}
		}
	})
}

const twoNodes = "cluster: {nodes: 2, node: {%s}}\njob: {ranks_per_node: 1}\nparams: {%s}"

func TestEagerLimitDecidesWhetherASendWaits(t *testing.T) {
	const late = host.Millisecond
	for _, test := range []struct {
		scenario string
		limit    int
	}{
		{"cluster: {nodes: 1}\njob: {ranks: 2}", 8192},
		{"cluster: {nodes: 1}\njob: {ranks: 2}\nparams: {shm.eager_limit: 40000}", 40000},
		{"cluster: {nodes: 2}\njob: {ranks_per_node: 1}", 8192},
		{"cluster: {nodes: 2}\njob: {ranks_per_node: 1, env: {MV2_IBA_EAGER_THRESHOLD: 300}}", 300},
		{"cluster: {nodes: 2, preset: opa-100}\njob: {ranks_per_node: 1}", 64000},
		{"cluster: {nodes: 2, preset: opa-100}\njob: {ranks_per_node: 1, env: {PSM2_MQ_RNDV_HFI_THRESH: 500}}", 500},
		{"cluster: {nodes: 1, preset: opa-100}\njob: {ranks: 2}", 16000},
		{"cluster: {nodes: 1, preset: opa-100}\njob: {ranks: 2}\nparams: {psm2.shm_eager_limit: 99}", 99},
	} {
		for _, size := range []int{test.limit, test.limit + 1} {
			c := build(t, "%s", test.scenario).start()
			scripts, err := c.attempt([]message{{To: 1, Size: size}}, func(s *script) { s.lateUntil = late })
			must(t, err)
			if waited := scripts[0].finished > late; waited != (size > test.limit) {
				t.Errorf("%s\n%d bytes: waited is %t", test.scenario, size, waited)
			}
		}
	}
}

func TestProbeCancelAndWildcards(t *testing.T) {
	c := build(t, "cluster: {nodes: 1}\njob: {ranks: 1}").start()
	e, got := c.Ranks[0].Endpoint, make([]byte, 3)
	anyUser := host.Tag{Source: ^uint32(0), Context: ^uint32(0)}
	must(t, e.Recv(1, host.Tag{User: 5}, host.Exact(), host.Bytes(got)))
	mentions(t, e.Waits(), "a message")
	if !e.Cancel(1) || e.Cancel(1) || len(e.Waits()) > 0 {
		t.Fatal("a receive was not cancelled exactly once")
	}
	for i, text := range []string{"one", "two"} {
		_, err := e.Send(0, 0, host.Tag{User: uint32(5 + i)}, host.Bytes([]byte(text)), host.Standard)
		must(t, err)
	}
	if seen, ok := e.Probe(host.Tag{}, anyUser); !ok || seen.Tag.User != 5 || seen.Size != 3 {
		t.Errorf("probe found %+v, %t", seen, ok)
	}
	must(t, e.Recv(2, host.Tag{User: 6}, host.Exact(), host.Bytes(got)))
	var done host.Completion
	if ok, _ := e.Poll(&done); !ok || done.ID != 2 || string(got) != "two" {
		t.Errorf("an exact receive got %q as %+v", got, done)
	}
	must(t, e.Recv(3, host.Tag{}, anyUser, host.Bytes(got)))
	if ok, _ := e.Poll(&done); !ok || done.Tag.User != 5 || string(got) != "one" {
		t.Errorf("a wildcard got %q as %+v", got, done)
	}
}

func TestCreditsBoundWhatASenderRunsAhead(t *testing.T) {
	c := build(t, twoNodes, "", "verbs.credits: 5").start()
	for i := range 6 {
		done, err := c.Ranks[0].Endpoint.Send(0, 1, host.Tag{}, host.Sized(8), host.Standard)
		if err != nil || done != (i < 5) {
			t.Errorf("send %d: %t, %v", i, done, err)
		}
	}
	mentions(t, c.Ranks[0].Endpoint.Waits(), "credit")
	mentions(t, c.CheckBalance(), "rank 0 sent 5 packets to rank 1, which took in 0")
}

func TestASlowNeighbourDoesNotHoldUpTheOthers(t *testing.T) {
	c := build(t, "cluster: {nodes: 1}\njob: {ranks: 3}").start()
	scripts, err := c.attempt(append(repeat(50, message{To: 1, Size: 8192}), repeat(50, message{To: 2, Size: 8192})...), func(s *script) {
		if s.rank == 1 {
			s.deafUntil = host.Second
		}
	})
	must(t, err)
	if scripts[2].finished > host.Millisecond {
		t.Errorf("rank 2 finished at %v µs", scripts[2].finished.Micros())
	}
}

func TestWithoutSingleCopyDataGoesThroughTheSegment(t *testing.T) {
	for setting, pieces := range map[string]bool{"": false, "MV2_SMP_USE_CMA: 0": true} {
		c := build(t, "cluster: {nodes: 1}\njob: {ranks: 2, env: {%s}}", setting).start()
		c.carry([]message{{To: 1, Size: 100 * 8192}})
		if (c.counter(0, "shm.fences") > 100) != pieces {
			t.Errorf("{%s}: %d fences", setting, c.counter(0, "shm.fences"))
		}
	}
}

func TestADomainOfOver64Ranks(t *testing.T) {
	c := build(t, "cluster: {nodes: 1, node: {cores_per_socket: 65}}").start()
	var messages []message
	for from := range 130 {
		messages = append(messages, message{From: from, To: 0, Size: 100}, message{From: from, To: 129, Size: 8})
	}
	c.carry(messages)
}

func TestConnectionsAreMadeOnDemand(t *testing.T) {
	for threshold, want := range map[int]uint64{7: 1, 8: 7} {
		c := build(t, "cluster: {nodes: 8}\njob: {ranks_per_node: 1, env: {MV2_ON_DEMAND_THRESHOLD: %d}}", threshold).start()
		c.carry([]message{{To: 1}, {From: 1, Size: 70000}})
		if got := c.counter(0, "verbs.connections"); got != want {
			t.Errorf("threshold %d: rank 0 has %d connections, want %d", threshold, got, want)
		}
	}
}

func TestGreetingsSurviveAFlood(t *testing.T) {
	c := build(t, "cluster: {nodes: 5}\njob: {ranks_per_node: 20}\nparams: {verbs.on_demand_threshold: 0, verbs.srq_size: 8}").start()
	var messages []message
	for peer := range 100 {
		messages = append(messages, message{From: peer, Size: 8}, message{To: peer, Size: 8})
	}
	c.carry(messages, func(s *script) {
		if s.rank == 0 {
			s.deafUntil = 20 * host.Millisecond
		}
	})
}

// cut takes node 1's cable down now, and mends it after a while unless that is 0.
func (c *cluster) cut(length sim.Time) {
	m := c.world.Machine()
	cut := m.CutPort(m.Node(1).Port(0), "link leaf1:7 down since 0 µs")
	if length > 0 {
		m.Node(1).At(length, sim.HandlerFunc(func(*sim.Partition) { m.Repair(cut) }))
	}
}

func TestADeadLinkIsNamedAndAShortOutageSurvived(t *testing.T) {
	const timeout = 4096 * sim.Nanosecond << 10
	for _, test := range []struct {
		params string
		after  sim.Time
	}{
		{"verbs.timeout: 10, verbs.retry_count: 3", 4 * timeout},
		{"verbs.on_demand_threshold: 0, verbs.connect_timeout: 2s", 2 * sim.Second},
	} {
		c := build(t, twoNodes, "", test.params).start()
		c.cut(0)
		_, err := c.attempt([]message{{To: 1, Size: 8}})
		mentions(t, err, "rank 0 (node0, mlx5_0:1) to rank 1: RETRY_EXC_ERR", "; link leaf1:7 down since 0 µs")
		if _, ok := errors.AsType[*transport.Error](err); !ok {
			t.Fatalf("%s: the error is a %T", test.params, err)
		}
		if at := c.world.Failures()[0].At; at < test.after || at > test.after+test.after/100 {
			t.Errorf("%s: failed at %v, want %v", test.params, at, test.after)
		}
		must(t, c.Close())

		c = build(t, twoNodes, "", test.params).start()
		c.cut(2 * timeout)
		c.carry(c.everyPair())
	}
}

func TestFiniteRNRRetriesEndInAnError(t *testing.T) {
	c := build(t, twoNodes, "", "verbs.srq_size: 2, verbs.rnr_retry: 1").start()
	_, err := c.attempt(repeat(3, message{To: 1}), func(s *script) { s.deafUntil = host.Time(s.rank) * host.Second })
	mentions(t, err, "to rank 1: RNR_RETRY_EXC_ERR")
}

func TestLittleLockedMemory(t *testing.T) {
	err := build(t, twoNodes, "memlock: 64KiB", "").try()
	mentions(t, err, "node0, node1: mlx5_0", "locked", "64 KiB", "MV2_DEFAULT_MAX_CQ_SIZE")

	c := build(t, twoNodes, "memlock: 1MiB", "verbs.max_cq_size: 255, verbs.srq_size: 16, verbs.srq_max_size: 16").start()
	c.carry([]message{{To: 1, Size: 2 << 20}, {To: 1, Size: 100000}, {From: 1, Size: 3 << 20}})
	mentions(t, c.Warnings(), "copied in pieces", "1 MiB")
	if len(c.Warnings()) != 1 {
		t.Errorf("warnings: %q", c.Warnings())
	}
}

// pingpong bounces one buffer between ranks 0 and 1.
type pingpong struct {
	endpoint   host.Endpoint
	completion host.Completion
	rank, left int
	buf        host.Buffer
	open       int
	sends      bool
}

func (p *pingpong) Progress() (bool, error) {
	for {
		for p.open == 0 && p.left > 0 {
			var done bool
			var err error
			if p.sends {
				done, err = p.endpoint.Send(0, 1-p.rank, host.Tag{Source: uint32(p.rank)}, p.buf, host.Standard)
			} else {
				err = p.endpoint.Recv(0, host.Tag{Source: uint32(1 - p.rank)}, host.Exact(), p.buf)
			}
			p.left, p.sends = p.left-1, !p.sends
			if err != nil {
				return false, err
			} else if !done {
				p.open++
			}
		}
		if ok, err := p.endpoint.Poll(&p.completion); !ok {
			return p.open == 0, err
		}
		p.open--
	}
}

func (c *cluster) bouncer(size, messages int) func() {
	players := [2]pingpong{}
	for rank := range players {
		players[rank] = pingpong{endpoint: c.Ranks[rank].Endpoint, rank: rank, buf: host.Bytes(make([]byte, size))}
	}
	return func() {
		c.world.Start(func(rank int) host.Program {
			players[rank].left, players[rank].sends = messages, rank == 0
			return &players[rank]
		})
		must(c.t, c.world.Machine().Kernel.Run(context.Background()))
		if players[0].left+players[0].open > 0 {
			c.t.Fatalf("the ping-pong stopped: %v", c.world.Failures())
		}
	}
}

func TestNoAllocationPerMessage(t *testing.T) {
	for _, nodes := range []int{1, 2} {
		for _, size := range []int{8, 4096, 20000} {
			bounce := build(t, "cluster: {nodes: %d}\njob: {ranks: 2, map_by: node}", nodes).start().bouncer(size, 400)
			if allocs := testing.AllocsPerRun(2, bounce); allocs > 10 {
				t.Errorf("%d nodes, %d bytes: %v allocations in 400 messages", nodes, size, allocs)
			}
		}
	}
}

func TestRegistrationsAreCached(t *testing.T) {
	for entries, want := range map[int]uint64{0: 10, 1: 1} {
		c := build(t, twoNodes, "", fmt.Sprint("verbs.registration_cache: ", entries)).start()
		c.bouncer(20000, 10)()
		if c.counter(0, "verbs.registrations") != want {
			t.Errorf("a cache of %d: %d registrations, want %d", entries, c.counter(0, "verbs.registrations"), want)
		}
	}
}
