// Command autotable derives the table behind the algorithm auto, and writes it as Go.
//
// The tuner proposes methods on a few layouts. All of them, and every flat algorithm, are
// then estimated at all sizes on many drawn layouts. For each band of sizes those are split into
// classes, each with one method for each range of sizes, so that they lose least to their best. The table is
// then probed on many more layouts, and fitted again with those on which it fails.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"github.com/simrun/simrun/runtime/schedule"
)

func main() {
	out := flag.String("out", "runtime/coll/autotable.go", "the file to write")
	factor := flag.Float64("effort", 1, "a factor for the events that are spent on drawn layouts")
	flag.Parse()
	log.SetFlags(0)
	debug.SetGCPercent(400) // many short simulations, and little that lasts
	tables := make([]table, len(schedule.Ops()))
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, op := range schedule.Ops() {
		if op == schedule.Exscan {
			continue
		}
		group.Go(func() (err error) {
			tables[i], err = derive(ctx, op, *factor)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
	// An exscan sends what a scan does.
	tables[schedule.Exscan] = tables[schedule.Scan]
	tables[schedule.Exscan].op = schedule.Exscan
	source, err := goSource(tables)
	if err == nil {
		err = os.WriteFile(*out, source, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// The shares of an op's events that go to drawn layouts, to small ones, and to each round of probes.
const (
	drawnShare, smallShare, probeShare = 0.3, 0.15, 0.14
	probeRounds                        = 6
)

// eventsFor returns what an op's drawn layouts and probes may cost.
func eventsFor(op schedule.Op) float64 {
	switch op {
	case schedule.Barrier:
		return 6e6
	case schedule.Reduce, schedule.Scan, schedule.Gather, schedule.Scatter:
		return 35e6
	case schedule.Allgather, schedule.ReduceScatter:
		return 120e6
	}
	return 70e6
}

func derive(ctx context.Context, op schedule.Op, factor float64) (table, error) {
	methods, err := propose(ctx, op)
	if err != nil {
		return table{}, err
	}
	var surveys []*survey
	var events float64
	add := func(l layout) error {
		s, err := newSurvey(ctx, op, l, methods, 0, len(sizesOf(op)))
		if err == nil {
			surveys, events = append(surveys, s), events+s.events
		}
		return err
	}
	for _, l := range landmarks(op) {
		if err := add(l); err != nil {
			return table{}, err
		}
	}
	fixed := events
	// Small layouts differ most from each other, and cost least, so they get a draw of their own.
	for i, d := range []struct {
		ranks  int
		events float64
	}{{mostDrawn(op), drawnShare * eventsFor(op)}, {smallRanks, smallShare * eventsFor(op)}} {
		random := rand.New(rand.NewPCG(trainingSeed, uint64(op)+uint64(i)<<32))
		for end := events + factor*d.events; events < end; {
			if err := add(drawCheaply(random, op, d.ranks)); err != nil {
				return table{}, err
			}
		}
	}
	t := fit(op, methods, surveys)
	report := fmt.Sprintf("%s: %d methods, %d layouts, %.0f+%.0f million events; probes failed:", op, len(methods), len(surveys), fixed/1e6, (events-fixed)/1e6)
	random := rand.New(rand.NewPCG(trainingSeed, uint64(op)+2<<32))
	for range probeRounds {
		found, err := t.probe(ctx, random, factor*probeShare*eventsFor(op))
		if err != nil {
			return table{}, err
		}
		surveys = append(surveys, found.failures...)
		t = fit(op, methods, surveys)
		report += fmt.Sprintf(" %d of %d,", len(found.failures), found.count)
	}
	log.Printf("%s %d classes", report, len(t.classes))
	return t, nil
}
