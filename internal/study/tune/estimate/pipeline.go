package estimate

import (
	"math"
	"slices"
)

// mostLanes bounds the segments that are walked side by side.
const mostLanes = 8

// call walks one call of a sketch.
func (e *Estimator) call(s *Sketch) {
	for i := range e.cores {
		c := &e.cores[i]
		_, share := math.Modf(float64(i) * math.Phi) // evenly spread, with no pattern that a tree has
		c.now, c.written = c.now+float64(e.costs.Call)+share*e.skew, 0
	}
	if s.segments > 1 {
		e.pipeline(s)
		return
	}
	for i := range s.stages {
		e.lanes[0].stream(&s.stages[i])
	}
}

// pipeline walks two windows of segments. Each place in the window is a lane with clocks of
// its own, which takes what time the others leave free. The rest go at the pace of the second.
func (e *Estimator) pipeline(s *Sketch) {
	segments := int(math.Ceil(s.segments))
	lanes := e.openLanes(min(segments, e.depth, mostLanes))
	for i := range s.stages {
		if stage := &s.stages[i]; stage.shared {
			stage.left = resized(stage.left, len(stage.members))
		}
	}
	e.overlapping = true
	e.window(s, lanes)
	ends := e.ends(lanes)
	if more := min(segments-len(lanes), len(lanes)); more > 0 {
		e.window(s, lanes[:more])
		rest := (s.segments - float64(len(lanes)+more)) / float64(more)
		for i, end := range e.ends(lanes) {
			ends[i] = end + rest*(end-ends[i])
		}
	}
	for i, end := range ends {
		e.cores[i].now = end
	}
	e.overlapping = false
}

// openLanes returns so many lanes, all where the first is.
func (e *Estimator) openLanes(n int) []*walk {
	for len(e.lanes) < n {
		e.lanes = append(e.lanes, &walk{Estimator: e})
	}
	for _, w := range e.lanes[1:n] {
		w.cores = append(w.cores[:0], e.cores...)
	}
	for i := range e.cores {
		e.cores[i].calendar = e.cores[i].calendar[:0]
	}
	return e.lanes[:n]
}

// ends returns when each rank is done in all lanes.
func (e *Estimator) ends(lanes []*walk) []float64 {
	ends := make([]float64, len(e.cores))
	for _, w := range lanes {
		for i := range ends {
			ends[i] = max(ends[i], w.cores[i].now)
		}
	}
	return ends
}

// window takes a segment through each lane. Where data flows one way, a rank passes on
// each segment before it turns to the next. Where it goes back and forth, they go side by side.
func (e *Estimator) window(s *Sketch, lanes []*walk) {
	for stages := s.stages; len(stages) > 0; {
		n := 0
		for n < len(stages) && stages[n].inTurn() && stages[n].op == stages[0].op {
			n++
		}
		for _, w := range lanes {
			for i := range n {
				w.follow(&stages[i])
			}
		}
		if n == 0 {
			sideBySide(&stages[0], lanes)
		}
		stages = stages[max(n, 1):]
	}
}

func (s *stage) inTurn() bool { return s.shared || !s.returns }

func sideBySide(s *stage, lanes []*walk) {
	for _, w := range lanes {
		w.begin(s)
	}
	for slices.ContainsFunc(lanes, (*walk).underWay) {
		for _, w := range lanes {
			w.advance()
		}
	}
}

// follow takes a segment through a stage. In shared memory it stays behind the one before.
func (w *walk) follow(s *stage) {
	for member, left := range s.left {
		c := &w.cores[s.members[member]]
		c.now = max(c.now, left)
	}
	w.stream(s)
	for member := range s.left {
		s.left[member] = w.cores[s.members[member]].now
	}
}
