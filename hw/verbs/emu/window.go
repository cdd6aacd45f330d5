package emu

import (
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

const remoteRights = verbs.AccessRemoteRead | verbs.AccessRemoteWrite | verbs.AccessRemoteAtomic

type mw struct {
	resource
	pd        *pd
	kind      verbs.MWType
	key       uint32
	postedKey uint32 // of the latest bind posted, which may be yet to run
	binding
}

// binding is what a window shows. Its region is nil while it shows nothing.
type binding struct {
	region       *mr
	addr, length uint64 // in the region's addresses
	access       verbs.Access
	pair         *qp // the only one that may use a window of type 2
}

func (p *pd) AllocMW(kind verbs.MWType) (verbs.MW, error) {
	const op = "ibv_alloc_mw"
	switch {
	case p.closed():
		return nil, errClosed(op)
	case kind != verbs.MWType1 && kind != verbs.MWType2:
		return nil, refuse(op, syscall.EINVAL, "there is no window of type %d", kind)
	}
	share, err := p.context.acquire(op, kindMW, 0)
	if err != nil {
		return nil, err
	}
	w := &mw{resource: share, pd: p, kind: kind}
	w.key = p.context.device.keys.add(keyHolder{window: w})
	w.postedKey = w.key
	p.users++
	return w, nil
}

func (w *mw) Type() verbs.MWType { return w.kind }
func (w *mw) RKey() uint32       { return w.postedKey }

func (w *mw) Close() error {
	if w.closed() {
		return nil
	}
	w.unbind()
	w.context.device.keys.remove(w.key)
	w.pd.users--
	return w.release("ibv_dealloc_mw", 0)
}

func (w *mw) unbind() {
	if w.region != nil {
		w.region.windows--
	}
	w.binding = binding{}
}

// keyFor returns the window's key with the last byte of another.
func (w *mw) keyFor(asked uint32) uint32 { return w.key&^0xff | asked&0xff }

func (q *qp) BindMW(wr *verbs.SendWR) error {
	w, _ := wr.Bind.MW.(*mw)
	if w == nil || w.kind != verbs.MWType1 {
		return refuse("ibv_bind_mw", syscall.EINVAL, "a window of type 1 is needed")
	}
	_, err := q.PostSend([]verbs.SendWR{{ID: wr.ID, Opcode: verbs.OpBindMW, Flags: wr.Flags, Bind: wr.Bind, RKey: verbs.NextKey(w.postedKey)}})
	return err
}

// executeLocal carries out a bind or a local invalidation, once.
func (q *qp) executeLocal(r *request) verdict {
	var why string
	switch {
	case r.executed:
	case r.opcode == verbs.OpBindMW:
		why = q.bind(&r.bind, r.remote.LKey)
	default:
		why = q.invalidate(q.pd, r.remote.LKey)
	}
	if why != "" {
		return failed(verbs.MWBindErr, why)
	}
	r.executed = true
	return succeeded()
}

// bind returns why it cannot, if it cannot.
func (q *qp) bind(b *verbs.Bind, key uint32) string {
	w, _ := b.MW.(*mw)
	m, _ := b.MR.(*mr)
	switch {
	case w == nil || w.closed() || w.pd != q.pd:
		return "the window is missing, closed or another domain's"
	case w.kind == verbs.MWType2 && w.region != nil:
		return fmt.Sprintf("the window with the key %#x is still bound", w.key)
	case w.kind == verbs.MWType2 && b.Length == 0:
		return "a window of type 2 cannot be empty"
	case b.Length == 0:
		w.unbind()
		w.key = w.keyFor(key)
		return ""
	case m == nil || m.closed() || m.pd != q.pd:
		return "the window's region is missing, closed or another domain's"
	case m.access&verbs.AccessMWBind == 0:
		return fmt.Sprintf("the region with the key %#x does not allow windows", m.key)
	case changesRemotely(b.Access) && m.access&verbs.AccessLocalWrite == 0:
		return fmt.Sprintf("the region with the key %#x does not allow local writes", m.key)
	case !contains(m.addr, m.length, b.Addr, b.Length):
		return outside(b.Length, "region", m.length, m.key)
	}
	w.unbind()
	w.key = w.keyFor(key)
	w.binding = binding{region: m, addr: b.Addr, length: b.Length, access: b.Access}
	if w.kind == verbs.MWType2 {
		w.pair = q
	}
	m.windows++
	return ""
}

// invalidate revokes a window of type 2, or returns why it cannot.
func (q *qp) invalidate(domain *pd, key uint32) string {
	switch w := domain.context.device.keys.holder(key).window; {
	case w == nil || w.key != key || w.kind != verbs.MWType2 || w.pd != domain:
		return fmt.Sprintf("%#x is not the key of a window of type 2 in this domain", key)
	case w.region != nil && w.pair != q:
		return w.anotherPairs()
	default:
		w.unbind()
		return ""
	}
}

func (w *mw) anotherPairs() string {
	return fmt.Sprintf("the window with the key %#x is bound to another pair", w.key)
}

// find is [pd.find] for a peer's request through the pair.
func (w *mw) find(q *qp, s verbs.SGE, need verbs.Access) (piece, string) {
	base := w.addr
	if w.access&verbs.AccessZeroBased != 0 {
		base = 0
	}
	switch {
	case w.key != s.LKey || w.region == nil:
		return piece{}, fmt.Sprintf("the key %#x of a window has been revoked, or was never bound", s.LKey)
	case w.pd != q.sink.pd:
		return piece{}, anotherDomains(s.LKey)
	case w.pair != nil && w.pair != q:
		return piece{}, w.anotherPairs()
	case w.access&remoteRights&need != need:
		return piece{}, fmt.Sprintf("the window with the key %#x does not allow %s", s.LKey, rightName(need))
	case !contains(base, w.length, s.Addr, uint64(s.Length)):
		return piece{}, outside(uint64(s.Length), "window", w.length, s.LKey)
	}
	return w.region.piece(s.Addr-base+w.addr, s.Length), ""
}
