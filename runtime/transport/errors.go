package transport

import (
	"fmt"
	"strings"

	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Error is a failure of the path between two ranks. It reads like
//
//	rank 3 (node1, mlx5_0:1) to rank 9: RETRY_EXC_ERR; link leaf1:7 down since 40 µs
//
// and errors whose Reason is equal have the same cause.
type Error = protocol.Error

// StartError is the failure of some ranks in one phase of start-up.
type StartError struct{ Causes []Cause }

// Cause is one message for all the ranks that it concerns.
type Cause struct {
	Ranks   []int
	Message string
}

func (e *StartError) Error() string {
	lines := make([]string, len(e.Causes))
	for i, c := range e.Causes {
		lines[i] = c.Message
	}
	return strings.Join(lines, "\n")
}

// CheckBalance verifies the flow control between the local ranks, once nothing is on its
// way and each has polled until it found nothing: every packet sent was taken in, and
// every credit is either held or owed. A failure is a bug in the runtime.
func (s *Session) CheckBalance() error {
	type pair struct{ from, to int }
	accounts := map[pair]protocol.Account{}
	var pairs []pair
	for _, r := range s.Ranks {
		for _, link := range r.links {
			for a := range link.Accounts() {
				accounts[pair{r.rank, a.Peer}] = a
				pairs = append(pairs, pair{r.rank, a.Peer})
			}
		}
	}
	for _, p := range pairs {
		if p.to < s.job.First || p.to >= s.job.First+len(s.Ranks) {
			continue
		}
		mine, theirs := accounts[p], accounts[pair{p.to, p.from}]
		if mine.Sent != theirs.Received {
			return fmt.Errorf("rank %d sent %d packets to rank %d, which took in %d", p.from, mine.Sent, p.to, theirs.Received)
		}
		if mine.Held+theirs.Owed != mine.Window {
			return fmt.Errorf("credits do not balance: of a window of %d, rank %d holds %d and rank %d owes it %d",
				mine.Window, p.from, mine.Held, p.to, theirs.Owed)
		}
	}
	return nil
}
