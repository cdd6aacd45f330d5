package verbstest

import (
	"bytes"
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

func changeCases() []testCase {
	return []testCase{
		{64, "resized CQ", func(f *fixture) {
			a, _ := f.connect(shape{cqEntries: 3})
			three := func() {
				a.post(a.request(verbs.OpWrite, 8), a.request(verbs.OpWrite, 8), a.request(verbs.OpWrite, 8))
				f.Pass(10 * quiet)
			}
			cq := a.cq.(verbs.CQEx)
			three()
			f.see("too small", errno(cq.Resize(1)), "EINVAL")
			f.ok(cq.Resize(6))
			f.see("size", cq.Size(), "7")
			three()
			f.settle("outcome", "A[SUCCESS SUCCESS SUCCESS SUCCESS SUCCESS SUCCESS] B[] RTS/RTS")
			f.see("order", a.ids(1, 6), "[1 2 3 4 5 6]")
		}},
		{65, "region registered anew", func(f *fixture) {
			a, b := f.connect(shape{})
			region, other := b.mr.(verbs.MREx), make([]byte, 4096)
			if !f.supports("other memory", region.Rereg(nil, other, verbs.AccessAll)) {
				return
			}
			a.post(a.request(verbs.OpWrite, 100))
			f.settle("write", "A[SUCCESS] B[] RTS/RTS")
			f.holds("written to the new memory", bytes.Equal(other[:100], a.memory[:100]) && zeroed(b.memory))
			f.ok(region.Rereg(nil, nil, verbs.AccessLocalWrite))
			f.denied("fewer rights", a.request(verbs.OpWrite, 8))
		}},
		{66, "timestamps", timestamps},
	}
}

func timestamps(f *fixture) {
	a, b := f.create(shape{})
	context := a.context.(verbs.ContextEx)
	cq, err := context.CreateTimestampCQ(depth, nil, 0)
	f.holds("advertised if it works", (a.device.ClockKHz != 0) == (err == nil))
	if !f.supports("queue", err) {
		return
	}
	a.cq = keep(f, must(cq, nil))
	a.qp = keep(f, must(a.pd.CreateQP(a.init())))
	b.aim(a, shape{})
	a.bringTo(verbs.QPRTS)
	b.bringTo(verbs.QPRTS)
	before := must(context.Clock()).orFail(f)
	a.post(a.request(verbs.OpWrite, 8))
	f.Pass(10 * quiet)
	between := must(context.Clock()).orFail(f)
	a.post(a.request(verbs.OpWrite, 8))
	f.settle("outcome", "A[SUCCESS SUCCESS] B[] RTS/RTS")
	first, second := a.completion(0).Timestamp, a.completion(1).Timestamp
	f.holds("taken at the completion, not at the poll", before < first && first < between && between < second)
	f.took("by the device's clock", time.Duration((between-before)*1e6/a.device.ClockKHz), 5*quiet)
}
