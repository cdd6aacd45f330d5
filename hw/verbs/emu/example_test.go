package emu_test

import (
	"context"
	"fmt"

	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
)

// program is a rank that never blocks.
type program func() (done bool, err error)

func (p program) Progress() (bool, error) { return p() }

// Two ranks exchange a datagram. The receiver returns while its queue is empty, and the
// device wakes it.
func Example() {
	cluster, _ := model.Preset("ib-edr")
	cluster.Nodes = 2
	machine := made(model.New(&cluster, model.Config{}))
	world := hostemu.NewWorld(machine, hostemu.Config{Ranks: 2, Place: func(rank int) hostemu.Place { return hostemu.Place{Node: int32(rank)} }})
	fabric := made(emu.New(machine))
	defer fabric.Close()

	var ends [2]struct {
		lid uint16
		pd  verbs.PD
		cq  verbs.CQ
		qp  verbs.QP
	}
	for rank := range ends {
		e, device := &ends[rank], made(fabric.Attach(emu.Rank(world.Host(rank))).Open("mlx5_0"))
		e.lid, e.pd, e.cq = made(device.QueryPort(1)).LID, made(device.AllocPD()), made(device.CreateCQ(1, nil, 0))
		e.qp = made(e.pd.CreateQP(verbs.QPInit{
			Type: verbs.UD, SendCQ: e.cq, RecvCQ: e.cq, Cap: verbs.QPCap{MaxSendWR: 1, MaxRecvWR: 1, MaxInlineData: 64},
		}))
		attr := verbs.QPAttr{Port: 1}
		for _, mask := range []verbs.QPMask{verbs.MaskUDInit, verbs.MaskUDRTR, verbs.MaskUDRTS} {
			attr.State++
			made(0, e.qp.Modify(attr, mask))
		}
	}
	sender, receiver := ends[0], ends[1]
	inbox := made(receiver.pd.AllocMR(128, verbs.AccessLocalWrite))
	made(receiver.qp.PostRecv([]verbs.RecvWR{{SGEs: []verbs.SGE{verbs.Span(inbox, 0, 128)}}}))

	programs := [2]program{
		func() (bool, error) {
			_, err := sender.qp.PostSend([]verbs.SendWR{{
				Opcode: verbs.OpSend, Flags: verbs.SendInline, Inline: []byte("hello"),
				AH: made(sender.pd.CreateAH(verbs.AHAttr{Port: 1, DLID: receiver.lid})), RemoteQPN: receiver.qp.Num(),
			}})
			return true, err
		},
		func() (bool, error) {
			var wc [1]verbs.WC
			n, err := receiver.cq.Poll(wc[:])
			if n == 1 {
				fmt.Printf("%s from LID %d\n", inbox.Bytes()[verbs.GRHSize:wc[0].ByteLen], wc[0].SLID)
			}
			return n == 1, err
		},
	}
	world.Start(func(rank int) host.Program { return programs[rank] })
	made(0, machine.Kernel.Run(context.Background()))
	// Output: hello from LID 1
}
