package coll

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// Rule says how to run the calls of one op, within a range of sizes, on one layout.
// The tags declare the keys of a rules file.
type Rule struct {
	Op    schedule.Op `yaml:"op" required:"true"`
	From  int64       `yaml:"from_bytes" unit:"size"`
	Below int64       `yaml:"below_bytes" unit:"size" min:"1"` // 0 is no bound
	// AllBlocks says that those sizes are of all ranks' blocks together, where the op is blockwise.
	AllBlocks bool `yaml:"all_blocks"`
	// Ranks and Nodes are the layout that it was tuned on. Without them it is for any.
	Ranks int `yaml:"ranks" min:"1" max:"16777216"`
	Nodes int `yaml:"nodes" min:"1" max:"16777216"`
	// FromRanks and BelowRanks bound the communicators of a rule that has no layout.
	FromRanks  int `yaml:"from_ranks"`
	BelowRanks int `yaml:"below_ranks" min:"2"` // 0 is no bound
	// Named rules are for calls that name their algorithm. They serve [Auto] only where no other rule does.
	Named bool `yaml:"named"`

	Method `yaml:",inline"`
}

// Method is all that can be chosen about a collective.
type Method struct {
	Shape `yaml:",inline"`

	Segment int64 `yaml:"segment" unit:"size"`
	// Levels, from the bottom, are the groupers of a [Hierarchical] method and what each
	// runs. The network is always the last. Without any, the parameters decide.
	Levels []Level `yaml:"levels" maxlen:"8"`
}

// Shape is an algorithm with its radices. What is left out is as the parameters say.
type Shape struct {
	Algorithm string `yaml:"algorithm"`
	Radix     []int  `yaml:"radix" maxlen:"64" min:"1" max:"16777216"`
	// RadixOut is that of the way down a barrier or allreduce, if it differs.
	RadixOut []int `yaml:"radix_out" maxlen:"64" min:"2" max:"16777216"`
}

// Level is a grouper, and what its groups run.
type Level struct {
	Grouper string `yaml:"level" required:"true"`
	// Messages has a level within a node send messages, as most MPI libraries do, and use no shared buffers.
	Messages bool `yaml:"messages"`

	Shape `yaml:",inline"`
}

// Out returns the radices of the way down.
func (s Shape) Out() []int {
	if len(s.RadixOut) > 0 {
		return s.RadixOut
	}
	return s.Radix
}

// String gives the shape as in "kary 4/8": the radix on the way up, then down.
func (s Shape) String() string {
	text := s.Algorithm
	if len(s.Radix) > 0 {
		text += " " + radixText(s.Radix)
	}
	if len(s.RadixOut) > 0 {
		if len(s.Radix) == 0 {
			text += " "
		}
		text += "/" + radixText(s.RadixOut)
	}
	return strings.TrimSpace(text)
}

func radixText(radix []int) string {
	if len(radix) == 1 {
		return fmt.Sprint(radix[0])
	}
	return strings.ReplaceAll(fmt.Sprint(radix), " ", ",")
}

// String gives the method as in "node kary 4/8; network exchange [4,4,6]; segment 8KiB".
func (m Method) String() string {
	var parts []string
	for _, level := range m.Levels {
		text := strings.TrimSpace(level.Grouper + " " + level.String())
		if level.Messages {
			text += " by messages"
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 || len(m.Radix) > 0 {
		parts = slices.Insert(parts, 0, m.Shape.String())
	}
	if m.Segment > 0 {
		parts = append(parts, "segment "+param.FormatSize(m.Segment))
	}
	return strings.Join(parts, "; ")
}

// String gives the calls that the rule is for, as in "bcast from 1KiB on 64 ranks (2 nodes)".
func (r Rule) String() string {
	text := r.Op.String()
	if r.From > 0 {
		text += " from " + param.FormatSize(r.From)
	}
	if r.Below > 0 {
		text += " below " + param.FormatSize(r.Below)
	}
	if r.AllBlocks && r.From+r.Below > 0 {
		text += " in all"
	}
	switch {
	case r.Ranks > 0:
		text += " on " + layoutText(r.Ranks, r.Nodes)
	case r.BelowRanks > 0:
		text += fmt.Sprintf(" on %d to %d ranks", max(r.FromRanks, 1), r.BelowRanks-1)
	case r.FromRanks > 0:
		text += fmt.Sprintf(" on %d ranks or more", r.FromRanks)
	}
	return text
}

func layoutText(ranks, nodes int) string {
	if nodes == 1 {
		return fmt.Sprintf("%d ranks (1 node)", ranks)
	}
	return fmt.Sprintf("%d ranks (%d nodes)", ranks, nodes)
}

// Covers reports whether a size is in the rule's range.
func (r Rule) Covers(bytes int64) bool { return bytes >= r.From && (r.Below == 0 || bytes < r.Below) }

func (r Rule) coversRanks(ranks int) bool {
	return ranks >= r.FromRanks && (r.BelowRanks == 0 || ranks < r.BelowRanks)
}

// Overlaps reports whether some size, and some number of ranks, is within the bounds of both rules.
func (r Rule) Overlaps(other Rule) bool {
	bytes, ranks := max(r.From, other.From), max(r.FromRanks, other.FromRanks)
	return r.coversRanks(ranks) && other.coversRanks(ranks) && (r.AllBlocks != other.AllBlocks || r.Covers(bytes) && other.Covers(bytes))
}
