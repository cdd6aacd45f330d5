package param_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/param"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", "fast", "1,5", "NaN", "1e999") {
		if got, err := parse(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestQuantitiesAreReadAsPeopleTypeThem(t *testing.T) {
	checkParser(t, param.ParseInt, map[string]int{"010": 10, "1_000": 1000, "1e3": 1000, "-4": -4, "2.0": 2, "0x80Ff": 0x80ff}, "0x", "0x-1", "2.5", "4k", "1e30")
	checkParser(t, param.ParseSize, map[string]int64{"8": 8, "4k": 4096, "4 KIB": 4096, "4kB": 4000, "1.5M": 3 << 19, "2 bytes": 2,
		"1mb": 1e6, "8GiB": 8 << 30, "010": 10, "9223372036854775807": math.MaxInt64}, "-1", "0.5", "1Gb/s", "4ns", "1Mbit", "9000PiB")
	checkParser(t, param.ParseTime, map[string]host.Time{"0": 0, "100ns": 1e5, "1.5 µs": 15e5, "2\u00a0US": 2e6, "1s": 1e12, "0.6ps": 1}, "5", "-1ns", "1m", "1e9s")
	checkParser(t, param.ParseBandwidth, map[string]float64{"100Gb/s": 125e8, "100 Gbps": 125e8, "100gbps": 125e8, "100 GBit/s": 125e8,
		"12.5GB/s": 125e8, "1GiB/s": 1 << 30, "12179MBs": 12_770_607_104, "0": 0}, "100", "100G", "100GB", "100GBPS", "-1Gb/s")
	checkParser(t, param.ParsePerByte, map[string]float64{"0.06ns": 60, "0.06 ns/B": 60, "2.5ps/byte": 2.5, "0": 0}, "0.06", "1GB/s")
	checkParser(t, param.ParseFraction, map[string]float64{"5%": 0.05, "5 %": 0.05, "0.05": 0.05, "1": 1}, "5", "-1%", "5ns")
}

func TestBandwidthIsReadInUCXUnits(t *testing.T) {
	checkParser(t, param.ParseUCXBandwidth, map[string]float64{"12179MBs": 12_770_607_104, "8Gbps": 1 << 30, "1KB/s": 1024}, "12179", "1mBs", "1MB")
}

func TestFormattedQuantitiesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, 1<<40).Draw(t, "n") << rapid.IntRange(0, 20).Draw(t, "shift")
		if got, err := param.ParseSize(param.FormatSize(n)); got != n || err != nil {
			t.Fatalf("size %s: %v, %v", param.FormatSize(n), got, err)
		}
		if got, err := param.ParseTime(param.FormatTime(host.Time(n))); got != host.Time(n) || err != nil {
			t.Fatalf("time %s: %v, %v", param.FormatTime(host.Time(n)), got, err)
		}
		f := float64(n)
		if got, err := param.ParseBandwidth(param.FormatBandwidth(f)); math.Abs(got-f) > 1e-11*f || err != nil {
			t.Fatalf("bandwidth %s: %v, %v", param.FormatBandwidth(f), got, err)
		}
	})
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"1.5 KiB", "100Gb/s", "12179MBs", "0.06ns/B", "5%", "1e3us"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := param.ParseSize(text); err == nil && n < 0 {
			t.Errorf("size %d", n)
		}
		if d, err := param.ParseTime(text); err == nil && d < 0 {
			t.Errorf("time %d", d)
		}
		for _, parse := range []func(string) (float64, error){param.ParseBandwidth, param.ParseUCXBandwidth, param.ParsePerByte, param.ParseFraction} {
			if x, err := parse(text); err == nil && (x < 0 || math.IsInf(x, 0) || math.IsNaN(x)) {
				t.Errorf("got %v", x)
			}
		}
	})
}
