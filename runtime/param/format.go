package param

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
)

// FormatSize writes a size exactly, in the largest binary unit that divides it.
func FormatSize(bytes int64) string {
	unit := "B"
	for _, larger := range [...]string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return strconv.FormatInt(bytes, 10) + unit
}

// FormatTime writes a time exactly, in the largest unit that it fills.
func FormatTime(t host.Time) string {
	if t < 0 {
		return "-" + FormatTime(max(-t, 0))
	}
	scale, decimals, unit := host.Picosecond, 0, "ps"
	for _, larger := range [...]string{"ns", "us", "ms", "s"} {
		if t != 0 && t < 1000*scale {
			break
		}
		scale, decimals, unit = 1000*scale, decimals+3, larger
	}
	fraction := strings.TrimRight(fmt.Sprintf(".%0*d", decimals, t%scale), "0")
	return strconv.FormatInt(int64(t/scale), 10) + strings.TrimSuffix(fraction, ".") + unit
}

// FormatBandwidth writes bytes per second to twelve figures: in UCX's spelling if
// only that gives a whole number, and otherwise in decimal bits.
func FormatBandwidth(rate float64) string {
	if math.Mod(rate, 1<<20) == 0 && math.Mod(rate, 1000) != 0 {
		return figures(rate/(1<<20)) + "MBs"
	}
	bits, unit := 8*rate, "b/s"
	for _, larger := range [...]string{"kb/s", "Mb/s", "Gb/s"} {
		if bits < 1000 {
			break
		}
		bits, unit = bits/1000, larger
	}
	return figures(bits) + unit
}

// FormatPerByte writes picoseconds per byte to twelve figures, as 0.06ns/B.
func FormatPerByte(ps float64) string { return figures(ps/1000) + "ns/B" }

// FormatFraction writes a share of 1 as a percentage, to twelve figures.
func FormatFraction(share float64) string { return figures(100*share) + "%" }

// figures rounds away the noise of binary fractions.
func figures(f float64) string { return strconv.FormatFloat(f, 'g', 12, 64) }
