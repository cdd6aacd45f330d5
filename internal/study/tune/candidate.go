package tune

import (
	"fmt"

	"github.com/simrun/simrun/runtime/coll"
)

// candidate is a setting that the search has thought of.
type candidate struct {
	setting

	// estimate is its time by arithmetic alone, or never if it is ruled out.
	estimate float64
	// doubt is the usual error of such an estimate, as a share.
	doubt  float64
	traits traits
	// work is that of a run, and usual says that the defaults are that run.
	work  float64
	usual bool
	// entry is set once it has run, and closed once that has been tried.
	entry  *entry
	closed bool
	// scouted says that the search has looked around it.
	scouted bool
}

func (c *candidate) estimated() bool { return c.estimate != never }

// consider returns the candidate of a setting, which may be that of one whose ranks take
// the same steps. One that cannot beat a time gets no estimate.
func (s *search) consider(at setting, toBeat float64) *candidate {
	text := at.method().String()
	c := s.byText[text]
	if c == nil || !c.estimated() && toBeat == never {
		if s.walked > s.mostWalked && toBeat != never || s.interrupted != nil && s.interrupted() != nil {
			s.unestimated[text] = true // a later part of the search may yet afford it
			return &candidate{setting: at, estimate: never}
		}
		delete(s.unestimated, text)
		if c = s.appraise(at, toBeat); c == nil {
			c = &candidate{setting: at, estimate: never}
		}
		s.byText[text] = c
	}
	return c
}

// appraise returns nil for a setting that is ruled out.
func (s *search) appraise(at setting, toBeat float64) *candidate {
	m := at.method()
	defer func() {
		// Planning and estimating call users' algorithms.
		if cause := recover(); cause != nil {
			failed := &run{done: true, outcome: outcome{Failure: fmt.Sprint("planning it panicked: ", cause)}}
			s.tried, s.estimator = append(s.tried, &entry{method: m, search: []*run{failed}}), nil
		}
	}()
	plan := s.admit(m)
	switch {
	case plan == nil:
		return nil
	case s.lowerBound(plan, m.Segment) > toBeat:
		s.pruned++
		return nil
	case plan.Messages() > s.mostMessages:
		s.tooLarge++
		return nil
	}
	sketch := s.sketch(plan, m.Segment)
	defer func() { s.walked += float64(s.estimator.Steps()) }()
	if sketch.Rough() && s.op.Blockwise() && m.Segment > 0 && !s.launch.Force {
		s.tooLarge++ // the plan's count leaves out the pieces of messages that hold many blocks
		return nil
	}
	identity := sketch.Identity()
	if s.byIdentity[identity] == nil {
		e := s.estimator.Of(sketch)
		c := &candidate{
			setting: at, estimate: e.Time, doubt: s.doubt(e, sketch.Rough()), traits: s.traitsOf(at, e.Time),
			work: s.work(plan, m.Segment), usual: identity == s.usual,
		}
		s.pairUp(c)
		s.byIdentity[identity], s.candidates = c, append(s.candidates, c)
	}
	return s.byIdentity[identity]
}

// considerMethod returns the candidate of a method from elsewhere, or nil if it is ruled out here.
func (s *search) considerMethod(m coll.Method) *candidate {
	at, ok := s.settingFor(m)
	if !ok {
		return nil
	}
	if at.segment >= s.bytes && !s.op.Blockwise() {
		at.segment = 0
	}
	if c := s.consider(at, never); c.estimated() {
		return c
	}
	return nil
}

// measure returns settings with the times that are now expected of them.
func (s *search) measure(settings ...setting) []point {
	return mapped(settings, func(at setting) point {
		p := point{at, s.belief.expect(s.consider(at, s.best.time))}
		s.best = better(s.best, p)
		return p
	})
}
