package verbscall

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// extent is a range of a process's addresses.
type extent struct{ start, end uint64 }

func (e extent) overlaps(other extent) bool { return e.start < other.end && other.start < e.end }

func (e extent) pages() extent {
	mask := uint64(os.Getpagesize() - 1)
	return extent{e.start &^ mask, (e.end + mask) &^ mask}
}

// region is what a process has registered. The emulation keeps every offset inside it.
type region struct {
	session *session
	extent
	pinned bool
	stale  []extent // unmapped since
}

var errStale = errors.New("the registration is stale: its pages were unmapped, and an adapter would use the old ones")

// locate returns the address of n bytes, unless they are stale.
func (r *region) locate(off int64, n int) (uint64, error) {
	at := r.start + uint64(off)
	if slices.ContainsFunc(r.stale, extent{at, at + uint64(n)}.overlaps) {
		r.session.misuse(errStale.Error())
		return 0, errStale
	}
	return at, nil
}

func (r *region) ReadAt(b []byte, off int64) (int, error) {
	at, err := r.locate(off, len(b))
	if err == nil {
		err = r.session.Memory.Read(b, at)
	}
	return outcome(len(b), err)
}

// WriteAt stores the last word last: programs spin on it, and one copy keeps no order.
func (r *region) WriteAt(b []byte, off int64) (int, error) {
	at, err := r.locate(off, len(b))
	if err != nil {
		return 0, err
	}
	memory, body := r.session.Memory, max(len(b)-wire.WordSize, 0)
	if memory.Replaced(at) {
		return 0, emu.ErrGone
	}
	err = memory.Write(b[:body], at)
	if err == nil {
		err = memory.Write(b[body:], at+uint64(body))
	}
	return outcome(len(b), err)
}

func (c *session) misuse(text string) { c.warn(fmt.Sprintf("rank %d: %s", c.rank, text)) }

func outcome(n int, err error) (int, error) {
	switch {
	case errors.Is(err, unix.ESRCH):
		return 0, emu.ErrGone
	case err != nil:
		return 0, err
	}
	return n, nil
}

func (c *session) newRegion(q *wire.NewMR) (*region, error) {
	if q.Start+q.Length < q.Start || q.Access&^(verbs.AccessAll|verbs.AccessMWBind|verbs.AccessOnDemand) != 0 {
		return nil, unix.EINVAL
	}
	return &region{session: c, extent: extent{q.Start, q.Start + q.Length}, pinned: q.Access&verbs.AccessOnDemand == 0}, nil
}

func (c *session) regMR(q *wire.NewMR, r *wire.Registered) error {
	parent, pd, err := find[verbs.PD](c, q.PD)
	memory, invalid := c.newRegion(q)
	if err := cmp.Or(err, invalid); err != nil {
		return err
	}
	mr, err := emu.Register(pd, memory, q.IOVA, q.Length, q.Access)
	if err == nil {
		r.LKey, r.RKey = mr.LKey(), mr.RKey()
		r.Handle, err = c.keep(&object{value: mr, region: memory}, parent)
	}
	if err == nil {
		c.watchRegion(memory)
	}
	return err
}

func (c *session) reregMR(q *wire.MRChange, _ *wire.None) error {
	o, mr, err := find[verbs.MR](c, q.MR)
	_, pd, unknown := find[verbs.PD](c, q.PD)
	memory, invalid := c.newRegion(&q.NewMR)
	if err := cmp.Or(err, unknown, invalid); err != nil {
		return err
	}
	if !q.Moved {
		return mr.(verbs.MREx).Rereg(pd, nil, q.Access)
	}
	if err := emu.Reregister(mr, pd, memory, q.IOVA, q.Length, q.Access); err != nil {
		return err
	}
	c.mappings.forget(o.region)
	o.region = memory
	c.watchRegion(memory)
	return nil
}

func (c *session) allocMW(q *wire.NewMW, r *wire.Registered) error {
	parent, pd, err := find[verbs.PDEx](c, q.PD)
	if err != nil {
		return err
	}
	mw, err := pd.AllocMW(q.Type)
	if err == nil {
		r.RKey = mw.RKey()
		r.Handle, err = c.keep(&object{value: mw}, parent)
	}
	return err
}
