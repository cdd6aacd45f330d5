package param

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
)

// The digits are bounded so that exact arithmetic on them is always quick.
var quantity = regexp.MustCompile(`^([-+]?(?:\d[\d_]{0,39}\.?\d{0,40}|\.\d{1,40})(?:[eE][-+]?\d{1,2})?)[\s\p{Zs}]*(\D*)$`)

// split cuts "1.5 KiB" into an exact number and a unit without spaces.
func split(text string) (number *big.Rat, unit string, ok bool) {
	parts := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, "", false
	}
	number, ok = new(big.Rat).SetString(strings.ReplaceAll(parts[1], "_", ""))
	return number, strings.Join(strings.Fields(parts[2]), ""), ok
}

func times(number *big.Rat, scale int64) *big.Rat {
	return number.Mul(number, new(big.Rat).SetInt64(scale))
}

func float(number *big.Rat) float64 {
	f, _ := number.Float64()
	return f
}

// ParseInt reads a whole decimal number. 1_000, 1e3 and 0x8001 are numbers too.
func ParseInt(text string) (int, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, nil
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		if n, err := strconv.ParseUint(digits, 16, strconv.IntSize-1); err == nil {
			return int(n), nil
		}
	}
	number, unit, ok := split(text)
	if !ok || unit != "" || !number.IsInt() {
		return 0, fmt.Errorf("%q is not a whole number; write digits alone, such as 16", text)
	}
	n, err := strconv.Atoi(number.Num().String())
	if err != nil {
		return 0, fmt.Errorf("%s is too large; use a number that fits 63 bits", text)
	}
	return n, nil
}

// multiple returns the factor of a prefix such as "", "k" or "Gi", in any case.
// A prefix with an i is a power of 1024, and any other a power of base.
func multiple(prefix string, base int64) (int64, bool) {
	prefix = strings.ToLower(prefix)
	if prefix == "" {
		return 1, true
	}
	power := strings.IndexByte("kmgtp", prefix[0])
	if prefix[1:] == "i" {
		base = 1024
	} else if len(prefix) > 1 {
		return 0, false
	}
	factor := base
	for range power {
		factor *= base
	}
	return factor, power >= 0
}

// ParseSize reads a number of bytes. KiB, MiB and a bare K or M are powers of 1024,
// and kB and MB of 1000, in any letter case.
func ParseSize(text string) (int64, error) {
	number, unit, ok := split(text)
	unit, base := strings.ToLower(unit), int64(1024)
	for _, suffix := range [...]string{"bytes", "byte", "b"} {
		if prefix, found := strings.CutSuffix(unit, suffix); found {
			unit, base = prefix, 1000
			break
		}
	}
	scale, known := multiple(unit, base)
	if !ok || !known || number.Sign() < 0 {
		return 0, fmt.Errorf("%q is not a size; write it as 4096, 64KiB or 1MB", text)
	}
	switch bytes := times(number, scale); {
	case !bytes.IsInt():
		return 0, fmt.Errorf("%q is not a whole number of bytes; round it", text)
	case !bytes.Num().IsInt64():
		return 0, fmt.Errorf("%s is too large; use a size that fits 63 bits", text)
	default:
		return bytes.Num().Int64(), nil
	}
}

// ParseTime reads a time in ps, ns, us, µs, ms or s, to the nearest picosecond.
// Only 0 needs no unit.
func ParseTime(text string) (host.Time, error) { return parseTime(text, 0) }

// longest leaves room to add times without overflow. It is 26 days.
const longest = 1 << 61

func parseTime(text string, bare host.Time) (host.Time, error) {
	number, unit, ok := split(text)
	scale, known := timeUnit(unit)
	if ok && unit == "" && (bare != 0 || number.Sign() == 0) {
		scale, known = bare, true
	}
	if !ok || !known || number.Sign() < 0 {
		return 0, fmt.Errorf("%q is not a time; write a number and one of ps, ns, us, ms, s, as in 100ns", text)
	}
	rounded := number.Add(times(number, int64(scale)), big.NewRat(1, 2))
	if float(rounded) > longest {
		return 0, fmt.Errorf("%s is too long; use at most 26 days", text)
	}
	return host.Time(new(big.Int).Quo(rounded.Num(), rounded.Denom()).Int64()), nil
}

