package tune

import (
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

const (
	// leastGain is the share of the best time that is worth another run.
	leastGain = 0.005
	// A candidate runs if it would gain that at so many standard deviations below its median.
	usualSigmas, tieSigmas = 2, 4
	// With noise, long shots at a tie are tried until so many settings have run.
	spareRuns = 8
	// tieReach is how much slower than the best a setting may be, with noise, and still be worth a test for a tie.
	tieReach = 1.02
)

func anyMethod(coll.Method) bool { return true }

// settle runs the most promising of the candidates that pass a filter, until none is likely to win.
func (s *search) settle(a runBatch, allowed func(coll.Method) bool) {
	for {
		best, toBeat, left := s.fastest(allowed), never, never
		if best != nil {
			toBeat = best.entry.time() * (1 - max(leastGain, s.resolution))
			left = s.allowance - s.spent
			s.searchAround(best, allowed)
		}
		next := s.mostPromising(allowed, usualSigmas, toBeat)
		if next == nil && s.repeats > 1 && len(s.tried) < spareRuns && best != nil {
			next = s.mostPromising(allowed, tieSigmas, best.entry.time()*tieReach)
		}
		if next == nil || best != nil && s.idle >= mostIdleRuns(next) {
			return
		}
		s.run(a, next, left)
		if next.entry.time() < toBeat {
			s.idle = 0
		} else {
			s.idle++
		}
	}
}

// mostIdleRuns returns how many runs in a row may have gained nothing before a candidate's: more
// where estimates are guesses, and fewer where runs are long.
func mostIdleRuns(c *candidate) int {
	switch {
	case c.doubt >= guesswork:
		return 24
	case c.work > affordable/2:
		return 2
	case c.work > affordable/4:
		return 3
	}
	return 10
}

// run times a candidate, if that takes no more work than is left, and learns from it.
func (s *search) run(a runBatch, c *candidate, left float64) {
	if c.closed {
		return
	}
	e := &entry{method: c.method()}
	c.closed = true
	switch {
	case c == s.usual:
		e.search = s.defaults.search
	case c.exact:
		e.search = []*run{{done: true, outcome: outcome{Time: result.Time(c.estimate)}}}
	case c.work > left && !slices.Contains(s.textbook, c):
		s.tooLarge++
		return
	default:
		e.search = s.newRuns(e, s.scenario.Seed, s.searchRepeats)
		s.spent += c.work
		a(e.search)
	}
	c.entry, s.tried = e, append(s.tried, e)
	s.refit()
}

// refit fits the error model to the runs so far, but for the hopeless: their errors are of another kind.
func (s *search) refit() {
	best := s.fastest(anyMethod)
	if best == nil {
		return
	}
	var seen []*candidate
	for _, c := range s.candidates {
		if c.entry.time()/worthStarting <= best.entry.time() {
			seen = append(seen, c)
		}
	}
	common := 0.0
	if s.scenario.Backend == scenario.Real {
		common = 1 // the hosts need be nothing like the scenario's
	}
	s.errorModel = fitErrorModel(seen, common, s.resolution)
}

// mostPromising returns the candidate of which most gain is expected, among those that have
// not run and would beat a time at so many standard deviations. It returns nil if there is none.
func (s *search) mostPromising(allowed func(coll.Method) bool, sigmas, toBeat float64) (next *candidate) {
	var most float64
	for _, c := range s.candidates {
		if o := s.errorModel.posterior(c); !c.closed && o.lowerConfidenceBound(sigmas) < toBeat && o.expectedImprovement(toBeat) > most && allowed(c.method()) {
			next, most = c, o.expectedImprovement(toBeat)
		}
	}
	return next
}

// fastest returns the best of the candidates that have run and pass a filter, or nil.
func (s *search) fastest(allowed func(coll.Method) bool) (best *candidate) {
	least := never
	for _, c := range s.candidates {
		if time := c.entry.time(); time < least && allowed(c.method()) {
			best, least = c, time
		}
	}
	return best
}

// searchAround adds the settings around a candidate that has done well among those that pass a filter, once.
func (s *search) searchAround(c *candidate, allowed func(coll.Method) bool) {
	if c.searchedAround {
		return
	}
	c.searchedAround, s.among = true, allowed
	defer func() { s.among = nil }()
	at := point{c.setting, c.entry.time()}
	s.best = at
	for _, other := range s.candidates {
		if time := s.errorModel.predict(other); time < s.best.time && allowed(other.method()) {
			s.best = point{other.setting, time}
		}
	}
	if at.time/worthRetrying <= s.best.time && !s.tooCostly(c.structure) {
		if !s.large() {
			s.evaluate(mapped(s.segments(), c.cut)...)
		}
		s.descend(at)
	}
}

// learnFrom considers the winner of another size, and goes on from it if it comes close.
func (s *search) learnFrom(a runBatch, winner coll.Method) {
	c, best := s.considerRival(winner), s.fastest(anyMethod)
	if c != nil && best != nil && !c.closed && s.errorModel.posterior(c).lowerConfidenceBound(usualSigmas)/worthRetrying < best.entry.time() {
		if !s.tooCostly(c.structure) {
			s.descend(s.evaluate(c.setting)[0])
		}
		s.idle = min(s.idle, mostIdleRuns(c)/2)
		s.settle(a, anyMethod)
	}
}
