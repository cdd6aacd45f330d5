package result

import (
	"fmt"
	"strings"
)

// Time is a duration in picoseconds.
type Time int64

// Microsecond is the unit in which results are printed.
const Microsecond Time = 1_000_000

// Micros returns t in microseconds.
func (t Time) Micros() float64 { return float64(t) / float64(Microsecond) }

// String gives t in microseconds, exactly and without trailing zeros.
func (t Time) String() string {
	sign, size := "", uint64(t)
	if t < 0 {
		sign, size = "-", -size
	}
	text := fmt.Sprintf("%s%d.%06d", sign, size/uint64(Microsecond), size%uint64(Microsecond))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// MarshalJSON writes t as an exact number of microseconds.
func (t Time) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }
