package posix

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
)

func TestAFetchIsWholeWhateverItsOwnerDoes(t *testing.T) {
	for _, owner := range []string{"idle", "helping", "failing"} {
		lender, fetcher := open(t, Config{Rank: 0}), open(t, Config{Rank: 1})
		if err := fetcher.Attach(0, 0, create(t, lender)); err != nil {
			t.Fatal(err)
		}
		if handle := create(t, fetcher); owner == "helping" {
			if err := lender.Attach(1, 0, handle); err != nil {
				t.Fatal(err)
			}
		}
		data := make([]byte, 9<<20+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
		remote := lender.Expose(host.Bytes(data))
		var stop atomic.Bool
		var waiting sync.WaitGroup
		waiting.Go(func() {
			for owner != "idle" && !stop.Load() {
				lender.Await(shm.Addr{}, 1, 0)
			}
		})
		// Whether the owner gets a part is up to the scheduler, so go on until it has.
		for helped, i := false, 0; !t.Failed() && (i < 6 || !helped && owner != "idle"); i++ {
			size := []int{len(data) - 3, 2 * smallestPart, 2*smallestPart + 1, 1 << 20, 3<<20 - 1, 1}[i%6]
			got := make([]byte, size+1)
			if err := fetcher.Fetch(host.Bytes(got[:size]), 0, remote+3); err != nil || !bytes.Equal(got[:size], data[3:][:size]) || got[size] != 0 {
				t.Errorf("%d bytes from an owner that is %s: other data, %v", size, owner, err)
			}
			helped = helped || fetcher.owners[0].header.fetch.written.Load() > 0
		}
		stop.Store(true)
		waiting.Wait()
	}
}
