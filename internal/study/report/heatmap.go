package report

import (
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot/palette/brewer"

	"github.com/simrun/simrun/internal/scenario/result"
)

// heatMap is a time for pairs of two settings.
type heatMap struct {
	title, measure   string
	downKey, overKey string
	down, over       []string
	times            map[[2]string]result.Time
}

// offer keeps the least time of a pair.
func (h *heatMap) offer(down, over string, t result.Time) {
	if h.times == nil {
		h.times = map[[2]string]result.Time{}
	}
	if old, known := h.times[[2]string{down, over}]; !known || t < old {
		h.times[[2]string{down, over}] = t
	}
}

// shade runs from pale, at 0, to dark.
type shade []color.Color

func newShade() shade {
	p, _ := brewer.GetPalette(brewer.TypeSequential, "YlGnBu", 9) // it has that one
	return p.Colors()[:8]
}

// at returns a fill, and an ink that can be read on it.
func (s shade) at(share float64) (fill, text string) {
	place := min(max(share, 0), 1) * float64(len(s)-1)
	i := min(int(place), len(s)-2)
	mix := func(a, b uint32) int { return int(float64(a>>8) + (place-float64(i))*(float64(b>>8)-float64(a>>8))) }
	r0, g0, b0, _ := s[i].RGBA()
	r1, g1, b1, _ := s[i+1].RGBA()
	if text = ink; share > 0.66 {
		text = paper
	}
	return fmt.Sprintf("#%02x%02x%02x", mix(r0, r1), mix(g0, g1), mix(b0, b1)), text
}

// draw colours each cell by the logarithm of its time, and frames the best.
func (h *heatMap) draw(width length) *canvas {
	const top, barRoom = 30, 74
	c := &canvas{Width: width}
	c.title(h.title)
	least, most := result.Time(math.MaxInt64), result.Time(0)
	for _, t := range h.times {
		least, most = min(least, t), max(most, t)
	}
	var labels length
	for _, value := range h.down {
		labels = min(max(labels, textWidth(value, smallText)), width/4)
	}
	left := 32 + labels
	w := (width - left - barRoom) / length(len(h.over))
	// Few rows grow until the name of their key fits beside them.
	tall := min(max(w*0.62, 8), 44, 620/length(len(h.down)))
	tall = max(tall, min(textWidth(h.downKey, bodyText), 200)/length(len(h.down)))
	// Differences that are too small to matter must not take up the whole scale.
	const leastRange = 1.05
	most = max(most, result.Time(float64(least)*leastRange))
	bottom, colors := top+tall*length(len(h.down)), newShade()
	share := func(t result.Time) float64 {
		if most == least {
			return 0
		}
		return math.Log(float64(t+1)/float64(least+1)) / math.Log(float64(most+1)/float64(least+1))
	}
	var best []point
	for i, down := range h.down {
		y := bottom - tall*length(i+1)
		if i%int(1+smallText/tall) == 0 {
			c.text(left-7, y+tall/2, shorten(down, labels, smallText), end, smallText, muted)
		}
		for j, over := range h.over {
			x := left + w*length(j)
			t, known := h.times[[2]string{down, over}]
			fill, color := colors.at(share(t))
			if !known {
				fill = "#f1f2f4"
			}
			cell := c.rect(x, y, w, tall, fill)
			if cell.Stroke, cell.Thickness = paper, min(1, w/20); !known {
				continue
			}
			cell.Tip = printable(fmt.Sprintf("%s=%s, %s=%s: %s µs", h.downKey, down, h.overKey, over, result.Micros(t)))
			wins, label := result.Micros(t) == result.Micros(least), brief(t)
			if size := min(bodyText, (w-4)/textWidth(label, 1), tall-4); size >= 8 {
				c.text(x+w/2, y+tall/2, label, middle, size, color).Bold = wins
			}
			if wins {
				best = append(best, point{x, y})
			}
		}
	}
	for _, at := range best {
		frame := c.rect(at.x+1, at.y+1, w-2, tall-2, "none")
		frame.Stroke, frame.Thickness = accent, 2
	}
	every := int(1 + 2*smallText/w)
	for j := 0; j < len(h.over); j += every {
		c.text(left+w*(length(j)+0.5), bottom+12, shorten(h.over[j], w*length(every), smallText), middle, smallText, muted)
	}
	c.text(left+(width-left-barRoom)/2, bottom+31, h.overKey, middle, bodyText, ink)
	c.text(8, (top+bottom)/2, shorten(h.downKey, bottom-top+1, bodyText), middle, bodyText, ink).Upright = true
	c.Height = bottom + 42
	colorBar(c, width-barRoom+14, top, bottom, colors, least, most, h.measure)
	return c
}

func colorBar(c *canvas, x, top, bottom length, colors shade, least, most result.Time, measure string) {
	const steps = 48
	step := (bottom - top) / steps
	for i := range steps {
		fill, _ := colors.at(float64(i) / (steps - 1))
		c.rect(x, top, 10, bottom-top-step*length(i), fill)
	}
	c.text(x+15, top+5, brief(most), start, smallText, muted)
	c.text(x+15, bottom-5, brief(least), start, smallText, muted)
	if bottom-top > 100 {
		c.text(x+24, (top+bottom)/2, measure, middle, smallText, ink).Upright = true
	}
}

// brief gives microseconds to three figures or more.
func brief(t result.Time) string {
	decimals := 0
	for limit := 100.0; t.Micros() < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(t.Micros(), 'f', decimals, 64)
}
