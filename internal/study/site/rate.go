package site

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// rate is a link's width and speed. The zero rate is unknown.
type rate struct {
	lanes    int
	speed    string  // such as EDR
	laneGbps float64 // after line coding
}

func (r rate) gbps() float64  { return float64(r.lanes) * r.laneGbps }
func (r rate) String() string { return fmt.Sprintf("%dx %s", r.lanes, r.speed) }

// bandwidth writes the rate as a scenario does.
func (r rate) bandwidth() string { return fmt.Sprintf("%.6gGb/s", r.gbps()) }

// laneGbps is the data rate of one InfiniBand lane: 8b/10b coding up to QDR, 64b/66b
// for FDR10 and FDR; later speeds are named by what is left after coding.
var laneGbps = map[string]float64{
	"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 14.0625 * 64 / 66,
	"EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
}

var ratePattern = regexp.MustCompile(`(?i)\b(1|2|4|8|12)x\s*([a-z]DR(?:10)?)\b`)

// findRate returns the rate that text gives as 4xEDR, if any.
func findRate(text string) rate {
	m := ratePattern.FindStringSubmatch(text)
	if m == nil || laneGbps[strings.ToUpper(m[2])] == 0 {
		return rate{}
	}
	lanes, _ := strconv.Atoi(m[1])
	return rate{lanes, strings.ToUpper(m[2]), laneGbps[strings.ToUpper(m[2])]}
}

// commonest returns the most frequent value that is not zero; of equals, the first to get there.
func commonest[T comparable](values []T) (best T) {
	var zero T
	seen := map[T]int{}
	for _, v := range values {
		if v == zero {
			continue
		}
		seen[v]++
		if seen[v] > seen[best] {
			best = v
		}
	}
	return best
}

// links returns the names and rates of the hosts' links, and of those between switches.
func (f *fabric) links() (names [2][]string, rates [2][]rate) {
	for _, h := range f.hosts {
		for _, p := range h.hostPorts {
			names[0] = append(names[0], fmt.Sprintf("%s %s to %s", h.name, p.adapter, p.into))
			rates[0] = append(rates[0], p.rate)
		}
	}
	for _, c := range f.cables {
		names[1] = append(names[1], fmt.Sprintf("%s to %s", c.a, c.b))
		rates[1] = append(rates[1], c.rate)
	}
	return names, rates
}

// usualRate returns the commonest rate of the hosts' links, or else of the others.
func (f *fabric) usualRate() rate {
	_, rates := f.links()
	return cmp.Or(commonest(rates[0]), commonest(rates[1]))
}

// reportRates names every link that is slower or narrower than most of its kind.
func (f *fabric) reportRates(r *Report) {
	if f.usualRate() == (rate{}) {
		return
	}
	names, rates := f.links()
	var unknown []string
	for i, kind := range []string{"links to hosts", "links between switches"} {
		usual := commonest(rates[i])
		if usual != (rate{}) {
			r.found("%s usually run at %s (%s)", kind, usual, usual.bandwidth())
		}
		for j, own := range rates[i] {
			switch {
			case own == rate{}:
				unknown = append(unknown, names[i][j])
			case own.lanes < usual.lanes:
				r.warn("narrow link: %s runs at %s (%s)", names[i][j], own, own.bandwidth())
			case own.laneGbps < usual.laneGbps:
				r.warn("slow link: %s runs at %s (%s)", names[i][j], own, own.bandwidth())
			}
		}
	}
	if unknown != nil {
		r.warn("assumed the usual rate for %s of no known rate: %s", words.Count(len(unknown), "link"), some(unknown))
	}
}
