package verbstest

import (
	"fmt"
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

func rnrRetry(count uint8) func(*verbs.QPAttr) {
	return func(attr *verbs.QPAttr) { attr.RNRRetry = count }
}

// took checks that a timer ran its course. A busy machine may be any amount late, and
// the kernel's tick may make it a little early.
func (f *fixture) took(observation string, elapsed, want time.Duration) {
	f.Helper()
	if elapsed < want*9/10 {
		f.Errorf("%s: took %v, want %v", observation, elapsed, want)
	}
}

func retryCases() []testCase {
	return []testCase{
		{27, "no receive and no retry", func(f *fixture) {
			a, _ := f.connect(shape{tune: rnrRetry(0)})
			a.post(a.request(verbs.OpSend, 8))
			f.settle("outcome", "A[RNR_RETRY_EXC_ERR] B[] ERR/RTS")
		}},
		{28, "no receive and three retries", func(f *fixture) {
			a, _ := f.connect(shape{tune: func(attr *verbs.QPAttr) { attr.RNRRetry, attr.MinRNRTimer = 3, 26 }})
			start := f.Now()
			a.post(a.request(verbs.OpSend, 8))
			end := f.settle("outcome", "A[RNR_RETRY_EXC_ERR] B[] ERR/RTS")
			f.took("three waits", end-start, 3*81920*time.Microsecond)
		}},
		{29, "no receive and endless retry", func(f *fixture) {
			a, b := f.connect(shape{})
			a.post(a.request(verbs.OpSend, 8))
			f.Pass(100 * time.Millisecond)
			f.settle("waiting", "A[] B[] RTS/RTS")
			b.receive(2, 8)
			f.settle("outcome", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{30, "peer destroyed", func(f *fixture) {
			a, b := f.create(shape{})
			b.destroy()
			for _, retries := range []uint8{0, 3} {
				a.attr.RetryCount = retries
				a.bringTo(verbs.QPRTS)
				start, name := f.Now(), fmt.Sprint(retries, " retries")
				a.post(a.request(verbs.OpSend, 8))
				end := f.settle(name, "A[RETRY_EXC_ERR] B[] ERR/gone")
				f.took(name, end-start, time.Duration(retries+1)*4096<<a.attr.Timeout)
			}
		}},
		{31, "seven retries are not endless", func(f *fixture) {
			a, b := f.connect(shape{tune: func(attr *verbs.QPAttr) { attr.RetryCount, attr.Timeout = 7, 11 }})
			b.destroy()
			a.post(a.request(verbs.OpSend, 8))
			f.Pass(400 * time.Millisecond) // six times what the eight tries take
			f.settle("outcome", "A[RETRY_EXC_ERR] B[] ERR/gone")
		}},
		{41, "write with immediate and no receive", func(f *fixture) {
			a, b := f.connect(shape{tune: rnrRetry(0)})
			a.post(a.request(verbs.OpWriteImm, 8))
			f.settle("outcome", "A[RNR_RETRY_EXC_ERR] B[] ERR/RTS")
			f.holds("target untouched", zeroed(b.memory))
		}},
	}
}
