// Heat is simrun with a program and an algorithm of its own:
//
//	go run ./examples/heat run examples/heat/heat.yaml
package main

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/cmd/simrun/app"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

func main() {
	app.MainWith(&mpi.Library{
		Programs:   map[string]mpi.Program{"heat": heat},
		Algorithms: []*schedule.Algorithm{{Op: schedule.Bcast, Name: "two_way", Round: twoWay}},
	})
}

// heat lets a hot spot spread round a ring of cells, of which each rank has a stretch,
// and checks after each step that no heat has been lost.
func heat(world *mpi.Comm) error {
	const steps, hot = 20, 1000.0
	n := max(1, int(world.StepBytes()/8))
	left, right := (world.Rank()+world.Size()-1)%world.Size(), (world.Rank()+1)%world.Size()
	cells, next := make([]float64, n+2), make([]float64, n+2) // with a neighbour's cell at each end
	if world.Rank() == 0 {
		cells[1] = hot
	}
	for range steps {
		if err := mpi.WaitAll(
			mpi.Irecv(world, cells[:1], left, 0), mpi.Irecv(world, cells[n+1:], right, 1),
			mpi.Isend(world, cells[n:n+1], right, 0), mpi.Isend(world, cells[1:2], left, 1),
		); err != nil {
			return err
		}
		total := []float64{0}
		for i := 1; i <= n; i++ {
			next[i] = (cells[i-1] + 2*cells[i] + cells[i+1]) / 4
			total[0] += next[i]
		}
		cells, next = next, cells
		world.Compute(mpi.Time(n) * mpi.Nanosecond)

		if err := mpi.Allreduce(world, total, total, mpi.Sum); err != nil {
			return err
		}
		if math.Abs(total[0]-hot) > 1e-6 {
			return fmt.Errorf("the ring holds %g, not %g", total[0], hot)
		}
	}
	return nil
}

// twoWay is a bcast that travels from the root both ways round a ring.
func twoWay(c *schedule.Call, round int, r *schedule.Round) bool {
	rankAt := func(distance int) int { return (c.Root + distance) % c.Size }
	me, half := (c.Rank-c.Root+c.Size)%c.Size, c.Size/2
	switch {
	case round == 0 && me > half:
		r.Recv(rankAt(me+1), c.Out())
	case round == 0 && me > 0:
		r.Recv(rankAt(me-1), c.Out())
	case round == 1:
		if me < half {
			r.Send(rankAt(me+1), c.Out())
		}
		if before := (me + c.Size - 1) % c.Size; before > half {
			r.Send(rankAt(before), c.Out())
		}
	}
	return round < 2
}
