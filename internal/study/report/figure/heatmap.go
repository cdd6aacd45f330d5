package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/brewer"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// HeatMap is a value for pairs of two settings. Pale is little, on a logarithmic scale.
type HeatMap struct {
	Title, Measure string
	// X and Y are made by [Categories].
	X, Y Axis
	// Cells holds those that have a value, by column and row.
	Cells map[[2]int]Cell
}

// Cell is one value of a heat map. The best is framed, and its ties are framed with dashes.
type Cell struct {
	Value     float64
	Best, Tie bool
}

// Label implements [Panel].
func (h *HeatMap) Label() string { return h.Title }

func (h *HeatMap) size() vg.Point {
	if len(h.X.Ticks) > 10 {
		return vg.Point{X: fullWidth, Y: min(max(70+20*vg.Length(len(h.Y.Ticks)), 215), 520)}
	}
	return vg.Point{X: halfWidth, Y: min(max(70+26*vg.Length(len(h.Y.Ticks)), 215), 400)}
}

// logGrid is a heat map as gonum's plotter takes it.
type logGrid struct{ *HeatMap }

func (g logGrid) Dims() (columns, rows int) { return len(g.HeatMap.X.Ticks), len(g.HeatMap.Y.Ticks) }
func (logGrid) X(column int) float64        { return float64(column) }
func (logGrid) Y(row int) float64           { return float64(row) }

func (g logGrid) Z(column, row int) float64 {
	const least = 1e-3 // stands in for 0
	if cell, ok := g.Cells[[2]int{column, row}]; ok {
		return math.Log(max(cell.Value, least))
	}
	return math.NaN()
}

// shades returns the colours for the logarithms of the values.
func (h *HeatMap) shades() (reversed, error) {
	scheme, err := brewer.GetPalette(brewer.TypeSequential, "YlGnBu", 9)
	if err != nil {
		return reversed{}, err
	}
	darkToPale := slices.Clone(scheme.Colors()[:8])
	slices.Reverse(darkToPale)
	shades, err := moreland.NewLuminance(darkToPale)
	if err != nil {
		return reversed{}, err
	}
	// Differences that are too small to matter must not take up the whole scale.
	const leastRange, rounding = 0.05, 1e-9
	heat := plotter.NewHeatMap(logGrid{h}, nil)
	shades.SetMin(heat.Min - rounding)
	shades.SetMax(max(heat.Max, heat.Min+leastRange) + rounding)
	return reversed{shades}, nil
}

// reversed runs from the last colour to the first. That of package palette fails at its ends, by rounding.
type reversed struct{ palette.ColorMap }

func (r reversed) At(v float64) (color.Color, error) {
	return r.ColorMap.At(min(max(r.Max()-(v-r.Min()), r.Min()), r.Max()))
}

// Colors makes it a palette that is fine enough to look continuous.
func (r reversed) Colors() []color.Color {
	colors := make([]color.Color, 256)
	for i := range colors {
		colors[i], _ = r.At(r.Min() + (r.Max()-r.Min())*float64(i)/255) // which is within the range
	}
	return colors
}

func (h *HeatMap) draw(c draw.Canvas) error {
	shades, err := h.shades()
	if err != nil {
		return err
	}
	heat := plotter.NewHeatMap(logGrid{h}, shades)
	heat.Min, heat.Max, heat.NaN = shades.Min(), shades.Max(), hairline
	ticks := logTicks(math.Exp(shades.Min()), math.Exp(shades.Max()))
	scaleRoom := vg.Length(0)
	for _, t := range ticks {
		scaleRoom = max(scaleRoom, textWidth(t.Label, smallText)+34)
	}
	left := draw.Crop(c, 0, -scaleRoom, 0, 0)
	p := newPlot(h.Title, left.Size().X)
	// As an overlay, the map asks for no margin around its cells.
	p.Add(overlay(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		heat.Plot(c, p)
		h.annotate(c, at, shades)
	}))
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = heat.DataRange()
	p.X.Tick.Marker = plot.ConstantTicks(h.X.Ticks)
	p.X.Label.Text = h.X.Title
	p.X.Width = 0
	p.Y.Tick.Marker = plot.ConstantTicks(h.Y.Ticks)
	p.Y.Label.Text = h.Y.Title
	p.Y.Width = 0
	fitTicks(&p.Y, p.DataCanvas(left).Size().Y, false)
	fitTicks(&p.X, p.DataCanvas(left).Size().X, true)
	p.Draw(left)

	cells := p.DataCanvas(left)
	c.Min.X, c.Min.Y, c.Max.Y = left.Max.X+8, cells.Min.Y, cells.Max.Y
	h.drawScale(c, shades, ticks)
	return nil
}

