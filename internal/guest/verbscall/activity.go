package verbscall

import "github.com/simrun/simrun/sim"

// Activity tells what has happened since it was last called: which threads have polled an empty
// queue, and whether a process has made a call or the job's nodes still have something due.
func (s *Server) Activity() (pollers []int, busy bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.inOrder() {
		for i := range c.board.Pollers {
			if thread := c.board.Pollers[i].Swap(0); thread != 0 {
				pollers = append(pollers, int(thread))
			}
		}
	}
	busy = s.called || !s.clock.read.IsZero() && s.anythingDue(s.clock.now)
	s.called = false
	return pollers, busy
}

// anythingDue leaves out the traffic of other jobs, which never ends.
func (s *Server) anythingDue(now sim.Time) bool {
	for rank := range s.ranks {
		if !s.config.World.Node(rank).Quiet(now) {
			return true
		}
	}
	_, faultToCome := s.clock.machine.Kernel.NextBackground()
	return faultToCome
}
