package measurement

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/param"
)

// setupKeys are the columns of a CSV, and the keys of [ParseSetup], that describe a setup.
func setupKeys() []string {
	return []string{"nodes", "ranks", "ranks_per_node", "map_by", "algorithm", "radix", "segment", "window", "bidirectional", "whole_buffer", "sync", "statistic"}
}

// ParseSetup reads what a user states about a file, as in "nodes=1,map_by=socket".
func ParseSetup(text string) (Setup, error) {
	var s Setup
	for pair := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(pair, "=")
		key = fold(key)
		value = strings.TrimSpace(value)
		if !slices.Contains(setupKeys(), key) || value == "" {
			return s, fmt.Errorf("cannot read %q; write KEY=VALUE with one of %s", pair, strings.Join(setupKeys(), ", "))
		}
		if _, err := s.set(key, value); err != nil {
			return s, fmt.Errorf("%s: %w", key, err)
		}
	}
	return s, nil
}

// Section states the setup of the tables or rows that reach into some lines of a file.
type Section struct {
	First, Last int
	Setup
}

// statements are all that a user has stated of a file.
type statements struct {
	whole    Setup
	sections []Section
	used     []bool // by section
}

// of returns what was stated of some lines. Of two sections, the later counts.
func (s *statements) of(first, last int) Setup {
	given := s.whole
	for i, section := range s.sections {
		if section.First <= last && first <= section.Last {
			given, s.used[i] = section.Setup, true
		}
	}
	return given
}

// set reads the value of one of the setupKeys, and returns its plain spelling.
func (s *Setup) set(key, text string) (plain string, err error) {
	count := func(into *int) (string, error) {
		n, err := param.ParseInt(ungroup(text))
		if err == nil && (n < 1 || n > scenario.MaxRanks) {
			err = fmt.Errorf("%d is out of range; give 1 to %d", n, scenario.MaxRanks)
		}
		*into = n
		return fmt.Sprint(n), err
	}
	switch key {
	case "nodes":
		return count(&s.Nodes)
	case "ranks":
		return count(&s.Ranks)
	case "ranks_per_node":
		return count(&s.RanksPerNode)
	case "window":
		return count(&s.Window)
	case "map_by":
		plain, err = param.ParseChoice(text, []string{"core", "cache", "numa", "socket", "node"})
		s.MapBy = scenario.MapBy(plain)
	case "sync":
		plain, err = param.ParseChoice(text, []string{string(scenario.SyncAligned), string(scenario.SyncBarrier), string(scenario.SyncNone)})
		s.Sync = scenario.Sync(plain)
	case "statistic":
		plain, err = param.ParseChoice(text, []string{string(Avg), string(Max)})
		s.Statistic = Statistic(plain)
	case "bidirectional":
		s.Bidirectional, err = param.ParseBool(text)
		plain = fmt.Sprint(s.Bidirectional)
	case "whole_buffer":
		s.WholeBuffer, err = param.ParseBool(text)
		plain = fmt.Sprint(s.WholeBuffer)
		s.statesWholeBuffer = true
	case "algorithm":
		s.Algorithm = fold(text)
		plain = s.Algorithm
	case "segment":
		s.Segment, err = param.ParseSize(ungroup(text))
		plain = fmt.Sprint(s.Segment)
	case "radix":
		s.Radix, err = parseRadix(text)
		plain = FormatRadix(s.Radix)
	}
	return plain, err
}

func parseRadix(text string) ([]int, error) {
	var radix []int
	for _, part := range strings.FieldsFunc(ungroup(text), func(r rune) bool { return strings.ContainsRune("[], x", r) }) {
		k, err := param.ParseInt(part)
		if err != nil {
			return nil, err
		}
		if k < 1 || k > scenario.MaxRanks || len(radix) == 64 {
			return nil, errors.New("give a radix from 1, or up to 64 of them as in 4x4x6")
		}
		radix = append(radix, k)
	}
	return radix, nil
}

// FormatRadix writes the radices of the rounds, as in 4x4x6.
func FormatRadix(radix []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(radix), "[]"), " ", "x")
}

// complete replaces the fields that given states, and fills in those that have a default.
func (s *Setup) complete(given *Setup) {
	s.Nodes = cmp.Or(given.Nodes, s.Nodes)
	s.Ranks = cmp.Or(given.Ranks, s.Ranks)
	s.RanksPerNode = cmp.Or(given.RanksPerNode, s.RanksPerNode)
	s.MapBy = cmp.Or(given.MapBy, s.MapBy)
	s.Statistic = cmp.Or(given.Statistic, s.Statistic, Avg)
	s.Sync = cmp.Or(given.Sync, s.Sync)
	if given.statesWholeBuffer && s.Op == reduceScatter {
		s.WholeBuffer = given.WholeBuffer
	}
	if s.Op == Sendrecv || s.Op == Exchange {
		return
	}
	if !s.PointToPoint() {
		s.Algorithm = cmp.Or(given.Algorithm, s.Algorithm)
		s.Segment = cmp.Or(given.Segment, s.Segment)
		if given.Radix != nil {
			s.Radix = given.Radix
		}
		return
	}
	if s.JobRanks == 0 {
		s.Nodes = cmp.Or(s.Nodes, 2)
		s.Ranks = cmp.Or(s.Ranks, 2)
	}
	if s.Op == scenario.Bandwidth && s.Step == nil {
		s.Window = cmp.Or(given.Window, s.Window, 64)
		s.Bidirectional = given.Bidirectional || s.Bidirectional
	}
}

var separators = regexp.MustCompile(`[\p{Cc}\p{Zs}_-]+`)

// fold gives a name in lower case, with an underscore between its words.
func fold(name string) string {
	return strings.Trim(separators.ReplaceAllString(strings.ToLower(name), "_"), "_")
}
