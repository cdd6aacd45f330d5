package estimate

// sendLogGP charges a send by the textbook rule, and returns when its first byte arrives.
func (e *Estimator) sendLogGP(c *core, bytes int64) float64 {
	p, further := e.logGP, max(bytes-1, 0)
	start := e.begin(c, &c.sending, float64(p.Gap+p.GapPerByte.Of(further)), float64(p.Overhead+p.OverheadPerByte.Of(further)))
	return start + float64(p.Overhead+p.Latency)
}

// receiveLogGP charges a message that arrives at a time, and returns when it is matched.
func (e *Estimator) receiveLogGP(c *core, at float64, bytes int64) float64 {
	p, further := e.logGP, max(bytes-1, 0)
	c.now = max(c.now, at)
	return e.begin(c, &c.receiving, float64(p.Gap+p.GapPerByte.Of(further)), float64(p.Overhead+max(p.OverheadPerByte, p.GapPerByte).Of(further)))
}

// begin charges work that needs a core and one way of its adapter, and returns when it starts.
func (e *Estimator) begin(c *core, adapter *calendar, gap, work float64) float64 {
	c.now = adapter.book(c.now, gap) - gap
	e.spend(c, work)
	return c.now - work
}
