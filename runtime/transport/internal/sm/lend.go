package sm

import (
	"errors"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Lend implements [protocol.Link].
func (l *Link) Lend(buf []byte) (protocol.Window, protocol.Loan, bool) {
	if !l.domain.SingleCopy {
		return protocol.Window{}, 0, false
	}
	remote := l.memory.Expose(host.Bytes(buf))
	return protocol.Window{Addr: uint64(remote)}, protocol.Loan(remote), true
}

// Recall implements [protocol.Link].
func (l *Link) Recall(loan protocol.Loan) error {
	l.memory.Withdraw(shm.Remote(loan))
	return nil
}

// Pull implements [protocol.Link].
func (l *Link) Pull(rank int, _ uint32, dst []byte, w *protocol.Window) (protocol.Pulling, error) {
	err := l.memory.Fetch(host.Bytes(dst), rank, shm.Remote(w.Addr))
	if err != nil && errors.Is(err, shm.ErrNoSingleCopy) {
		l.warn(err.Error() + "; large messages are copied through the segment")
		return protocol.Refused, nil
	}
	return protocol.Done, err
}
