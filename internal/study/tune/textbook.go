package tune

import (
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/runtime/coll"
)

// considerDefaults starts the search from what runs without rules.
func (s *search) considerDefaults(defaults *coll.Plan) {
	at, ok := s.settingOf(defaults)
	if !ok {
		return
	}
	if s.defaults != nil && s.estimatesAreRuns() {
		time := s.defaults.time()
		s.estimator.whole.known[sampleKey{at.method().String(), s.bytes}] = estimate{time: time, identity: mix(uint64(time))}
	}
	s.measure(at)
	if c := s.consider(at, never); c.estimated() {
		s.usual = c
	}
}

// considerTextbook simulates each flat algorithm as a step that names it would run, whatever
// the budget, until it ends or has lost. Only those that do not pass a filter are left out.
func (s *search) considerTextbook(passes func(*coll.Plan) bool) {
	s.textbook = nil
	for _, plan := range s.textbookPlans() {
		at, ok := s.settingOf(plan)
		if !ok {
			continue
		}
		text := at.method().String()
		c := s.byText[text]
		if c == nil || s.unestimated[text] {
			c = s.appraise(at, s.best.time, min(worthRetrying*s.best.time, never), passes)
		}
		if c.estimated() {
			s.textbook, s.best = append(s.textbook, c), better(s.best, point{at, c.estimate})
		}
	}
}

// textbookPlans returns those of the flat algorithms. The short ones come first, to set a time for the others to beat.
func (b *bench) textbookPlans() (plans []*coll.Plan) {
	for _, a := range b.settings.Algorithms(b.op) {
		if plan := b.planSafely(coll.Method{Shape: coll.Shape{Algorithm: a.Name}}); plan != nil && b.allows(a.Name) {
			plans = append(plans, plan)
		}
	}
	sortBy(plans, (*coll.Plan).Messages)
	return plans
}

// planSafely returns the plan of a method, or nil if it cannot run. The search reports a user's
// algorithm that panics when it meets it again.
func (b *bench) planSafely(m coll.Method) (plan *coll.Plan) {
	defer func() {
		if recover() != nil {
			plan = nil
		}
	}()
	plan = b.plan(&m)
	if plan != nil {
		plan.Messages()
	}
	return plan
}

// accepted reports whether a run of a plan would start.
func (b *bench) accepted(plan *coll.Plan) bool {
	s := *b.alone
	s.Rules = b.rules(new(plan.Method()))
	return plan.Messages() <= b.mostMessages || launch.Check(&s, b.launch) == nil
}

// improveTextbook goes on from the textbook algorithms that come close.
func (s *search) improveTextbook() {
	points := mapped(s.textbook, func(c *candidate) point { return point{c.setting, c.estimate} })
	for _, p := range leading(points, worthRetrying, s.best.time, mostRivals) {
		s.improveSegment(s.climb(p, 0))
	}
}
