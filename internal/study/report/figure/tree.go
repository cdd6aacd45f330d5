package figure

import (
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/simrun/simrun/internal/study/explain"
)

// Tree is the top of a tree of ranks. Each leaf has a column, and a parent stands above the middle of its children.
type Tree struct {
	title, detail string
	depth         int // the deepest that is drawn
	leaves        int
	nodes         []node
}

type node struct {
	column   float64
	depth    int
	rank     int32
	children []float64 // their columns
}

// NewTree lays out as many levels of a tree as can be told apart.
func NewTree(root *explain.Tree, title, detail string) *Tree {
	const mostNodes, mostDepth = 400, 24
	widths := root.Widths()
	t := &Tree{title: title, detail: fmt.Sprint(detail, "; depth ", len(widths)-1), depth: 1}
	drawn := widths[0] + widths[1]
	for t.depth+1 < len(widths) && t.depth < mostDepth && drawn+widths[t.depth+1] <= mostNodes {
		t.depth++
		drawn += widths[t.depth]
	}
	if t.depth+1 < len(widths) {
		t.detail += fmt.Sprint(", drawn to ", t.depth)
	}
	t.place(root, 0)
	return t
}

// place returns the column of a subtree's root.
func (t *Tree) place(root *explain.Tree, depth int) float64 {
	const mostChildren = 512 // more could not be told apart
	n := node{column: float64(t.leaves), depth: depth, rank: root.Rank}
	if len(root.Children) == 0 || depth == t.depth {
		t.leaves++
	} else {
		for i := 0; i < len(root.Children); i += 1 + len(root.Children)/mostChildren {
			n.children = append(n.children, t.place(root.Children[i], depth+1))
		}
		n.column = (n.children[0] + n.children[len(n.children)-1]) / 2
	}
	t.nodes = append(t.nodes, n)
	return n.column
}

// Label implements [Panel].
func (t *Tree) Label() string { return t.title }

func (t *Tree) size() vg.Point {
	size := vg.Point{X: halfWidth, Y: 60 + min(36*vg.Length(t.depth), 165)}
	if t.leaves > 26 {
		size.X = fullWidth
	}
	return size
}

func (t *Tree) draw(c draw.Canvas) error {
	const widestColumn = 33
	p := newPlot(t.title, c.Size().X)
	p.HideAxes()
	p.X.Label.Text = shorten(t.detail, smallText, c.Size().X)
	p.X.Label.TextStyle.Font = sans(smallText)
	middle, columns := float64(t.leaves-1)/2, max(float64(t.leaves), float64(c.Size().X/widestColumn))
	p.X.Min = middle - columns/2
	p.X.Max = middle + columns/2
	p.Y.Min = -float64(t.depth) - 0.25
	p.Y.Max = 0.25
	p.Add(overlay(t.drawNodes))
	p.Draw(c)
	return nil
}

func (t *Tree) drawNodes(c draw.Canvas, at func(x, y float64) vg.Point) {
	const digits vg.Length = 7
	for _, n := range t.nodes {
		for _, child := range n.children {
			c.StrokeLines(draw.LineStyle{Color: Grey, Width: 0.5}, []vg.Point{at(n.column, -float64(n.depth)), at(child, -float64(n.depth+1))})
		}
	}
	last := slices.MaxFunc(t.nodes, func(a, b node) int { return int(a.rank - b.rank) })
	radius := max(textWidth(strconv.Itoa(int(last.rank)), digits)/2+2, 7)
	pitch := at(1, 1).Sub(at(0, 0))
	for _, n := range t.nodes {
		centre := at(n.column, -float64(n.depth))
		if min(pitch.X, pitch.Y) < 2*radius+1 {
			c.DrawGlyph(draw.GlyphStyle{Color: Color(0), Radius: min(max(pitch.X/2.6, 0.9), 2.4), Shape: draw.CircleGlyph{}}, centre)
			continue
		}
		c.DrawGlyph(draw.GlyphStyle{Color: rgb(0xe6f1f8), Radius: radius, Shape: draw.CircleGlyph{}}, centre)
		c.DrawGlyph(draw.GlyphStyle{Color: Color(0), Radius: radius, Shape: draw.RingGlyph{}}, centre)
		c.FillText(centred(digits, Black), centre, strconv.Itoa(int(n.rank)))
	}
}
