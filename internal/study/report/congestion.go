package report

import (
	"fmt"

	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/internal/words"
)

// addCongestion shows how far the widest congestions of a row spread, if it has any.
func (p *Page) addCongestion(row *explain.Row, which string) {
	const most = 2
	var panels []figure.Panel
	for _, c := range row.Congestion[:min(len(row.Congestion), most)] {
		bars := &figure.Bars{
			Title: "From " + c.Root.From + " to " + c.Root.To, Measure: "Longest wait for credit (% of the time)",
			Parts: []figure.Part{{Color: figure.Color(1)}},
		}
		for i, held := range c.Held {
			bars.Names = append(bars.Names, fmt.Sprintf("%s back: %s", words.Count(i+1, "hop"), words.Count(held.Links, "link")))
			bars.Parts[0].Percents = append(bars.Parts[0].Percents, min(100*float64(held.Longest)/float64(row.Elapsed), 100))
		}
		panels = append(panels, bars)
	}
	if len(panels) > 0 {
		p.addFigure("Congestion", sentence(row.Title())+which+": the links at which congestion starts, and those that they hold up, by their distance.", panels...)
	}
}
