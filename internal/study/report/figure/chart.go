package figure

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Chart is series on two axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Square gives it equal sides.
	Square bool
}

// Series is points, which the key lists if they have a name.
type Series struct {
	Name   string
	Color  color.Color
	Style  Style
	Points []Point
}

// Point is a value, with a bar to either side of Y if it has a margin.
type Point struct{ X, Y, Margin float64 }

// Style is how a series is drawn.
type Style uint8

// The styles.
const (
	LineAndMarks Style = iota
	Line
	Dashes
	Marks
	// Rings circle points of other series.
	Rings
	// Level is a dashed line right across, at its one point's Y.
	Level
	// Area fills what lies under steps.
	Area
)

// Add adds a point.
func (s *Series) Add(x, y, margin float64) { s.Points = append(s.Points, Point{x, y, margin}) }

// Label implements [Panel].
func (ch *Chart) Label() string { return ch.Title }

func (ch *Chart) size() vg.Point {
	names := make([]string, len(ch.Series))
	for i, s := range ch.Series {
		if len(s.Points) > 0 {
			names[i] = s.Name
		}
	}
	_, _, key := legendLayout(names)
	if ch.Square {
		return vg.Point{X: halfWidth, Y: halfWidth + key}
	}
	return vg.Point{X: halfWidth, Y: 215 + key}
}

func (ch *Chart) draw(c draw.Canvas) error {
	p, key := newPlot(ch.Title, halfWidth), new(legend)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color, grid.Horizontal.Width = nil, hairline, 0.5
	p.Add(grid)
	// Marks differ in shape too, for print without colour.
	glyphs := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}, draw.CrossGlyph{}}
	marked := 0
	for _, s := range ch.Series {
		s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(at Point) bool { return ch.X.Log && at.X <= 0 || ch.Y.Log && at.Y <= 0 })
		slices.SortStableFunc(s.Points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
		thumbs, err := s.addTo(p, glyphs[marked%len(glyphs)], ch.Y.Log)
		if err != nil {
			return err
		}
		if thumbs != nil {
			key.add(s.Name, thumbs...)
		}
		if s.Style == LineAndMarks || s.Style == Marks {
			marked++
		}
	}
	ch.X.apply(&p.X)
	ch.Y.apply(&p.Y)
	c = key.draw(c)
	fitTicks(&p.X, p.DataCanvas(c).Size().X, true)
	p.Draw(c)
	return nil
}

// addTo returns what stands for the series in the key.
func (s *Series) addTo(p *plot.Plot, glyph draw.GlyphDrawer, log bool) ([]plot.Thumbnailer, error) {
	if len(s.Points) == 0 {
		return nil, nil
	}
	data := errorPoints{s.Points, log}
	line, marks, err := plotter.NewLinePoints(data)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = s.Color, 1.2
	marks.GlyphStyle = draw.GlyphStyle{Color: s.Color, Radius: 2.2, Shape: glyph}
	if slices.ContainsFunc(s.Points, func(at Point) bool { return at.Margin > 0 }) {
		bars, err := plotter.NewYErrorBars(data)
		if err != nil {
			return nil, err
		}
		bars.Color, bars.Width, bars.CapWidth = s.Color, 0.7, 4
		p.Add(bars)
	}
	switch s.Style {
	case LineAndMarks:
		p.Add(line, marks)
		return []plot.Thumbnailer{line, marks}, nil
	case Rings:
		marks.Radius, marks.Shape = 5, ring{}
		fallthrough
	case Marks:
		p.Add(marks)
		return []plot.Thumbnailer{marks}, nil
	case Level:
		y := s.Points[0].Y
		line.Width, line.Dashes = 0.8, []vg.Length{4, 3}
		p.Y.Min, p.Y.Max = min(p.Y.Min, y), max(p.Y.Max, y)
		p.Add(overlay(func(c draw.Canvas, at func(x, y float64) vg.Point) {
			c.StrokeLines(line.LineStyle, []vg.Point{at(p.X.Min, y), at(p.X.Max, y)})
		}))
		return []plot.Thumbnailer{line}, nil
	case Dashes:
		line.Width, line.Dashes = 0.8, []vg.Length{4, 3}
	case Area:
		line.FillColor = rgb(0xcfe4f1)
		line.StepStyle = plotter.PostStep
	}
	p.Add(line)
	return []plot.Thumbnailer{line}, nil
}

// errorPoints is points as gonum's plotters take them.
type errorPoints struct {
	points []Point
	log    bool
}

func (e errorPoints) Len() int                { return len(e.points) }
func (e errorPoints) XY(i int) (x, y float64) { return e.points[i].X, e.points[i].Y }

// YError ends a bar before zero, which a logarithmic axis does not have.
func (e errorPoints) YError(i int) (below, above float64) {
	at := e.points[i]
	if e.log {
		return min(at.Margin, 0.9*at.Y), at.Margin
	}
	return at.Margin, at.Margin
}

// ring is draw.RingGlyph with a line that stands out.
type ring struct{}

func (ring) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 1.4})
	var circle vg.Path
	circle.Move(vg.Point{X: at.X + style.Radius, Y: at.Y})
	circle.Arc(at, style.Radius, 0, 2*math.Pi)
	circle.Close()
	c.Stroke(circle)
}
