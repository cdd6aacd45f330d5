package calibrate

import (
	"flag"
	"math"
	"path/filepath"
	"testing"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/simrun/simrun/internal/study/compare"
)

var plotFolder = flag.String("plots", "", "write the plots of docs/accuracy.md to this folder")

func logPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	}
	p.Legend.Top, p.Legend.Left = true, true
	return p
}

func addDots(t *testing.T, p *plot.Plot, series int, name string, points plotter.XYs) {
	dots := must(plotter.NewScatter(points))(t)
	dots.GlyphStyle = draw.GlyphStyle{Color: plotutil.DarkColors[series%len(plotutil.DarkColors)], Radius: 1.7, Shape: draw.RingGlyph{}}
	p.Add(dots)
	p.Legend.Add(name, dots)
}

func save(t *testing.T, p *plot.Plot, name string) {
	if *plotFolder == "" {
		return
	}
	if err := p.Save(12*vg.Centimeter, 11*vg.Centimeter, filepath.Join(*plotFolder, "accuracy-"+name+".png")); err != nil {
		t.Error(err)
	}
}

// plotAgreement draws predicted against measured.
func plotAgreement(t *testing.T, name, title string, r *compare.Result) {
	p := logPlot(title+", rows not fitted", "measured (µs)", "predicted (µs)")
	least, most := math.Inf(1), 0.0
	for i := range r.Ops {
		op := r.Ops[len(r.Ops)-1-i].Op
		var points plotter.XYs
		for _, row := range r.Rows {
			if string(row.Op) == op {
				points = append(points, plotter.XY{X: row.Micros, Y: row.Predicted.Micros})
				least, most = min(least, row.Micros), max(most, row.Micros)
			}
		}
		addDots(t, p, i, op, points)
	}
	p.Add(must(plotter.NewLine(plotter.XYs{{X: least, Y: least}, {X: most, Y: most}}))(t))
	save(t, p, name)
}

// plotCurves draws the time per message of some point-to-point tests.
func plotCurves(t *testing.T, name string, r *compare.Result) {
	p := logPlot(name+": measured (dots), fitted (lines)", "bytes", "µs per message")
	for i, curve := range [][2]string{{"Osu_latency.out", "latency"}, {"Osu_bw.out", "bandwidth"}, {"Osu_mbw_mr__8.out", "8 pairs"}} {
		var measured, predicted plotter.XYs
		for _, row := range r.Rows {
			if row.File == curve[0] && row.Bytes > 0 {
				messages := float64(max(row.Window, 1) * row.Ranks / 2)
				measured = append(measured, plotter.XY{X: float64(row.Bytes), Y: row.Micros / messages})
				predicted = append(predicted, plotter.XY{X: float64(row.Bytes), Y: row.Predicted.Micros / messages})
			}
		}
		addDots(t, p, i, curve[1], measured)
		line := must(plotter.NewLine(predicted))(t)
		line.Color = plotutil.DarkColors[i]
		p.Add(line)
	}
	save(t, p, name)
}
