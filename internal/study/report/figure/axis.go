package figure

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Axis says how values are laid out. By default it is linear, and covers the data.
type Axis struct {
	Title string
	// Log makes it logarithmic. Points that are not positive are then left out.
	Log bool
	// FromZero starts a linear axis at 0.
	FromZero bool
	// Ticks, if set, replace round numbers. Those whose labels would collide go without.
	Ticks []plot.Tick
}

// Categories returns an axis on which the i-th name stands at i.
func Categories(title string, names []string) Axis {
	a := Axis{Title: title}
	for i, name := range names {
		a.Ticks = append(a.Ticks, plot.Tick{Value: float64(i), Label: name})
	}
	return a
}

// apply sets up an axis that plotters have given its range, with a margin around it.
func (a Axis) apply(to *plot.Axis) {
	const margin = 0.04
	to.Tick.Marker = plot.TickerFunc(linearTicks)
	to.Label.Text = a.Title
	for _, t := range a.Ticks {
		to.Min, to.Max = min(to.Min, t.Value), max(to.Max, t.Value)
	}
	if to.Min > to.Max { // no data
		to.Min, to.Max = 1, 1
	}
	switch {
	case a.Log:
		factor := max(math.Pow(to.Max/to.Min, margin), 1.05)
		to.Min, to.Max = to.Min/factor, to.Max*factor
		to.Tick.Marker = plot.TickerFunc(logTicks)
		to.Scale = logScale{}
	case a.FromZero:
		to.Min, to.Max = 0, max(to.Max*(1+margin), 1e-3)
	default:
		// Differences that are too small to matter must not fill the picture.
		room := max((to.Max-to.Min)*margin, math.Abs(to.Max)*0.01, 1e-3)
		to.Min, to.Max = to.Min-room, to.Max+room
	}
	if a.Ticks != nil {
		to.Tick.Marker = plot.ConstantTicks(a.Ticks)
	}
}

// logTicks labels more than the decades of plot.LogTicks, which leaves a narrow range bare.
func logTicks(low, high float64) (ticks []plot.Tick) {
	factors := []float64{1}
	switch ratio := high / low; {
	case ratio < 3:
		return linearTicks(low, high)
	case ratio < 10:
		factors = []float64{1, 1.5, 2, 3, 5, 7}
	case ratio < 300:
		factors = []float64{1, 2, 5}
	}
	for decade := math.Floor(math.Log10(low)); decade <= math.Log10(high); decade++ {
		for _, factor := range factors {
			if v := factor * math.Pow(10, decade); low <= v && v <= high {
				ticks = append(ticks, roundTick(v))
			}
		}
	}
	return ticks
}

// linearTicks gives four to seven round numbers, where plot.DefaultTicks may give two, or 3.75 and 4.75.
func linearTicks(low, high float64) (ticks []plot.Tick) {
	const mostSteps = 7
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if high-low <= mostSteps*step*factor {
			step *= factor
			break
		}
	}
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, roundTick(i*step))
	}
	return ticks
}

func roundTick(v float64) plot.Tick {
	return plot.Tick{Value: v, Label: strconv.FormatFloat(v+0, 'f', -1, 32)} // Adding 0 takes the sign from -0.
}

// logScale is plot.LogScale but for one point. To make room for an axis's title, gonum asks where the
// arithmetic middle of the range lies, and would shrink the plot for a title that is not there.
type logScale struct{ plot.LogScale }

func (s logScale) Normalize(low, high, v float64) float64 {
	if v == 0.5*(low+high) {
		return 0.5
	}
	return s.LogScale.Normalize(low, high, v)
}

// Number gives three figures or more, with trailing zeros so that numbers line up.
func Number(v float64) string {
	decimals := 0
	for limit := 100.0; v < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

const longestTick vg.Length = 110

// fitTicks keeps the labels of an axis of some length apart. Numbers may be
// dropped; names, which cannot be guessed from their neighbours, are slanted first.
func fitTicks(a *plot.Axis, length vg.Length, horizontal bool) {
	ticks := slices.Clone(a.Tick.Marker.Ticks(a.Min, a.Max))
	var widest vg.Length
	named := false
	for i := range ticks {
		label := shorten(ticks[i].Label, smallText, longestTick)
		widest = max(widest, textWidth(label, smallText))
		ticks[i].Label = label
		named = named || label != "" && (label[0] < '0' || label[0] > '9')
	}
	room := func(string) vg.Length { return smallText + 1 }
	switch {
	case horizontal && named && (widest+4)*vg.Length(len(ticks)) > length:
		a.Tick.Label.Rotation = math.Pi / 5
		a.Tick.Label.XAlign = draw.XRight
		a.Tick.Label.YAlign = -0.8
		room = func(string) vg.Length { return 1.6 * smallText }
	case horizontal:
		room = func(label string) vg.Length { return textWidth(label, smallText) + 4 }
	}
	taken := -length
	for i, t := range ticks {
		at := length * vg.Length(a.Norm(t.Value))
		if t.Label == "" || at-room(t.Label)/2 < taken {
			ticks[i].Label = ""
		} else {
			taken = at + room(t.Label)/2
		}
	}
	a.Tick.Marker = plot.ConstantTicks(ticks)
}
