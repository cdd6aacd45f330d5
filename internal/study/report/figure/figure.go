// Package figure draws charts, heat maps, bars and trees with gonum/plot, in one style,
// and writes them as SVG, PNG or PDF.
package figure

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Panel is one picture of a figure.
type Panel interface {
	// Label describes it to those who cannot see it.
	Label() string
	size() vg.Point
	draw(c draw.Canvas) error
}

// The widths of a panel that fills a page, and of one of two in a row.
const (
	fullWidth vg.Length = 660
	halfWidth vg.Length = 320
)

// The sizes of text.
const (
	smallText vg.Length = 9
	bodyText  vg.Length = 10
	titleText vg.Length = 10.5
)

func rgb(hex uint32) color.Color {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

// The inks that are no series.
var (
	Black  = rgb(0x1b1f24)
	Grey   = rgb(0x8a8f98)
	Accent = rgb(0xd55e00)

	hairline = rgb(0xe4e7eb)
)

// Color tells series apart, also for the colour-blind: Okabe and Ito's palette.
func Color(i int) color.Color {
	colors := [...]uint32{0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0x8a8f98, 0x1b1f24, 0xd55e00}
	return rgb(colors[i%len(colors)])
}

// inkOn returns an ink that can be read on a fill.
func inkOn(fill color.Color) color.Color {
	if color.GrayModel.Convert(fill).(color.Gray).Y < 135 {
		return color.White
	}
	return Black
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// centred returns the style of text that stands on a point.
func centred(size vg.Length, ink color.Color) text.Style {
	return text.Style{Color: ink, Font: sans(size), XAlign: draw.XCenter, YAlign: -0.42, Handler: plot.DefaultTextHandler}
}

func textWidth(s string, size vg.Length) vg.Length { return centred(size, Black).Width(s) }

// shorten cuts text to fit a width.
func shorten(s string, size, width vg.Length) string {
	const longest = 200 // characters; no panel has room for more
	runes := []rune(s)
	for n := min(len(runes), longest); n > 0 && textWidth(s, size) > width; n-- {
		s = string(runes[:n-1]) + "…"
	}
	return s
}

// wrap breaks text at spaces into lines that fit a width.
func wrap(s string, size, width vg.Length) string {
	var lines []string
	for paragraph := range strings.Lines(s) {
		for i, word := range strings.Fields(paragraph) {
			if last := len(lines) - 1; i > 0 && textWidth(lines[last]+" "+word, size) <= width {
				lines[last] += " " + word
			} else {
				lines = append(lines, shorten(word, size, width))
			}
		}
	}
	const mostLines = 3
	lines = lines[:min(len(lines), mostLines)]
	return strings.Join(lines, "\n")
}

func newPlot(title string, width vg.Length) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.Text = wrap(title, titleText, width)
	p.Title.Padding = 8
	p.Title.TextStyle.Font = sans(titleText)
	p.Title.TextStyle.Color = Black
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font = sans(bodyText)
		a.Label.TextStyle.Color = Black
		a.Label.Padding = 4
		a.Tick.Label.Font = sans(smallText)
		a.Tick.Label.Color = Black
		a.Tick.Length, a.Padding = 3, 0
	}
	return p
}

// overlay draws in a plot's coordinates what no plotter of gonum's does.
type overlay func(c draw.Canvas, at func(x, y float64) vg.Point)

func (o overlay) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	o(c, func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} })
}

// legend is a key in columns beneath a plot, where it hides no data.
type legend struct {
	names  []string
	thumbs [][]plot.Thumbnailer
}

const (
	legendLine  vg.Length = 13
	legendThumb vg.Length = 16
)

func (l *legend) add(name string, thumbs ...plot.Thumbnailer) {
	if name != "" {
		l.names = append(l.names, name)
		l.thumbs = append(l.thumbs, thumbs)
	}
}

// legendLayout returns the columns and height of a key with these names, of which some may be empty.
func legendLayout(names []string) (columns int, columnWidth, height vg.Length) {
	entries := 0
	for _, name := range names {
		if name != "" {
			entries++
			columnWidth = max(columnWidth, min(textWidth(name, smallText)+legendThumb+14, halfWidth))
		}
	}
	if entries == 0 {
		return 0, 0, 0
	}
	columns = min(int(halfWidth/columnWidth), entries)
	return columns, columnWidth, 6 + legendLine*vg.Length((entries+columns-1)/columns)
}

// draw returns the canvas that is left above the key.
func (l *legend) draw(c draw.Canvas) draw.Canvas {
	columns, columnWidth, height := legendLayout(l.names)
	for i, name := range l.names {
		entry := plot.NewLegend()
		entry.TextStyle.Font = sans(smallText)
		entry.TextStyle.Color = Black
		entry.ThumbnailWidth = legendThumb
		entry.Left = true
		entry.XOffs = (c.Size().X-columnWidth*vg.Length(columns))/2 + columnWidth*vg.Length(i%columns)
		entry.YOffs = height - 4 - legendLine*vg.Length(1+i/columns)
		entry.Add(shorten(name, smallText, halfWidth-legendThumb-4), l.thumbs[i]...)
		entry.Draw(c)
	}
	return draw.Crop(c, 0, 0, height, 0)
}
