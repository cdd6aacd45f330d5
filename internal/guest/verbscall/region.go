package verbscall

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/guest/channel"
)

// region is what a process has registered. The emulation keeps every offset inside it.
type region struct {
	memory *channel.Memory
	start  uint64
}

func (r region) ReadAt(b []byte, off int64) (int, error) {
	return outcome(len(b), r.memory.Read(b, r.start+uint64(off)))
}

// WriteAt stores the last word last: programs spin on it, and one copy keeps no order.
func (r region) WriteAt(b []byte, off int64) (int, error) {
	at, body := r.start+uint64(off), max(len(b)-wire.WordSize, 0)
	if r.memory.Replaced(at) {
		return 0, emu.ErrGone
	}
	err := r.memory.Write(b[:body], at)
	if err == nil {
		err = r.memory.Write(b[body:], at+uint64(body))
	}
	return outcome(len(b), err)
}

func outcome(n int, err error) (int, error) {
	switch {
	case errors.Is(err, unix.ESRCH):
		return 0, emu.ErrGone
	case err != nil:
		return 0, err
	}
	return n, nil
}
