package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/study/explain"
)

// addTrees draws one group of each level, from the top of the hierarchy down.
func (p *Page) addTrees(row *explain.Row, which, more string) {
	var panels []*canvas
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
			panels = append(panels, drawTree(way.Tree, sentence(name)+", "+way.Name, fmt.Sprintf("%v on %s; %s", way.Step, way.Step.Engine(), level.Size())))
		}
	}
	caption := sentence(row.Title()) + which + "."
	if len(panels) > 0 && len(row.Levels) > 1 {
		caption += " The messages of one group of each level, between its ranks."
	}
	if len(panels)+len(others) > 0 {
		p.figure("Trees", caption+strings.Join(others, "")+more, panels...)
	}
}

func sameTree(a, b *explain.Tree) bool {
	return a.Rank == b.Rank && slices.EqualFunc(a.Children, b.Children, sameTree)
}

// treeLayout gives each leaf a column, and puts a parent above the middle of its children.
type treeLayout struct {
	*canvas

	depth               int // the deepest that is drawn
	left, column, pitch length
	leaves              int
	nodes               []placedNode
}

type placedNode struct {
	at   point
	rank int32
}

const treeTop = 54

func drawTree(t *explain.Tree, title, detail string) *canvas {
	const mostNodes, mostDepth, labelledLeaves = 400, 24, 13
	widths := t.Widths()
	l := &treeLayout{canvas: &canvas{Width: halfWidth}}
	for drawn := widths[0] + widths[1]; ; {
		if l.depth++; l.depth+1 == len(widths) || l.depth == mostDepth || drawn+widths[l.depth+1] > mostNodes {
			break
		}
		drawn += widths[l.depth+1]
	}
	if detail += fmt.Sprint("; depth ", len(widths)-1); l.depth+1 < len(widths) {
		detail += fmt.Sprint(", drawn to ", l.depth)
	}
	leaves := length(countLeaves(t, l.depth))
	if leaves > 2*labelledLeaves {
		l.Width = fullWidth
	}
	l.title(title)
	l.text(0, 26, shorten(detail, l.Width*1.15, smallText), start, smallText, muted)
	l.column, l.pitch = min((l.Width-8)/leaves, 44), min(48, 220/length(l.depth))
	l.left = (l.Width - l.column*leaves) / 2
	l.place(t, 0)
	widest := slices.MaxFunc(l.nodes, func(a, b placedNode) int { return int(a.rank - b.rank) })
	room := max(textWidth(fmt.Sprint(widest.rank), 10)+8, 20)
	for _, n := range l.nodes {
		if l.column < room+2 || l.pitch < 24 {
			l.dot(n.at, min(max(l.column/2.6, 1.2), 3.2), seriesColor(0)).Tip = fmt.Sprint("rank ", n.rank)
			continue
		}
		box := l.rect(n.at.x-room/2, n.at.y-9, room, 18, "#e6f1f8")
		box.Stroke, box.Thickness, box.Corner = seriesColor(0), 1, 9
		l.text(n.at.x, n.at.y, fmt.Sprint(n.rank), middle, 10, ink)
	}
	l.Height = treeTop + l.pitch*length(l.depth) + 14
	return l.canvas
}

func countLeaves(t *explain.Tree, depth int) (leaves int) {
	for i := 0; i < len(t.Children) && depth > 0; i++ {
		leaves += countLeaves(t.Children[i], depth-1)
	}
	return max(leaves, 1)
}

// place draws the edges beneath t, and returns where it stands.
func (l *treeLayout) place(t *explain.Tree, depth int) point {
	const mostChildren = 512 // more could not be told apart
	at := point{l.left + l.column*(length(l.leaves)+0.5), treeTop + l.pitch*length(depth)}
	if len(t.Children) == 0 || depth == l.depth {
		l.leaves++
	} else {
		var children []point
		for i, child := range t.Children {
			if i%(1+len(t.Children)/mostChildren) == 0 {
				children = append(children, l.place(child, depth+1))
			} else {
				l.leaves++
			}
		}
		at.x = (children[0].x + children[len(children)-1].x) / 2
		for _, child := range children {
			l.line(rule, 0.9, at, child)
		}
	}
	l.nodes = append(l.nodes, placedNode{at, t.Rank})
	return at
}
