package figure

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Bars is a horizontal bar of percentages for each name, from the top down.
type Bars struct {
	Title, Measure string
	Names          []string
	Parts          []Part
}

// Part is one layer of every bar. The key lists it if it has a name.
type Part struct {
	Name     string
	Color    color.Color
	Percents []float64
}

const barPitch vg.Length = 17

// Label implements [Panel].
func (b *Bars) Label() string { return b.Title }

func (b *Bars) size() vg.Point {
	names := make([]string, len(b.Parts))
	for i, part := range b.Parts {
		names[i] = part.Name
	}
	_, _, key := legendLayout(names)
	return vg.Point{X: halfWidth, Y: 56 + barPitch*vg.Length(len(b.Names)) + key}
}

func (b *Bars) draw(c draw.Canvas) error {
	p, key := newPlot(b.Title, halfWidth), new(legend)
	var below *plotter.BarChart
	for _, part := range b.Parts {
		bars, err := plotter.NewBarChart(plotter.Values(part.Percents), barPitch-4)
		if err != nil {
			return err
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width = true, part.Color, 0
		if below != nil {
			bars.StackOn(below)
		}
		below = bars
		p.Add(bars)
		key.add(part.Name, bars)
	}
	p.Add(overlay(b.annotate))
	Axis{Title: b.Measure, FromZero: true}.apply(&p.X)
	names := slices.Clone(b.Names)
	for i := range names {
		names[i] = shorten(names[i], smallText, halfWidth/2) + " "
	}
	p.NominalY(names...)
	p.Y.Min, p.Y.Max, p.Y.Padding = -0.5, float64(len(names))-0.5, 0
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	p.Draw(key.draw(c))
	return nil
}

// annotate writes each part's percentage in it, if that fits.
func (b *Bars) annotate(c draw.Canvas, at func(x, y float64) vg.Point) {
	for i := range b.Names {
		from, y := 0.0, float64(i)
		for _, part := range b.Parts {
			share := part.Percents[i]
			label := fmt.Sprintf("%.0f", share)
			if len(b.Parts) == 1 {
				label = Number(share)
			}
			if at(from+share, y).X-at(from, y).X > textWidth(label, smallText)+4 {
				c.FillText(centred(smallText-1, inkOn(part.Color)), at(from+share/2, y), label)
			}
			from += share
		}
	}
}
