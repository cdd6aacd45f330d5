package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/report/figure"
)

// addTrees draws one group of each level, from the top of the hierarchy down.
func (p *Page) addTrees(row *explain.Row, which string) {
	var panels []figure.Panel
	var others []string
	for _, level := range slices.Backward(row.Levels) {
		name, ways := level.Name+" level", level.Ways()
		if level.Name == "all" {
			name = "all ranks"
		}
		if len(ways) == 2 && ways[0].Tree != nil && ways[0].Step.String() == ways[1].Step.String() && sameTree(ways[0].Tree, ways[1].Tree) {
			ways[0].Name, ways = "fan-in and fan-out", ways[:1]
		}
		for _, way := range ways {
			if way.Tree == nil {
				others = append(others, fmt.Sprintf(" %s (%s): %v makes no tree, and a rank sends to at most %d others.", sentence(name), level.Size(), way.Step, level.Peers))
				continue
			}
			panels = append(panels, figure.NewTree(way.Tree, strings.TrimSuffix(sentence(name)+", "+way.Name, ", "), fmt.Sprintf("%v on %s; %s", way.Step, way.Step.Engine(), level.Size())))
		}
	}
	caption := sentence(row.Title()) + which + "."
	if len(panels) > 0 && len(row.Levels) > 1 {
		caption += " The messages of one group of each level, between its ranks."
	}
	if len(panels)+len(others) > 0 {
		p.addFigure("Trees", caption+strings.Join(others, ""), panels...)
	}
}

func sameTree(a, b *explain.Tree) bool {
	return a.Rank == b.Rank && slices.EqualFunc(a.Children, b.Children, sameTree)
}
