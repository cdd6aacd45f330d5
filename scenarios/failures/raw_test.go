package failures_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/scenarios/simtest"
)

// end is one side of a reliable connection between two ranks, over raw verbs.
type end struct {
	*simtest.Rank

	device verbs.Context
	cq     verbs.CQ
	qp     verbs.QP
	mr     verbs.MR
	attr   verbs.QPAttr
	seen   *[]string
}

const messageSize = 64 << 10

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// raw runs code on both ends, and checks what they noted.
func raw(t *testing.T, scenario string, entries int, rnrRetry uint8, want string, code func(e *end)) {
	t.Helper()
	var seen []string
	simtest.RunDevices(t, "job: {ranks_per_node: 1}\n"+scenario, func(r *simtest.Rank) error {
		e := &end{Rank: r, device: must(r.Verbs.Open("mlx5_0")), seen: &seen}
		pd, port := must(e.device.AllocPD()), must(e.device.QueryPort(1))
		e.cq, e.mr = must(e.device.CreateCQ(entries, nil, 0)), must(pd.AllocMR(messageSize, verbs.AccessAll))
		e.qp = must(pd.CreateQP(verbs.QPInit{
			Type: verbs.RC, SendCQ: e.cq, RecvCQ: e.cq, SignalAll: true, Cap: verbs.QPCap{MaxSendWR: 16, MaxRecvWR: 16, MaxSendSGE: 1, MaxRecvSGE: 1},
		}))
		e.attr = verbs.QPAttr{
			Port: 1, AH: verbs.AHAttr{Port: 1, DLID: simtest.Exchange(r, port.LID)[1-r.ID]}, DestQPN: simtest.Exchange(r, e.qp.Num())[1-r.ID],
			PathMTU: port.ActiveMTU, Timeout: 8, RetryCount: 7, RNRRetry: rnrRetry, MinRNRTimer: 1,
		}
		e.connect()
		code(e)
		return nil
	})
	if got := strings.Join(seen, " "); got != want {
		t.Errorf("got %q, want %q, on\n%s", got, want, scenario)
	}
}

// connect takes the pair from any state, through RESET, to RTS.
func (e *end) connect() {
	attr := e.attr
	for _, mask := range []verbs.QPMask{verbs.MaskState, verbs.MaskRCInit, verbs.MaskRCRTR, verbs.MaskRCRTS} {
		must(0, e.qp.Modify(attr, mask))
		attr.State++
	}
	simtest.Exchange(e.Rank, 0)
}

// post has rank 0 send, and rank 1 receive.
func (e *end) post(count int) {
	whole := []verbs.SGE{verbs.Span(e.mr, 0, messageSize)}
	for range count {
		if e.ID == 0 {
			must(e.qp.PostSend([]verbs.SendWR{{Opcode: verbs.OpSend, SGEs: whole}}))
		} else {
			must(e.qp.PostRecv([]verbs.RecvWR{{SGEs: whole}}))
		}
	}
}

func (e *end) note(what any) { *e.seen = append(*e.seen, fmt.Sprint(what)) }

// transfer posts, and notes the statuses of the sends.
func (e *end) transfer(count int) {
	e.post(count)
	for wc := make([]verbs.WC, 1); e.ID == 0 && count > 0; {
		if must(e.cq.Poll(wc)) == 1 {
			e.note(wc[0].Status)
			count--
		}
	}
}

const twoNodes = "cluster: {nodes: 2}\n"

func TestRaw12UnequalPathMTUsFail(t *testing.T) {
	const cluster = "cluster: {nodes: 2, overrides: [{nodes: 1, adapters: [{name: mlx5_0, ports: [{mtu: %d}]}]}]}"
	raw(t, fmt.Sprintf(cluster, 2048), 16, 7, "RETRY_EXC_ERR", func(e *end) { e.transfer(1) })
	raw(t, fmt.Sprintf(cluster, 4096), 16, 7, "SUCCESS", func(e *end) { e.transfer(1) })
}

func TestRaw13AnOverrunQueueFailsItsPairs(t *testing.T) {
	for entries, want := range map[int]string{2: "CQ_ERR QP_FATAL ERR", 16: "RTS"} {
		raw(t, twoNodes, entries, 7, want, func(e *end) {
			e.post(8)
			e.Sleep(host.Millisecond)
			if e.ID == 1 {
				for event, ok := e.device.NextEvent(); ok; event, ok = e.device.NextEvent() {
					e.note(event.Type)
				}
				e.note(must(e.qp.Query()).State)
			}
		})
	}
}

func TestRaw14ASendFindsNoReceive(t *testing.T) {
	receiveAfter := func(d host.Time) func(*end) {
		return func(e *end) {
			e.Sleep(d * host.Time(e.ID))
			e.transfer(1)
		}
	}
	raw(t, twoNodes, 16, 3, "SUCCESS", receiveAfter(0))
	raw(t, twoNodes, 16, 3, "RNR_RETRY_EXC_ERR", receiveAfter(host.Millisecond))
	raw(t, twoNodes, 16, 7, "SUCCESS", receiveAfter(host.Millisecond))
	raw(t, twoNodes+"expect: {outcome: stall, error: has no receive posted, rank: 0}", 16, 7, "", func(e *end) { e.transfer(1 - e.ID) })
}

func TestRaw15ACutLinkFlushesLaterRequests(t *testing.T) {
	raw(t, twoNodes+"faults: [{kind: link_down, node: 1, at: 10us}]", 16, 7, "SUCCESS RETRY_EXC_ERR WR_FLUSH_ERR", func(e *end) { e.transfer(3) })
	raw(t, twoNodes, 16, 7, "SUCCESS SUCCESS SUCCESS", func(e *end) { e.transfer(3) })
}

func TestRaw16PairsStayInErrorUntilReset(t *testing.T) {
	for outage, want := range map[string]string{
		"5ms": "SUCCESS PORT_ERR PORT_ACTIVE SUCCESS SUCCESS", "9ms": "RETRY_EXC_ERR PORT_ERR PORT_ACTIVE WR_FLUSH_ERR SUCCESS",
	} {
		raw(t, twoNodes+"faults: [{kind: port_down, node: 0, at: 1us, for: "+outage+"}]", 16, 7, want, func(e *end) {
			e.transfer(1)
			for events := 0; e.ID == 0 && events < 2; {
				if event, ok := e.device.NextEvent(); ok {
					e.note(event.Type)
					events++
				}
			}
			e.transfer(1)
			simtest.Exchange(e.Rank, 0)
			e.connect()
			e.transfer(1)
		})
	}
}
