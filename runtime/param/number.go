package param

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
)

// Int declares a whole number.
type Int struct {
	Key               string
	Default, Min, Max int
	Unset             string
	Help              string
	Env               []string
}

// Describe implements [Decl].
func (d Int) Describe() Description {
	return d.bounds().describe(d.Default, Description{Key: d.Key, Kind: KindInt, Unset: d.Unset, Help: d.Help, Env: d.Env})
}

func (d Int) bounds() bounds[int] { return bounds[int]{d.Min, d.Max, strconv.Itoa} }

func (d Int) parse(text string, _ Source) (any, error) {
	if isUnset(text, d.Unset) {
		return nil, nil
	}
	return d.bounds().check(ParseInt(text))
}

// Ints declares one whole number or several, such as a radix for each round.
type Ints struct {
	Key         string
	Default     []int
	Min, Max    int
	Help        string
	Env, Levels []string
}

// Describe implements [Decl].
func (d Ints) Describe() Description {
	out := Int{Key: d.Key, Min: d.Min, Max: d.Max, Help: d.Help, Env: d.Env}.Describe()
	out.Default = format(d.Default)
	out.Kind = KindInts
	out.Levels = d.Levels
	return out
}

func (d Ints) parse(text string, _ Source) (any, error) {
	var list []int
	for _, word := range words(text) {
		n, err := bounds[int]{d.Min, d.Max, strconv.Itoa}.check(ParseInt(word))
		if err != nil {
			return nil, err
		}
		list = append(list, n)
	}
	if list == nil {
		return nil, errors.New("no number given; write one, or a list such as [4, 4, 6]")
	}
	return list, nil
}

// Bytes declares a size.
type Bytes struct {
	Key               string
	Default, Min, Max int64
	// Choices, if any, are the only sizes allowed.
	Choices []int64
	// Prefix may stand before the size, as "IBV_MTU_" does.
	Prefix string
	Unset  string
	Help   string
	Env    []string
}

// Describe implements [Decl].
func (d Bytes) Describe() Description {
	out := d.bounds().describe(d.Default, Description{Key: d.Key, Kind: KindBytes, Unset: d.Unset, Help: d.Help, Env: d.Env})
	for _, choice := range d.Choices {
		out.Choices = append(out.Choices, strconv.FormatInt(choice, 10))
	}
	if d.Choices != nil && !slices.Contains(d.Choices, d.Default) {
		out.Default = ""
	}
	return out
}

func (d Bytes) bounds() bounds[int64] { return bounds[int64]{d.Min, d.Max, FormatSize} }

func (d Bytes) parse(text string, _ Source) (any, error) {
	if isUnset(text, d.Unset) {
		return nil, nil
	}
	size := text
	if n := len(d.Prefix); len(text) > n && strings.EqualFold(text[:n], d.Prefix) {
		size = text[n:]
	}
	n, err := d.bounds().check(ParseSize(size))
	if d.Choices != nil && (err != nil || !slices.Contains(d.Choices, n)) {
		return nil, fmt.Errorf("%q is not allowed; use one of %s", text, strings.Join(d.Describe().Choices, ", "))
	}
	return n, err
}

// Duration declares a time.
type Duration struct {
	Key               string
	Default, Min, Max host.Time
	// Bare is the unit of a number that has none. If it is 0, such a number is refused.
	Bare host.Time
	Help string
	Env  []string
}

// Describe implements [Decl].
func (d Duration) Describe() Description {
	return d.bounds().describe(d.Default, Description{Key: d.Key, Kind: KindDuration, Help: d.Help, Env: d.Env})
}

func (d Duration) bounds() bounds[host.Time] { return bounds[host.Time]{d.Min, d.Max, FormatTime} }

func (d Duration) parse(text string, _ Source) (any, error) {
	return d.bounds().check(parseTime(text, d.Bare))
}

// Bandwidth declares a rate in bytes per second. In the environment it is read as
// [ParseUCXBandwidth] does, and elsewhere as [ParseBandwidth] does.
type Bandwidth struct {
	Key               string
	Default, Min, Max float64
	Unset             string
	Help              string
	Env               []string
}

// Describe implements [Decl].
func (d Bandwidth) Describe() Description {
	return d.bounds().describe(d.Default, Description{Key: d.Key, Kind: KindBandwidth, Unset: d.Unset, Help: d.Help, Env: d.Env})
}

func (d Bandwidth) bounds() bounds[float64] { return bounds[float64]{d.Min, d.Max, FormatBandwidth} }

func (d Bandwidth) parse(text string, from Source) (any, error) {
	switch {
	case isUnset(text, d.Unset):
		return nil, nil
	case from == Environment:
		return d.bounds().check(ParseUCXBandwidth(text))
	}
	return d.bounds().check(ParseBandwidth(text))
}

func isUnset(text, word string) bool { return word != "" && strings.EqualFold(text, word) }

// bounds is the range of a number. A zero max is no bound.
type bounds[T cmp.Ordered] struct {
	min, max T
	format   func(T) string
}

// check passes on what a parser returned, if it is in range.
func (b bounds[T]) check(value T, err error) (T, error) {
	var zero T
	switch {
	case err != nil:
		return zero, err
	case value < b.min:
		return zero, fmt.Errorf("%s is too small; use at least %s", b.format(value), b.format(b.min))
	case b.max != zero && value > b.max:
		return zero, fmt.Errorf("%s is too large; use at most %s", b.format(value), b.format(b.max))
	}
	return value, nil
}

func (b bounds[T]) describe(byDefault T, d Description) Description {
	var zero T
	if _, err := b.check(byDefault, nil); err == nil {
		d.Default = b.format(byDefault)
	}
	if b.min != zero {
		d.Min = b.format(b.min)
	}
	if b.max != zero {
		d.Max = b.format(b.max)
	}
	return d
}
