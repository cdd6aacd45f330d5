package failures_test

import (
	"fmt"
	"testing"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios/simtest"
)

// Under load, adaptive routes let a later message overtake an earlier one.
func TestMessagesMatchInOrderUnderAdaptiveRouting(t *testing.T) {
	simtest.Run(t, `
		cluster: {nodes: 12, link: {bandwidth: 10Gb/s}, topology: {kind: fat-tree, down: [4, 3], up: [2], routing: adaptive}}
		job: {ranks_per_node: 1}
		sweep: {backend: [sim, emu], cluster.preset: [ib-edr, opa-100]}
	`, func(c *mpi.Comm) error {
		const count = 30
		var requests []*mpi.Request
		for i := range count {
			message := make([]int32, 1+(i*7+c.Rank())%3*500)
			message[0] = int32(i)
			requests = append(requests, mpi.Isend(c, message, (c.Rank()+5)%c.Size(), 0))
		}
		for i, in := 0, make([]int32, 1001); i < count; i++ {
			if _, err := mpi.Recv(c, in, mpi.AnySource, 0); err != nil {
				return err
			}
			if in[0] != int32(i) {
				return fmt.Errorf("receive %d holds message %d", i, in[0])
			}
		}
		return mpi.WaitAll(requests...)
	})
}
