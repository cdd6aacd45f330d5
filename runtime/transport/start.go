package transport

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Exchange gives a message to every process of the job, and returns all processes'
// messages in the order of their ranks. Every process calls it equally often.
type Exchange func(mine []byte) (all [][]byte, err error)

// Segment is a segment that every rank shares with its domain.
type Segment struct {
	ID   shm.Segment
	Name string
	Size int64
}

// Job describes the part of a job that one process runs.
type Job struct {
	// First is the world rank of Local[0]. The others follow on.
	First    int
	Local    []Hardware
	Settings *Settings
	// Exchange is nil if all ranks are local.
	Exchange Exchange
	// OneThread promises that the local ranks run one at a time, in the order of their clocks.
	OneThread bool
	// Key must be the same in all processes, and should differ between jobs.
	Key [16]byte
	// Segments are those of the layers above, which Start makes along with its own.
	Segments []Segment
}

// Session is the started transports of a process's ranks.
type Session struct {
	Plan *Plan
	// Ranks corresponds to [Job.Local].
	Ranks []*Rank

	job      *Job
	warnings hostNotes
}

// Start takes the local ranks through start-up, in step with the other processes:
//
//	probe     find devices, and offer a small segment for trial
//	try       attach the neighbours' offers, and read their memory
//	agree     come to the [Plan]
//	open      create segments, and open the chosen devices
//	connect   attach segments, and connect queue pairs or endpoints
//
// An exchange follows each phase but the third. If any rank fails, Start fails in every
// process with the same error, having closed the devices and memory of its ranks.
// That error is Agree's, the Exchange's, or a [*StartError].
func Start(job *Job) (*Session, error) {
	s := &Session{job: job, Ranks: make([]*Rank, len(job.Local))}
	for i, hw := range job.Local {
		s.Ranks[i] = &Rank{rank: job.First + i, hardware: hw}
	}
	if err := s.start(); err != nil {
		if closeErr := s.Close(); closeErr != nil {
			err = errors.Join(err, closeErr)
		}
		return nil, err
	}
	return s, nil
}

// offer is what a rank has opened for the others to connect to.
type offer struct {
	Segments []shm.Handle `json:",omitempty"`
	Verbs    *ib.Address  `json:",omitempty"`
	PSM2     hfi1.Address `json:",omitempty"`
}

// addressBook is every rank's offer, in the form that each transport takes.
type addressBook struct {
	offers  []offer
	verbs   []*ib.Address
	psm2    []hfi1.Address
	domains []sm.Domain
}

func (s *Session) start() error {
	cards, err := s.exchangeCards()
	if err != nil {
		return err
	}
	cardOf := make([]int32, len(cards))
	for rank := range cardOf {
		cardOf[rank] = int32(rank)
	}
	if s.Plan, err = Agree(cards, cardOf); err != nil {
		return err
	}
	all := addressBook{domains: s.Plan.sharedDomains()}
	places := s.Plan.placesOnNodes()
	if all.offers, err = step(s, func(r *Rank) (offer, error) { return r.open(s, places[r.rank]) }); err != nil {
		return err
	}
	for _, o := range all.offers {
		all.verbs = append(all.verbs, o.Verbs)
		all.psm2 = append(all.psm2, o.PSM2)
	}
	_, err = step(s, func(r *Rank) (struct{}, error) { return struct{}{}, r.connect(s.job, s.Plan, &all) })
	return err
}

// report is one rank's result of a phase.
type report[T any] struct {
	Value    T
	Host     string
	Error    string   `json:",omitempty"`
	Warnings []string `json:",omitempty"`
}

// step runs a phase on the local ranks, and returns the results of all ranks.
func step[T any](s *Session, phase func(r *Rank) (T, error)) ([]T, error) {
	reports := make([]report[T], len(s.Ranks))
	for i, r := range s.Ranks {
		value, err := phase(r)
		reports[i] = report[T]{Value: value, Host: r.hardware.Host.Name(), Warnings: r.warnings}
		r.warnings = nil
		if err != nil {
			reports[i].Error = reason(err)
		}
	}
	reports, err := gather(s.job.Exchange, reports)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(reports))
	var failures hostNotes
	ranks := map[string][]int{}
	for rank, r := range reports {
		values[rank] = r.Value
		for _, text := range r.Warnings {
			s.warnings.add(r.Host, text)
		}
		if r.Error != "" {
			failures.add(r.Host, r.Error)
			ranks[r.Error] = append(ranks[r.Error], rank)
		}
	}
	if len(ranks) == 0 {
		return values, nil
	}
	failure := &StartError{}
	for i, line := range failures.lines() {
		failure.Causes = append(failure.Causes, Cause{Ranks: ranks[failures.texts[i]], Message: line})
	}
	return nil, failure
}

// reason words an error so that it is the same on all ranks with the same cause.
func reason(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Port + ": " + e.Reason()
	}
	return strings.ReplaceAll(err.Error(), "\n", "; ")
}

func gather[T any](exchange Exchange, local []T) ([]T, error) {
	if exchange == nil {
		return local, nil
	}
	mine, err := json.Marshal(local)
	if err != nil {
		return nil, err
	}
	messages, err := exchange(mine)
	if err != nil {
		return nil, fmt.Errorf("exchanging addresses at start-up: %w", err)
	}
	var all []T
	for i, message := range messages {
		var theirs []T
		if err := json.Unmarshal(message, &theirs); err != nil {
			return nil, fmt.Errorf("process %d runs another version of this program: %w", i, err)
		}
		all = append(all, theirs...)
	}
	return all, nil
}

// Warnings returns the fallbacks of the plan and of start-up, which are the same in
// every process, and then those that the local ranks have taken since.
func (s *Session) Warnings() []string {
	var later hostNotes
	for _, r := range s.Ranks {
		for _, text := range r.warnings {
			later.add(r.hardware.Host.Name(), text)
		}
	}
	return slices.Concat(s.Plan.Warnings(), s.warnings.lines(), later.lines())
}

// Rest makes what follows independent of how many messages have gone before. None may be under way.
func (s *Session) Rest() {
	for _, r := range s.Ranks {
		if e, ok := r.Endpoint.(*protocol.Endpoint); ok {
			e.Rest()
		}
		if r.verbs != nil {
			r.verbs.ReturnCredits(func(rank int) *ib.Link { return s.Ranks[rank-s.job.First].verbs })
		}
	}
}

// Close releases the devices and the shared memory of the local ranks. It is safe twice.
func (s *Session) Close() error {
	var errs []error
	for _, r := range s.Ranks {
		if err := r.close(); err != nil {
			errs = append(errs, fmt.Errorf("closing rank %d: %w", r.rank, err))
		}
	}
	return errors.Join(errs...)
}
