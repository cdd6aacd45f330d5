package verbscall

import (
	"fmt"
)

// rank is what outlives a rank's processes.
type rank struct {
	killed bool
	fences int
	// failure is its first failed completion, on failedQP, unless that pair has worked again since.
	failure  string
	failedQP uint32
	// refusal is a refused call after which it has done nothing but clean up.
	refusal string
	// connection is its latest failure to connect or to stay connected.
	connection string
}

// Kill ends the processes of a rank that have joined, and admits no more. It is for a
// fault, and so must be called from one of the model's events.
func (s *Server) Kill(rank int) {
	s.ranks[rank].killed = true
	for _, c := range s.inOrder() {
		if c.rank == rank {
			c.close(fmt.Sprintf("rank %d was killed", rank))
		}
	}
}

// Diagnosis returns what the emulator knows of why a rank failed or waits.
func (s *Server) Diagnosis(rank int) (facts []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if r := s.ranks[rank]; r.failure != "" {
		facts = append(facts, r.failure)
	} else if r.refusal != "" {
		facts = append(facts, "the last call refused was "+r.refusal)
	}
	if text := s.ranks[rank].connection; text != "" {
		facts = append(facts, text)
	}
	for _, c := range s.inOrder() {
		if c.rank == rank {
			facts = append(facts, c.library.Waits()...)
		}
	}
	return facts
}
