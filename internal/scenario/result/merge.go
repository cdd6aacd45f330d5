package result

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
)

// Merge joins the results of a sweep's points, in the order given. The outcome
// is that of the first point that failed. A warning is given once, with the first
// point that raised it unless all did. Traffic stays with each point, and
// so do counters and faults unless there is only one.
func Merge(points []*Run) *Run {
	all := &Run{Outcome: OutcomeOK}
	digest := fnv.New64a()
	for i, point := range points {
		if i == 0 {
			all.Seed = point.Seed
		}
		if all.Outcome == OutcomeOK {
			all.Outcome = point.Outcome
		}
		all.Rows = append(all.Rows, point.Rows...)
		for _, e := range point.Errors {
			e.Swept = point.Swept
			all.Errors = append(all.Errors, e)
		}
		for _, unmet := range point.Unmet {
			all.Unmet = append(all.Unmet, Error{Message: unmet, Swept: point.Swept}.Error())
		}
		all.Expects = all.Expects || point.Expects
		if point.Digest != 0 {
			digest.Write(binary.BigEndian.AppendUint64(nil, point.Digest))
			all.Digest = digest.Sum64()
		}
	}
	if len(points) == 1 {
		all.Digest = points[0].Digest
		all.Counters = points[0].Counters
		all.Faults = points[0].Faults
	}
	all.Warnings = mergeWarnings(points)
	return all
}

func mergeWarnings(points []*Run) []string {
	var warnings []string
	raisedBy := map[string][]*Run{}
	for _, point := range points {
		for _, warning := range point.Warnings {
			before := raisedBy[warning]
			if len(before) == 0 {
				warnings = append(warnings, warning)
			}
			if len(before) == 0 || before[len(before)-1] != point {
				raisedBy[warning] = append(before, point)
			}
		}
	}
	for i, warning := range warnings {
		switch by := raisedBy[warning]; len(by) {
		case len(points):
		case 1:
			warnings[i] = fmt.Sprintf("at %v: %s", by[0].Swept, warning)
		default:
			warnings[i] = fmt.Sprintf("at %d points, first %v: %s", len(by), by[0].Swept, warning)
		}
	}
	return warnings
}
