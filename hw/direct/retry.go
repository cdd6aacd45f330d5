package direct

import (
	"fmt"

	"github.com/simrun/simrun/sim"
)

// RetryPolicy is how a sender treats a lost message. It waits First before it sends it again,
// twice as long each further time, up to Longest, and fails after so many Retries.
type RetryPolicy struct {
	First, Longest sim.Time
	Retries        int
	// Acknowledged says that a message is also sent again when its acknowledgement is lost.
	Acknowledged bool
	// Status, if set, is what the device calls that failure.
	Status string
	// Warn, if set, is told when that failure is survived on another rail.
	Warn func(text string)
}

// PSM2Retries follows libpsm2's default time-outs. The real library never gives up; this
// does after about ten seconds, so that a run ends.
func PSM2Retries() RetryPolicy {
	return RetryPolicy{First: 160 * sim.Millisecond, Longest: 640 * sim.Millisecond, Retries: 16}
}

// VerbsRetries is that of a reliable connection with those attributes.
func VerbsRetries(timeout, retryCount int) RetryPolicy {
	wait := 4096 * sim.Nanosecond << timeout
	return RetryPolicy{First: wait, Longest: wait, Retries: retryCount, Acknowledged: true, Status: "RETRY_EXC_ERR"}
}

// wait returns the time-out after so many retries.
func (p *RetryPolicy) wait(retries int) sim.Time { return min(p.First<<retries, p.Longest) }

// lossError ends a rank whose message was lost each time that it was sent.
type lossError struct {
	From, To      int
	Host          string
	Retries       int
	Status, Cause string
}

func (e *lossError) Error() string {
	return fmt.Sprintf("rank %d (%s) to rank %d: %s", e.From, e.Host, e.To, e.Reason())
}

// Reason is the part of the message that is the same for all ranks with one cause.
func (e *lossError) Reason() string {
	if e.Status != "" {
		return e.Status + "; " + e.Cause
	}
	return fmt.Sprintf("no acknowledgement after %d retries; %s", e.Retries, e.Cause)
}
