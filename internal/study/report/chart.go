package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/result"
)

// axis maps values to the range from 0 to 1.
type axis struct {
	title     string
	low, high float64
	log       bool
	ticks     []tick
}

type tick struct {
	value float64
	label string
}

func (a *axis) share(v float64) length {
	if a.log {
		return length(math.Log(max(v, a.low)/a.low) / math.Log(a.high/a.low))
	}
	return length((v - a.low) / (a.high - a.low))
}

func number(v float64) string {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// linearAxis runs from 0 to a round number that is at least high.
func linearAxis(title string, high float64) axis {
	const steps = 5
	if high <= 0 {
		high = 1
	}
	step := math.Pow(10, math.Floor(math.Log10(high/steps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if high <= steps*step*factor {
			step *= factor
			break
		}
	}
	a := axis{title: title}
	for i := 0.0; a.high < high; i++ {
		a.high = i * step
		a.ticks = append(a.ticks, tick{a.high, number(a.high)})
	}
	return a
}

// logAxis covers the positive values, with ticks at 1, 2 and 5 or only at decades.
func logAxis(title string, values []float64) axis {
	const margin = 1.15
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	a := axis{title: title, log: true, low: slices.Min(values) / margin, high: slices.Max(values) * margin}
	factors := []float64{1}
	if ratio := a.high / a.low; ratio < 3 {
		factors = []float64{1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8}
	} else if ratio < 10 {
		factors = []float64{1, 1.5, 2, 3, 5, 7}
	} else if ratio < 300 {
		factors = []float64{1, 2, 5}
	}
	for decade := math.Floor(math.Log10(a.low)); decade <= math.Log10(a.high); decade++ {
		for _, factor := range factors {
			if v := factor * math.Pow(10, decade); a.low <= v && v <= a.high {
				a.ticks = append(a.ticks, tick{v, number(v)})
			}
		}
	}
	return a
}

// sizeAxis covers sizes, with ticks at powers of two.
func sizeAxis(sizes []float64, mostTicks int) axis {
	a := logAxis("message size", sizes)
	first, last := int(math.Ceil(math.Log2(a.low))), int(math.Floor(math.Log2(a.high)))
	step := max((last-first+mostTicks)/mostTicks, 1)
	a.ticks = nil
	for power := last; power >= max(first, 0); power -= step {
		a.ticks = append(a.ticks, tick{math.Exp2(float64(power)), result.Size(1 << power)})
	}
	return a
}

// chart is a canvas with two axes.
type chart struct {
	*canvas

	x, y                     axis
	left, right, top, bottom length
}

func newChart(title string, width, height length, x, y axis) *chart {
	c := &chart{canvas: &canvas{Width: width}, x: x, y: y, right: width - 22, top: 28, bottom: height - 40}
	c.Height = height
	c.title(title)
	for _, t := range y.ticks {
		c.left = max(c.left, 30+textWidth(t.label, smallText))
	}
	c.left = max(c.left, 46)
	for _, t := range y.ticks {
		at := c.at(x.low, t.value)
		c.line(hairline, 1, at, point{c.right, at.y})
		c.text(c.left-7, at.y, t.label, end, smallText, muted)
	}
	for _, t := range x.ticks {
		at := c.at(t.value, y.low)
		c.line(rule, 1, at, point{at.x, at.y + 4})
		c.text(at.x, at.y+13, t.label, middle, smallText, muted)
	}
	c.line(rule, 1, point{c.left, c.top}, point{c.left, c.bottom}, point{c.right, c.bottom})
	c.text((c.left+c.right)/2, c.bottom+31, shorten(x.title, c.right-c.left, bodyText), middle, bodyText, ink)
	c.text(8, (c.top+c.bottom)/2, y.title, middle, bodyText, ink).Upright = true
	return c
}

func (c *chart) at(x, y float64) point {
	return point{c.left + c.x.share(x)*(c.right-c.left), c.bottom - c.y.share(y)*(c.bottom-c.top)}
}

// series is values joined by a line, marked by dots, or both.
type series struct {
	name, color string
	x, y        []float64
	// margins, if there are any, are drawn as bars to either side of each y.
	margins      []float64
	noLine       bool
	noDots       bool
	dashed, open bool
}

func (s *series) add(x, y float64) { s.x, s.y = append(s.x, x), append(s.y, y) }

// plot draws series, and beneath them a key to those that have a name.
func (c *chart) plot(all []series) *canvas {
	var names, colors []string
	for _, s := range all {
		points := make([]point, len(s.x))
		for i := range points {
			points[i] = c.at(s.x[i], s.y[i])
		}
		if !s.noLine {
			line := slices.SortedStableFunc(slices.Values(points), func(a, b point) int { return cmp.Compare(a.x, b.x) })
			c.line(s.color, 1.6, line...).Dashed = s.dashed
		}
		for i, margin := range s.margins {
			if margin > 0 {
				c.errorBar(c.at(s.x[i], s.y[i]-margin), c.at(s.x[i], s.y[i]+margin), s.color)
			}
		}
		for i := 0; i < len(points) && !s.noDots; i++ {
			dot := c.dot(points[i], 2.6, s.color)
			if dot.Tip = number(s.y[i]); s.open {
				dot.Fill, dot.Stroke, dot.Thickness = "none", s.color, 1
			}
		}
		if s.name != "" {
			names, colors = append(names, s.name), append(colors, s.color)
		}
	}
	if len(names) > 0 {
		c.Height = c.legend(c.left, c.Width, c.Height+12, names, colors)
	}
	return c.canvas
}

func (c *chart) errorBar(low, high point, color string) {
	const serif = 3
	c.line(color, 1, point{low.x - serif, low.y}, point{low.x + serif, low.y}, low, high, point{high.x - serif, high.y}, point{high.x + serif, high.y})
}

// sizeChart plots times against sizes, both on logarithmic scales.
func sizeChart(title, time string, width length, all []series) *canvas {
	var sizes, times []float64
	for _, s := range all {
		sizes, times = append(sizes, s.x...), append(times, s.y...)
		for i, margin := range s.margins {
			times = append(times, s.y[i]+margin, max(s.y[i]-margin, s.y[i]/2))
		}
	}
	return newChart(title, width, 260, sizeAxis(sizes, int(width/75)), logAxis(time, times)).plot(all)
}
