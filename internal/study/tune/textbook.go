package tune

import (
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// considerDefaults starts the search from what runs without rules.
func (s *search) considerDefaults(defaults *coll.Plan) {
	at, ok := s.settingOf(defaults)
	if !ok {
		return
	}
	// Without a radix that a library lacks, an algorithm may be another, which the defaults have not timed.
	if plan := s.plan(new(at.method())); plan == nil || !slices.Equal(algorithmsOf(plan), algorithmsOf(defaults)) {
		s.evaluate(at)
		return
	}
	if s.defaults != nil && s.estimatesAreRuns() {
		time := s.defaults.time()
		s.estimator.whole.known[sampleKey{at.method().String(), s.bytes}] = estimate{time: time, identity: mix(uint64(time))}
	}
	s.evaluate(at)
	if c := s.consider(at, never); c.estimated() {
		s.usual = c
	}
}

func algorithmsOf(plan *coll.Plan) (algorithms []*schedule.Algorithm) {
	for part := range plan.Parts {
		algorithms = append(algorithms, part.Algorithm)
	}
	return algorithms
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
			c = s.estimateSetting(at, s.best.time, min(textbookReach(at)*s.best.time, never), passes)
		}
		if c.estimated() {
			s.best = better(s.best, point{at, c.estimate})
			s.textbook = append(s.textbook, c)
		}
	}
}

// textbookReach returns how many times slower than the best a textbook algorithm may be and still be
// of use. It is more if radices would make it another algorithm.
func textbookReach(at setting) float64 {
	plain := at.shapes[0]
	if t := &at.tiers[0]; t.option(plain) != t.option(coll.Shape{Algorithm: plain.Algorithm, Radix: []int{usualRadix}}) {
		return worthLadder
	}
	return worthRetrying
}

// textbookPlans returns those of the flat algorithms. The short ones come first, to set a time for the others to beat.
func (b *bench) textbookPlans() (plans []*coll.Plan) {
	for _, a := range b.settings.Algorithms(b.op) {
		if plan := b.planSafely(named(a.Name)); plan != nil && b.allows(a.Name) {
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
	if len(points) == 0 || !s.tooCostly(points[0].structure) || !s.long() {
		for _, p := range leading(points, worthRetrying, s.best.time, mostRivals) {
			s.improveSegment(s.climb(p, 0))
		}
		return
	}
	// Each estimate is a long run, so the best gets two guesses at its radices, and then other segments.
	for _, p := range leading(points, worthLadder, s.best.time, 1) {
		t := &p.tiers[0]
		if o := t.option(coll.Shape{Algorithm: p.shapes[0].Algorithm, Radix: []int{usualRadix}}); o.radix == schedule.PerRound {
			p = s.bestShape(p, 0, []coll.Shape{
				{Algorithm: o.name, Radix: orDefault(t.followingTheNode(o), []int{2})}, {Algorithm: o.name, Radix: []int{usualRadix}},
			})
		}
		if p.time/worthRetrying <= s.best.time {
			s.improveSegment(p)
		}
	}
}
