// Package sim is a deterministic discrete-event kernel. It knows nothing of networks.
//
// Events are totally ordered by time and then by a [Key] that their source gives
// them. That order does not depend on how entities are dealt into cells, or
// cells onto threads, so neither does any result. The one exception is [Partition.Alone],
// which tells a single cell from several.
package sim

import "strconv"

// Time is a virtual instant or duration in picoseconds. It reaches 106 days.
type Time int64

// Common durations.
const (
	Picosecond  Time = 1
	Nanosecond       = 1000 * Picosecond
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

// Horizon is the last instant that a run may reach: 26 days. It leaves room to
// add durations without overflow.
const Horizon Time = 1 << 61

const never Time = 1<<63 - 1

// String gives t to four figures in the largest unit that it fills, as in "40 µs".
func (t Time) String() string {
	unit, name := Picosecond, "ps"
	for _, larger := range [...]string{"ns", "µs", "ms", "s"} {
		if max(t, -t) < 1000*unit {
			break
		}
		unit, name = 1000*unit, larger
	}
	value := float64(t) / float64(unit)
	if max(value, -value) >= 1000 {
		return strconv.FormatFloat(value, 'f', 0, 64) + " " + name
	}
	return strconv.FormatFloat(value, 'g', 4, 64) + " " + name
}
