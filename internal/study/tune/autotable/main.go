// Command autotable derives the table behind the algorithm auto, and writes it as Go.
//
// The tuner proposes methods on a few layouts. All of them, and every flat algorithm, are
// then estimated at all sizes on many drawn layouts. For each band of sizes those are split into
// classes, each with one method for each range of sizes, so that they lose least to their best.
package main

import (
	"context"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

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
		group.Go(func() (err error) {
			tables[i], err = derive(ctx, op, *factor)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
	source, err := goSource(tables)
	if err == nil {
		err = os.WriteFile(*out, source, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// eventsFor returns what an op's drawn layouts may cost.
func eventsFor(op schedule.Op) float64 {
	switch op {
	case schedule.Barrier:
		return 6e6
	case schedule.Reduce, schedule.Scan, schedule.Exscan:
		return 70e6
	case schedule.Allgather, schedule.ReduceScatter:
		return 140e6
	}
	return 100e6
}

func derive(ctx context.Context, op schedule.Op, factor float64) (table, error) {
	methods, err := propose(ctx, op)
	if err != nil {
		return table{}, err
	}
	var surveys []*survey
	var events float64
	add := func(l layout) error {
		s, err := newSurvey(ctx, op, l, methods)
		if err == nil {
			surveys, events = append(surveys, s), events+s.events
		}
		return err
	}
	for _, l := range slices.Concat(landmarks(op), corners(op)) {
		if err := add(l); err != nil {
			return table{}, err
		}
	}
	fixed := events
	// Small layouts differ most from each other, and cost least, so they get a draw of their own.
	for i, d := range []struct {
		ranks  int
		events float64
	}{{mostDrawn(op), eventsFor(op)}, {smallRanks, eventsFor(op) / 4}} {
		random := rand.New(rand.NewPCG(trainingSeed, uint64(op)+uint64(i)<<32))
		for end := events + factor*d.events; events < end; {
			if err := add(drawCheaply(random, op, d.ranks)); err != nil {
				return table{}, err
			}
		}
	}
	t := fit(op, methods, surveys)
	log.Printf("%s: %d methods, %d layouts, %.0f+%.0f million events, %d classes; %s",
		op, len(methods), len(surveys), fixed/1e6, (events-fixed)/1e6, len(t.classes), t.summary())
	return t, nil
}