// annotate parts the cells, writes in each its value if that fits, and frames the best.
func (h *HeatMap) annotate(c draw.Canvas, at func(x, y float64) vg.Point, shades reversed) {
	half := at(0.5, 0.5).Sub(at(0, 0))
	outline := func(centre vg.Point, inset vg.Length) []vg.Point {
		x, y := half.X-inset, half.Y-inset
		return []vg.Point{centre.Add(vg.Point{Y: y}), centre.Add(vg.Point{X: x, Y: y}), centre.Add(vg.Point{X: x, Y: -y}),
			centre.Add(vg.Point{X: -x, Y: -y}), centre.Add(vg.Point{X: -x, Y: y}), centre.Add(vg.Point{Y: y})}
	}
	grid := logGrid{h}
	columns, rows := grid.Dims()
	gap := draw.LineStyle{Color: color.White, Width: min(0.8, half.X/10)}
	for column := range columns {
		c.StrokeLines(gap, []vg.Point{at(float64(column)-0.5, -0.5), at(float64(column)-0.5, float64(rows)-0.5)})
	}
	for row := range rows {
		c.StrokeLines(gap, []vg.Point{at(-0.5, float64(row)-0.5), at(float64(columns)-0.5, float64(row)-0.5)})
	}
	for i := range columns * rows {
		column, row := i%columns, i/columns
		cell, ok := h.Cells[[2]int{column, row}]
		if !ok {
			continue
		}
		centre, label := at(float64(column), float64(row)), Number(cell.Value)
		if size := min(smallText, 2*half.Y-3, smallText*(2*half.X-5)/textWidth(label, smallText)); size >= 6 {
			fill, _ := shades.At(grid.Z(column, row)) // which is within the range
			c.FillText(centred(size, inkOn(fill)), centre, label)
		}
		switch {
		case cell.Best:
			c.StrokeLines(draw.LineStyle{Color: Accent, Width: 1.6}, outline(centre, 1.2))
		case cell.Tie:
			c.StrokeLines(draw.LineStyle{Color: Accent, Width: 0.8, Dashes: []vg.Length{2, 2}}, outline(centre, 1))
		}
	}
}

// drawScale draws the key to the colours, with its numbers on the side that gonum's axes lack.
func (h *HeatMap) drawScale(c draw.Canvas, shades reversed, ticks []plot.Tick) {
	const width = 8
	// Not plotter.ColorBar, whose image vgpdf turns upside down. Each strip covers the seam of the last.
	colors := shades.Colors()
	for i := 0; i < len(colors); i += 4 {
		strip := vg.Rectangle{Min: vg.Point{X: c.Min.X, Y: c.Y(float64(i) / float64(len(colors)))}, Max: vg.Point{X: c.Min.X + width, Y: c.Max.Y}}
		c.SetColor(colors[i+1])
		c.Fill(strip.Path())
	}
	numbers := centred(smallText, Black)
	numbers.XAlign = draw.XLeft
	for _, t := range ticks {
		share := (math.Log(t.Value) - shades.Min()) / (shades.Max() - shades.Min())
		c.FillText(numbers, vg.Point{X: c.Min.X + width + 3, Y: c.Y(share)}, t.Label)
	}
	title := centred(smallText, Black)
	title.Rotation = math.Pi / 2
	c.FillText(title, vg.Point{X: c.Max.X - smallText/2, Y: c.Center().Y}, h.Measure)
}
