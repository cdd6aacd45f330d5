package report

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// canvas is a drawing. Its shapes become SVG through the template, which escapes all text.
type canvas struct {
	Width, Height length
	// Label describes it to those who cannot see it.
	Label  string
	Shapes []shape
}

// length is in CSS pixels.
type length float64

func (l length) String() string { return fmt.Sprint(math.Round(float64(l)*10) / 10) }

// shape is a rectangle, a dot, a path or a text.
type shape struct {
	Kind         string
	X, Y, W, H   length
	Fill, Stroke string
	// Thickness is that of the stroke.
	Thickness length
	// Corner is the radius that rounds a rectangle.
	Corner  length
	Path    string
	Dashed  bool
	Text    string
	Size    length
	Anchor  string
	Bold    bool
	Upright bool // turned to read upwards
	// Tip shows when the pointer rests on it.
	Tip string
}

// Inks.
const (
	ink      = "#1b1f24"
	muted    = "#5b6470"
	rule     = "#aab1ba"
	hairline = "#e4e7eb"
	paper    = "#ffffff"
	accent   = "#d55e00"
)

// seriesColor tells series apart, also for the colour-blind: Okabe and Ito's palette.
func seriesColor(i int) string {
	colors := [...]string{"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#1b1f24", "#8a8f98"}
	return colors[i%len(colors)]
}

// Anchors.
const (
	start  = "start"
	middle = "middle"
	end    = "end"
)

const (
	smallText length = 11
	bodyText  length = 12
	titleText length = 13
)

type point struct{ x, y length }

func (c *canvas) add(s shape) *shape {
	c.Shapes = append(c.Shapes, s)
	return &c.Shapes[len(c.Shapes)-1]
}

// rect, dot, line and text return their shape, to be adjusted before the next is added.
func (c *canvas) rect(x, y, w, h length, fill string) *shape {
	return c.add(shape{Kind: "rect", X: x, Y: y, W: w, H: h, Fill: fill})
}

func (c *canvas) dot(at point, radius length, fill string) *shape {
	return c.add(shape{Kind: "dot", X: at.x, Y: at.y, W: radius, Fill: fill})
}

func (c *canvas) line(color string, thickness length, points ...point) *shape {
	var path strings.Builder
	command := "M"
	for _, p := range points {
		fmt.Fprintf(&path, "%s%v %v", command, p.x, p.y)
		command = "L"
	}
	return c.add(shape{Kind: "path", Path: path.String(), Stroke: color, Thickness: thickness, Fill: "none"})
}

// text is centred on y.
func (c *canvas) text(x, y length, text, anchor string, size length, color string) *shape {
	return c.add(shape{Kind: "text", X: x, Y: y, Text: printable(text), Fill: color, Size: size, Anchor: anchor})
}

func (c *canvas) title(text string) {
	c.Label = printable(text)
	c.text(0, 9, shorten(text, c.Width, titleText+1), start, titleText, ink).Bold = true
}

// legend writes a key in as many lines as it needs, and returns the y beneath it.
func (c *canvas) legend(left, right, y length, names, colors []string) length {
	const swatch, gap, leading = 10, 9, 17
	x := left
	for i, name := range names {
		name = shorten(name, right-left-2*swatch, smallText)
		width := swatch + 5 + textWidth(name, smallText)
		if x+width > right && x > left {
			x, y = left, y+leading
		}
		c.rect(x, y-swatch/2, swatch, swatch, colors[i])
		c.text(x+swatch+5, y, name, start, smallText, ink)
		x += width + gap
	}
	return y + leading/2
}

// textWidth errs on the wide side for a sans-serif face.
func textWidth(text string, size length) length {
	return 0.55 * size * length(utf8.RuneCountInString(text))
}

func shorten(text string, width, size length) string {
	if textWidth(text, size) <= width {
		return text
	}
	return string([]rune(text)[:max(int(width/textWidth("m", size))-1, 0)]) + "…"
}

// printable drops what XML may not hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, text)
}
