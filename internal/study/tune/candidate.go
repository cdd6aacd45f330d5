package tune

import (
	"fmt"

	"github.com/simrun/simrun/runtime/coll"
)

// candidate is a setting that the search has thought of.
type candidate struct {
	setting

	// names are all the settings that are known to be this one.
	names []setting
	// estimate is its time on sim, or never if it is ruled out.
	estimate float64
	// lostTo is the time that it had to beat, if it was ruled out.
	lostTo float64
	// doubt is the usual error of such an estimate, as a share.
	doubt    float64
	features features
	// exact says that its estimate was a run.
	exact bool
	// work is that of a run.
	work float64
	// entry is set once it has run, and closed once that has been tried.
	entry  *entry
	closed bool
	// searchedAround says that the search has looked around it.
	searchedAround bool
}

func (c *candidate) estimated() bool { return c.estimate != never }

// How many times slower than the best so far a simulation may get before it is given up. The
// levels of a hierarchy improve one at a time, so a poor one is still of use.
// A large job's pipelines start from levels that are good already.
const hopelessFlat, hopelessHierarchy, hopelessPipeline = worthStarting, 4, 1.5

// consider returns the candidate of a setting, which may be that of one that causes the same
// events. One that is far from beating a time gets no estimate.
func (s *search) consider(at setting, toBeat float64) *candidate {
	text := at.method().String()
	if s.among != nil && !s.among(at.method()) {
		return &candidate{setting: at, estimate: never}
	}
	c := s.byText[text]
	if c != nil && (c.estimated() || toBeat != never && toBeat/worthRetrying <= c.lostTo) {
		return c
	}
	if s.estimator.events > s.mostEvents && toBeat != never || s.estimator.ctx.Err() != nil {
		s.unestimated[text] = true // a later part of the search may yet afford it
		return &candidate{setting: at, estimate: never}
	}
	if s.large() && at.crowded() || s.vast() && at.sliced() {
		return &candidate{setting: at, estimate: never}
	}
	limit := hopelessHierarchy * toBeat
	switch {
	case s.large() && at.segment > 0:
		limit = hopelessPipeline * toBeat
	case at.flat:
		limit = hopelessFlat * toBeat
	}
	return s.estimateSetting(at, toBeat, min(limit, never), s.affords)
}

func (b *bench) affords(plan *coll.Plan) bool { return plan.Messages() <= b.mostMessages }

// estimateSetting estimates a setting, unless it is unaffordable, a bound shows that it cannot beat
// a time, or its simulation passes a limit.
func (s *search) estimateSetting(at setting, toBeat, limit float64, affordable func(*coll.Plan) bool) (c *candidate) {
	m, text := at.method(), at.method().String()
	c = &candidate{setting: at, estimate: never, lostTo: toBeat}
	delete(s.unestimated, text)
	defer func() {
		// Planning calls users' algorithms.
		if cause := recover(); cause != nil {
			s.fail(m, fmt.Sprint("planning it panicked: ", cause))
		}
		s.byText[text] = c
	}()
	plan := s.admit(m)
	switch {
	case plan == nil, s.lowerBound(plan, m.Segment) > toBeat:
		return c
	case !affordable(plan) && s.estimator.splitFor(m, plan) == nil:
		s.unestimated[text] = true
		return c
	}
	e, err := s.estimator.of(m, plan, limit)
	switch {
	case err != nil:
		s.fail(m, err.Error())
	case e.time == never: // given up at the limit
	case s.byIdentity[e.identity] != nil:
		c = s.byIdentity[e.identity]
		c.names = append(c.names, at)
	default:
		c.names = []setting{at}
		c.estimate = e.time
		c.doubt = s.doubt(e)
		c.features = s.featuresOf(at, e.time)
		c.work = plan.Messages()
		c.exact = !e.composed && !e.extrapolated && s.estimatesAreRuns()
		s.shareFeatures(c)
		s.byIdentity[e.identity] = c
		s.candidates = append(s.candidates, c)
	}
	return c
}

func (s *search) fail(m coll.Method, cause string) {
	s.tried = append(s.tried, &entry{method: m, search: []*run{{done: true, outcome: outcome{Failure: cause}}}})
}

// considerMethod returns the candidate of a method from elsewhere, or nil if it is ruled out here.
func (s *search) considerMethod(m coll.Method) *candidate { return s.considerWithin(m, never) }

// considerRival is considerMethod for a method that matters only if it comes close to the best. On
// a large job, one that does not may be ruled out.
func (s *search) considerRival(m coll.Method) *candidate {
	best := s.fastest(anyMethod)
	if best == nil || !s.large() || s.varied || s.target != nil {
		return s.considerMethod(m)
	}
	if s.cutTooFine(m, best.estimate*(1+s.tolerance)) {
		return nil
	}
	return s.considerWithin(m, best.estimate*(worthRetrying+s.tolerance))
}

// cutTooFine reports whether a method is already slower than a time with larger segments, and would be faster
// with still larger ones. Finer ones only lose more, and are the longest to simulate.
func (s *search) cutTooFine(m coll.Method, time float64) bool {
	at, ok := s.settingFor(m)
	if !ok || at.segment == 0 || s.op.Blockwise() {
		return false
	}
	least, last := never, never
	for _, size := range s.segments() {
		if c := s.byText[at.cut(size).method().String()]; c != nil && c.estimated() && (size == 0 || size >= at.segment) {
			least, last = min(least, c.estimate), c.estimate
		}
	}
	return last > max(least, time)
}

func (s *search) considerWithin(m coll.Method, limit float64) *candidate {
	at, ok := s.settingFor(m)
	if !ok {
		return nil
	}
	if at.segment >= s.bytes && !s.op.Blockwise() {
		at.segment = 0
	}
	c := s.byText[at.method().String()]
	if c == nil || !c.estimated() {
		c = s.estimateSetting(at, limit, limit, s.affords)
	}
	if !c.estimated() {
		return nil
	}
	return c
}

// evaluate returns settings with the times that are now expected of them.
func (s *search) evaluate(settings ...setting) []point {
	return mapped(settings, func(at setting) point {
		p := point{at, s.errorModel.predict(s.consider(at, s.best.time))}
		s.best = better(s.best, p)
		return p
	})
}