func timeUnit(unit string) (host.Time, bool) {
	switch strings.ToLower(unit) {
	case "ps", "psec":
		return host.Picosecond, true
	case "ns", "nsec":
		return host.Nanosecond, true
	case "us", "usec", "\u00b5s", "\u03bcs":
		return host.Microsecond, true
	case "ms", "msec":
		return host.Millisecond, true
	case "s", "sec":
		return host.Second, true
	}
	return 0, false
}

// ParsePerByte reads the time of one byte, as 0.06ns or 0.06ns/B, in picoseconds.
func ParsePerByte(text string) (float64, error) {
	number, unit, ok := split(text)
	scale, known := timeUnit(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(unit), "/b"), "/byte"))
	if !ok || number.Sign() < 0 || !known && (unit != "" || number.Sign() != 0) {
		return 0, fmt.Errorf("%q is not a time per byte; write it as 0.06ns or 60ps/B", text)
	}
	if ps := float(times(number, int64(scale))); ps <= float64(host.Second) {
		return ps, nil
	}
	return 0, fmt.Errorf("%s is too long; use at most 1s for each byte", text)
}

var (
	rateUnit    = regexp.MustCompile(`^(?i)([kmgt]i?)?(b|bits?|bytes?)(/s|/sec|ps)$`)
	ucxRateUnit = regexp.MustCompile(`^([KMGT]?)([bB])(s|ps|/s)$`)
)

// ParseBandwidth reads a rate, in bytes per second. Gb/s and Gbps are decimal bits
// and GB/s decimal bytes; only the case of the b matters. GiB/s, and UCX's GBs, are
// powers of 1024. Only 0 needs no unit.
func ParseBandwidth(text string) (float64, error) {
	number, unit, ok := split(text)
	parts := rateUnit.FindStringSubmatch(unit)
	switch {
	case ok && unit == "" && number.Sign() == 0:
		return 0, nil
	case parts == nil && ucxRateUnit.MatchString(unit):
		return ParseUCXBandwidth(text)
	case !ok || parts == nil || number.Sign() < 0:
		return 0, fmt.Errorf("%q is not a bandwidth; write it as 100Gb/s (bits) or 12.5GB/s (bytes)", text)
	case parts[2]+parts[3] == "BPS":
		return 0, fmt.Errorf("%q could be bits or bytes; write %[2]sb/s for bits or %[2]sB/s for bytes", text, parts[1])
	}
	return rate(number, parts[1], 1000, parts[2]), nil
}

// ParseUCXBandwidth reads a rate as UCX does, in bytes per second: every prefix is a
// power of 1024, so 12179MBs and 12179MB/s are the same.
func ParseUCXBandwidth(text string) (float64, error) {
	number, unit, ok := split(text)
	parts := ucxRateUnit.FindStringSubmatch(unit)
	if !ok || parts == nil || number.Sign() < 0 {
		return 0, fmt.Errorf("%q is not a bandwidth in UCX's spelling; write it as 12179MBs or 8Gbps", text)
	}
	return rate(number, parts[1], 1024, parts[2]), nil
}

func rate(number *big.Rat, prefix string, base int64, what string) float64 {
	scale, _ := multiple(prefix, base)
	perSecond := float(times(number, scale))
	if what == "B" || strings.HasPrefix(strings.ToLower(what), "byte") {
		return perSecond
	}
	return perSecond / 8
}

// ParseFraction reads a share of 1, written as 5% or 0.05. A bare number above 1 is
// refused, as it was probably meant as a percentage.
func ParseFraction(text string) (float64, error) {
	number, unit, ok := split(text)
	switch {
	case !ok || number.Sign() < 0 || unit != "" && unit != "%":
		return 0, fmt.Errorf("%q is not a share; write it as 5%% or 0.05", text)
	case unit == "%":
		return float(number.Quo(number, big.NewRat(100, 1))), nil
	case float(number) > 1:
		return 0, fmt.Errorf("%s is more than the whole; write %[1]s%% if it is a percentage", text)
	}
	return float(number), nil
}

// ParseFloat reads a finite decimal number.
func ParseFloat(text string) (float64, error) {
	number, unit, ok := split(text)
	if !ok || unit != "" || math.IsInf(float(number), 0) {
		return 0, fmt.Errorf("%q is not a number; write it as 2 or 0.5", text)
	}
	return float(number), nil
}
