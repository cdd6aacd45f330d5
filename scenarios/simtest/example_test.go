package simtest_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios/simtest"
)

// printer stands in for a test's *testing.T.
type printer struct{}

func (printer) Helper()           {}
func (printer) Fatal(args ...any) { fmt.Println(args...) }

// A sum survives a link that is down for a millisecond.
func ExampleRun() {
	var t printer
	simtest.Run(t, `
		cluster: {preset: ib-edr, nodes: 4}
		job: {ranks_per_node: 2}
		faults: [{kind: link_down, node: 3, for: 1ms}]
		expect: {counters: {verbs.resent: "> 0"}}
	`, func(c *mpi.Comm) error {
		sum := make([]int32, 1)
		err := mpi.Allreduce(c, []int32{int32(c.Rank())}, sum, mpi.Sum)
		if c.Rank() == 0 {
			fmt.Println(sum[0])
		}
		return err
	})
	// Output: 28
}

// Two ranks that both receive first fail the test.
func ExampleRun_stall() {
	var t printer
	simtest.Run(t, `{cluster: {nodes: 2, costs: {call: 0ns, probe: 1ps}}, job: {ranks_per_node: 1}}`, func(c *mpi.Comm) error {
		c.Compute(5 * mpi.Microsecond)
		_, err := mpi.Recv(c, make([]byte, 1), 1-c.Rank(), 0)
		return err
	})
	// Output:
	// error: ranks 0-1: stall at 5 µs:
	//   rank 0 waits for a message from rank 1
	//   rank 1 waits for a message from rank 0
}

// A write over raw verbs meets a port that is down.
func ExampleRunDevices_verbs() {
	var t printer
	simtest.RunDevices(t, `
		cluster: {nodes: 2}
		job: {ranks_per_node: 1}
		faults: [{kind: port_down, node: 1, at: 10us}]
	`, func(r *simtest.Rank) error {
		device := must(r.Verbs.Open("mlx5_0"))
		pd, cq := must(device.AllocPD()), must(device.CreateCQ(16, nil, 0))
		mr := must(pd.AllocMR(1<<20, verbs.AccessAll))
		qp := must(pd.CreateQP(verbs.QPInit{Type: verbs.RC, SendCQ: cq, RecvCQ: cq, Cap: verbs.QPCap{MaxSendWR: 1, MaxSendSGE: 1}}))

		type card struct {
			lid      uint16
			qp, rkey uint32
			addr     uint64
		}
		peer := simtest.Exchange(r, card{must(device.QueryPort(1)).LID, qp.Num(), mr.RKey(), mr.Addr()})[1-r.ID]
		attr := verbs.QPAttr{
			Port: 1, Access: verbs.AccessAll, AH: verbs.AHAttr{Port: 1, DLID: peer.lid}, DestQPN: peer.qp,
			PathMTU: verbs.MTU4096, Timeout: 14, RetryCount: 7,
		}
		for _, mask := range []verbs.QPMask{verbs.MaskRCInit, verbs.MaskRCRTR, verbs.MaskRCRTS} {
			attr.State++
			must(0, qp.Modify(attr, mask))
		}
		if r.ID == 1 {
			return nil
		}
		must(qp.PostSend([]verbs.SendWR{{
			Opcode: verbs.OpWrite, Flags: verbs.SendSignaled, SGEs: []verbs.SGE{verbs.Span(mr, 0, 1<<20)}, RKey: peer.rkey, RemoteAddr: peer.addr,
		}}))
		var wc [1]verbs.WC
		for must(cq.Poll(wc[:])) == 0 {
			continue
		}
		fmt.Printf("%v after %d ms: %s\n", wc[0].Status, r.Now()/host.Millisecond, qp.Cause())
		return nil
	})
	// Output: RETRY_EXC_ERR after 537 ms: port node1 mlx5_0:1 down since 10 µs (link switch0:2)
}

// Two ranks greet each other over raw PSM2.
func ExampleRunDevices_psm2() {
	var t printer
	simtest.RunDevices(t, `{cluster: {preset: opa-100, nodes: 2}, job: {ranks_per_node: 1}}`, func(r *simtest.Rank) error {
		library := must(r.PSM2())
		must(library.Init())
		endpoint := must(library.Open(hfi1.Options{LocalRanks: 1}))
		must(0, endpoint.Connect(simtest.Exchange(r, endpoint.Address()), time.Second))

		queue, tag, inbox := endpoint.Queue(), host.Tag{Source: 0}, make([]byte, 5)
		if r.ID == 0 {
			must(queue.Send(1, 1, tag, host.Bytes([]byte("hello")), host.Standard))
		} else {
			must(0, queue.Recv(1, tag, host.Exact(), host.Bytes(inbox)))
			for {
				if done, err := queue.Poll(new(host.Completion)); must(done, err) {
					break
				}
			}
			fmt.Printf("%s\n", inbox)
		}
		return errors.Join(endpoint.Close(), library.Finalize())
	})
	// Output: hello
}

// must panics at an error, which fails the test with the rank, the time and the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
