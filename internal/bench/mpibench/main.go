// Mpibench is simrun with the programs pingpong, barrier and allreduce. They make the calls
// of peer/mpibench.c through runtime/mpi, as many as MPIBENCH_CALLS says.
package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/simrun/simrun/cmd/simrun/app"
	"github.com/simrun/simrun/runtime/mpi"
)

func main() {
	app.MainWith(&mpi.Library{Programs: map[string]mpi.Program{
		"pingpong":  repeated(pingpong),
		"barrier":   repeated(func(world *mpi.Comm, _, _ []int32) error { return mpi.Barrier(world) }),
		"allreduce": repeated(func(world *mpi.Comm, in, out []int32) error { return mpi.Allreduce(world, in, out, mpi.Sum) }),
	}})
}

func repeated(call func(world *mpi.Comm, in, out []int32) error) mpi.Program {
	return func(world *mpi.Comm) error {
		calls, err := strconv.Atoi(os.Getenv("MPIBENCH_CALLS"))
		if err != nil {
			return fmt.Errorf("MPIBENCH_CALLS: %w", err)
		}
		in, out := make([]int32, world.StepBytes()/4), make([]int32, world.StepBytes()/4)
		for i := range in {
			in[i] = 1 // or all its pages would be the kernel's one page of zeros
		}
		for i := 0; i < calls && err == nil; i++ {
			err = call(world, in, out)
		}
		return err
	}
}

func pingpong(world *mpi.Comm, in, out []int32) error {
	peer := 1 - world.Rank()
	if peer == 1 {
		if err := mpi.Send(world, in, peer, 0); err != nil {
			return err
		}
	}
	if _, err := mpi.Recv(world, out, peer, 0); err != nil || peer == 1 {
		return err
	}
	return mpi.Send(world, in, peer, 0)
}
