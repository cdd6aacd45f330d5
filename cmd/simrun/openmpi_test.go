//go:build devices

package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/simrun/simrun/runtime/schedule"
)

type call struct {
	op    schedule.Op
	bytes int
}

// callsAtEachBoundary has each power of two, at which Open MPI's table may change, and the size below it.
func callsAtEachBoundary(ranks int) []call {
	const element, largest, mostHeld = 4, 1 << 20, 64 << 20
	calls := []call{{schedule.Barrier, 0}}
	for _, op := range schedule.Ops()[1:] {
		for bytes := 2 * element; bytes <= largest && (!op.Blockwise() || bytes*ranks*ranks <= mostHeld); bytes *= 2 {
			calls = append(calls, call{op, bytes - element}, call{op, bytes})
		}
	}
	return calls
}

// predict returns the traffic of some calls by the algorithm ompi-4.1, and what simrun prints.
func (m *mpiUser) predict(t *testing.T, keys string, calls []call) (traffic, output string) {
	keys += "\nworkload:"
	for _, c := range calls {
		keys += fmt.Sprintf("\n- {op: %s, algorithm: ompi-4.1, bytes: %d, type: int32, data: none}", c.op, c.bytes)
	}
	output = m.run(t, 0, m.simrun, "run", m.scenario(keys), "--traffic=ours.csv")
	return m.read("ours.csv"), output
}

// unlike returns the first of some calls in which Open MPI sends other messages than predicted.
func (m *mpiUser) unlike(t *testing.T, keys string, calls []call) (first call, found bool) {
	words := []string{"--traffic=theirs.csv", "timer"}
	for _, c := range calls {
		words = append(words, c.op.String(), strconv.Itoa(c.bytes))
	}
	m.mpirun(t, 0, keys, words...)
	if ours, _ := m.predict(t, keys, calls); ours == m.read("theirs.csv") {
		return call{}, false
	}
	if len(calls) == 1 {
		return calls[0], true
	}
	if first, found = m.unlike(t, keys, calls[:len(calls)/2]); found {
		return first, true
	}
	first, _ = m.unlike(t, keys, calls[len(calls)/2:])
	return first, true
}

// Each pair's messages and bytes are those of the library with no setting, in every call that simrun does not warn of.
// SIMRUN_OMPI_RANKS lists other numbers of ranks.
func (m *mpiUser) matchOwnChoices(t *testing.T) {
	for word := range strings.FieldsSeq(cmp.Or(os.Getenv("SIMRUN_OMPI_RANKS"), "2 3 4 7 8 16 33")) {
		ranks := must(strconv.Atoi(word))
		keys := fmt.Sprintf("cluster: {preset: ib-edr, nodes: %d}\njob: {ranks: %d, ranks_per_node: 8}", (ranks+7)/8, ranks)
		all := callsAtEachBoundary(ranks)
		_, output := m.predict(t, keys, all)
		calls := slices.DeleteFunc(slices.Clone(all), func(c call) bool {
			return regexp.MustCompile(fmt.Sprintf(`for the %s of %d bytes.* which simrun lacks`, c.op, c.bytes)).MatchString(output)
		})
		t.Logf("%d ranks: %d of %d calls are claimed to be exact", ranks, len(calls), len(all))
		if len(calls) < len(all)*4/5 {
			t.Errorf("on %d ranks simrun lacks too many of the picks:\n%s", ranks, output)
		}
		if c, found := m.unlike(t, keys, calls); found {
			t.Errorf("on %d ranks, a %s of %d bytes sends\n%s\nwhere simrun predicts\n%s", ranks, c.op, c.bytes, m.read("theirs.csv"), m.read("ours.csv"))
		}
	}
}
