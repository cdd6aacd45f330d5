package backend

import (
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
)

// Judge holds a finished run against the scenario's expectations.
func (j *Job) Judge(run *result.Run) {
	run.Warnings = append(run.Warnings, j.Warnings...)
	run.Expects = j.Expect != nil
	if run.Expects {
		for _, miss := range j.Expect.Check(run, j.TransportOf) {
			run.Unmet = append(run.Unmet, j.Errorf("expect."+miss.Key, "%s", miss.Message).Error())
		}
	}
	trimCounters(run.Counters)
}

// trimCounters leaves out the ports and links that saw no message.
func trimCounters(c *result.Counters) {
	if c != nil {
		c.Ports = slices.DeleteFunc(c.Ports, func(p result.Port) bool { return p == result.Port{Name: p.Name} })
		c.Links = slices.DeleteFunc(c.Links, func(l result.Link) bool { return l.Bytes+l.Dropped == 0 })
	}
}

// CutShort ends a run with an error that no expectation can be met by.
func (j *Job) CutShort(run *result.Run, why error) {
	Fail(run, why)
	if j.Expect != nil {
		run.Unmet = append(run.Unmet, "the run was cut short")
	}
}
