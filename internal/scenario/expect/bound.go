package expect

import (
	"fmt"
	"strings"

	"github.com/simrun/simrun/runtime/param"
)

// Bound is a condition on a figure, such as "< 20", ">= 1MiB", "10..20" or "0".
type Bound string

// UnmarshalText accepts only a bound that can be checked.
func (b *Bound) UnmarshalText(text []byte) error {
	*b = Bound(strings.TrimSpace(string(text)))
	_, err := b.holds(0)
	return err
}

func (b Bound) holds(value float64) (bool, error) {
	if from, to, isRange := strings.Cut(string(b), ".."); isRange {
		low, lowErr := number(from)
		high, highErr := number(to)
		if lowErr != nil || highErr != nil || low > high {
			return false, b.malformed()
		}
		return low <= value && value <= high, nil
	}
	rest := strings.TrimLeft(string(b), "<>=!")
	limit, err := number(rest)
	holds, known := map[string]bool{
		"<": value < limit, "<=": value <= limit, ">": value > limit, ">=": value >= limit,
		"": value == limit, "=": value == limit, "==": value == limit, "!=": value != limit,
	}[strings.TrimSuffix(string(b), rest)]
	if err != nil || !known {
		return false, b.malformed()
	}
	return holds, nil
}

func (b Bound) malformed() error {
	return fmt.Errorf(`%q is not a bound; write it as "< 20", ">= 1MiB", "10..20" or "0", with times as bare microseconds`, string(b))
}

func number(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if value, err := param.ParseFloat(text); err == nil {
		return value, nil
	}
	size, err := param.ParseSize(text)
	return float64(size), err
}
