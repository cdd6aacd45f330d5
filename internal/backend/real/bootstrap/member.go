package bootstrap

import (
	"context"
	"errors"
	"net"
	"time"
)

// The reasons for which a rank cannot go on.
var (
	ErrStopped       = errors.New("the run was stopped")
	ErrLeft          = errors.New("has left the job")
	errNoCoordinator = errors.New("the connection to the job's coordinator is lost")
)

// Member is a rank's connection to the coordinator.
type Member struct {
	Rank, Size int

	link            *link
	runs            chan *Run
	coordinatorLeft chan struct{}
}

// Run is a rank's part in one run.
type Run struct {
	// Context ends, with [ErrStopped] or [errNoCoordinator] as its cause, when the rank is to give up.
	Context context.Context
	// Spec is what the coordinator's caller gave to [Coordinator.Run].
	Spec []byte

	link         *link
	stallTimeout time.Duration
	cancel       context.CancelCauseFunc
	gathered     chan [][]byte
	verdict      chan []byte
}

func newMember(conn net.Conn, rank, size int) *Member {
	m := &Member{Rank: rank, Size: size, link: newLink(conn), runs: make(chan *Run, 1), coordinatorLeft: make(chan struct{})}
	go m.listen()
	return m
}

func (m *Member) listen() {
	r := m.newRun(frame{})
	m.link.read(func(f frame) {
		switch f.Kind {
		case begin:
			r = m.newRun(f)
			m.runs <- r
		case gathered:
			r.gathered <- f.Parts
		case stop:
			r.cancel(ErrStopped)
		case verdict:
			r.verdict <- f.data()
			r.cancel(ErrStopped)
		case goodbye:
			close(m.coordinatorLeft)
		}
	})
	r.cancel(errNoCoordinator)
	close(r.verdict)
	close(m.runs)
}

func (m *Member) newRun(f frame) *Run {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Run{
		Context: ctx, Spec: f.data(), link: m.link, stallTimeout: f.StallTimeout, cancel: cancel,
		gathered: make(chan [][]byte, 1), verdict: make(chan []byte, 1),
	}
}

// Next waits for the coordinator to begin a run.
func (m *Member) Next(ctx context.Context) (*Run, error) {
	select {
	case r, ok := <-m.runs:
		if !ok {
			return nil, m.whyNoCoordinator()
		}
		return r, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (m *Member) whyNoCoordinator() error {
	select {
	case <-m.coordinatorLeft:
		return ErrLeft
	default:
		return errNoCoordinator
	}
}

// Leave tells the coordinator that this process is about to exit, and gives the rank that reports
// a moment to go first. Once a rank has died, each further exit hastens a launcher's SIGKILL.
func (m *Member) Leave() {
	m.link.send(frame{Kind: goodbye})
	select {
	case <-m.coordinatorLeft:
	case <-time.After(grace):
	}
}

// Gather returns what each rank gives, once all have called it. While it waits it
// calls idle, if that is not nil, less and less often.
func (r *Run) Gather(data []byte, idle func() error) ([][]byte, error) {
	return r.gather(offer, data, idle)
}

// Submit is Gather, but only rank 0 gets the parts.
func (r *Run) Submit(data []byte, idle func() error) ([][]byte, error) {
	return r.gather(submission, data, idle)
}

func (r *Run) gather(k kind, data []byte, idle func() error) ([][]byte, error) {
	const shortest, longest = 50 * time.Microsecond, 20 * time.Millisecond
	r.link.send(frame{Kind: k, Parts: [][]byte{data}})
	for pause := shortest; ; pause = min(pause+pause/2, longest) {
		var again <-chan time.Time
		if idle != nil {
			if err := idle(); err != nil {
				return nil, err
			}
			again = time.After(pause)
		}
		select {
		case parts := <-r.gathered:
			return parts, nil
		case <-r.Context.Done():
			return nil, context.Cause(r.Context)
		case <-again:
		}
	}
}

// Note gives the coordinator's caller a report, which it keeps even if the rank then dies.
func (r *Run) Note(data []byte) { r.link.send(frame{Kind: note, Parts: [][]byte{data}}) }

// Monitor tells the coordinator that the rank is at work whenever work returns a new number,
// until the run ends. It calls work from another goroutine.
func (r *Run) Monitor(work func() uint64) {
	go func() {
		ticker := time.NewTicker(max(r.stallTimeout/4, time.Millisecond))
		defer ticker.Stop()
		for last := work(); ; {
			select {
			case <-r.Context.Done():
				return
			case <-ticker.C:
			}
			if now := work(); now != last {
				last = now
				r.link.send(frame{Kind: heartbeat})
			}
		}
	}()
}

// End is the rank's final report. If it has failed, the coordinator stops the others.
func (r *Run) End(data []byte, failed bool) {
	f := frame{Kind: success, Parts: [][]byte{data}}
	if failed {
		f.Kind = failure
	}
	r.link.send(f)
}

// Verdict waits for what the coordinator's caller gives to [Coordinator.Announce].
func (r *Run) Verdict() ([]byte, error) {
	result, ok := <-r.verdict
	if !ok {
		return nil, errNoCoordinator
	}
	return result, nil
}

// Interrupt makes the rank give up, for a reason of its own.
func (r *Run) Interrupt(cause error) { r.cancel(cause) }
