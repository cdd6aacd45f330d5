package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
)

// Size describes the level's groups, as in "8 groups of 12".
func (l *Level) Size() string {
	switch {
	case l.Groups == 1:
		return words.Count(l.Largest, "rank")
	case l.Smallest < l.Largest:
		return fmt.Sprintf("%d groups of %d to %d", l.Groups, l.Smallest, l.Largest)
	}
	return fmt.Sprintf("%d groups of %d", l.Groups, l.Largest)
}

// Way is one direction of a level: what it runs, and the tree that this makes, if any.
type Way struct {
	// Name is "fan-in", "fan-out" or "".
	Name string
	Step Step
	Tree *Tree
}

// Ways returns the level's trees, and its steps that make none.
func (l *Level) Ways() (ways []Way) {
	if l.In != nil {
		ways = append(ways, Way{"fan-in", l.Steps[0], l.In})
	} else if l.Out != nil && len(l.Steps) > 1 {
		ways = append(ways, Way{Step: l.Steps[0]})
	}
	if l.Out != nil {
		ways = append(ways, Way{"fan-out", l.Steps[len(l.Steps)-1], l.Out})
		if l.In != nil && len(l.Steps) == 1 {
			ways[1].Step.Radix = l.radixOut
		}
	}
	for i := 0; i < len(l.Steps) && l.In == nil && l.Out == nil; i++ {
		way := Way{Step: l.Steps[i]}
		if len(l.Steps) > 1 {
			way.Name = way.Step.Op
		}
		ways = append(ways, way)
	}
	return ways
}

// String gives the algorithm with its radix, as in "kary 4".
func (s Step) String() string {
	return strings.TrimSpace(s.Algorithm + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Radix), "[]"), " ", ","))
}

// Engine names what carried the step.
func (s Step) Engine() string {
	if s.Shared {
		return "shared memory"
	}
	return "messages"
}

func (s *printer) tree(title string, levels []Level) {
	if len(levels) == 0 {
		return
	}
	s.heading(indent, title, "a parent's children stand in brackets")
	var lines [][]table.Cell
	for _, l := range slices.Backward(levels) {
		name, size := l.Name, l.Size()
		for _, way := range l.Ways() {
			depth, shape := "", "a rank sends to at most "+words.Count(l.Peers, "other")
			if way.Tree != nil {
				depth = fmt.Sprint("depth ", len(way.Tree.Widths())-1)
				shape = way.Tree.sketch()
			}
			lines = append(lines, []table.Cell{
				table.Left(name, table.Plain),
				table.Left(size, table.Plain),
				table.Left(way.Name, table.Faint),
				table.Left(way.Step.String(), table.Plain),
				table.Left(depth, table.Plain),
				table.Left(shape, table.Faint),
			})
			name, size = "", ""
		}
	}
	s.Table(indent, lines...)
}

// sketch writes as much of the tree's top as fits in a short line.
func (t *Tree) sketch() string {
	const room, some = 40, 5
	text := t.nest(1, some)
	for depth := 1; depth <= room/2; depth++ {
		if deeper := t.nest(depth, room/2); len([]rune(deeper)) <= room {
			text = deeper
		} else {
			break
		}
	}
	return text
}

func (t *Tree) nest(depth, width int) string {
	switch {
	case len(t.Children) == 0:
		return fmt.Sprint(t.Rank)
	case depth == 0:
		return fmt.Sprint(t.Rank, "…")
	}
	var children []string
	for _, child := range t.Children[:min(len(t.Children), width)] {
		children = append(children, child.nest(depth-1, width))
	}
	if more := len(t.Children) - width; more > 0 {
		children = append(children, fmt.Sprint("+", more))
	}
	return fmt.Sprintf("%d(%s)", t.Rank, strings.Join(children, " "))
}
