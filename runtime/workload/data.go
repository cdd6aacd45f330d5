package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// variants is how many sets of data the iterations take in turn. It is odd, so that a
// buffer left from a lap of a power-of-two ring holds the wrong one.
const variants = 3

// dataset says what every rank sends and what it should end with.
type dataset struct {
	spec  *Spec
	ranks int
	folds [variants]func() []byte
}

func newDataset(spec *Spec, ranks int) *dataset {
	d := &dataset{spec: spec, ranks: ranks}
	for variant := range d.folds {
		d.folds[variant] = sync.OnceValue(func() []byte { return d.fold(variant) })
	}
	return d
}

// generate writes the block that a rank puts at some index of its input.
func (d *dataset) generate(block []byte, rank, index, variant int) {
	var random rand.PCG
	random.Seed(uint64(rank)*variants+uint64(variant), uint64(index))
	if reducer := d.spec.Request.Reducer; reducer != nil && !d.anyBitsServe() {
		for ; len(block) > 0; block = block[reducer.Elem:] {
			d.putOperand(block[:reducer.Elem], random.Uint64())
		}
		return
	}
	// Each word follows from the one before by one multiply, as this fills gigabytes.
	word := random.Uint64()
	for ; len(block) >= 8; block = block[8:] {
		word = word*6364136223846793005 + 1442695040888963407
		binary.LittleEndian.PutUint64(block, word^word>>32)
	}
	for i := range block {
		block[i] = byte(random.Uint64())
	}
}

func (d *dataset) anyBitsServe() bool {
	op := d.spec.Operator
	return d.spec.Type < datatype.Float32 && (op == datatype.Sum || op == datatype.BitXor || op == datatype.Min || op == datatype.Max)
}

// putOperand writes an element such that a fold is exact in any order, and still depends
// on its operands when there are many.
func (d *dataset) putOperand(element []byte, bits uint64) {
	rare := bits>>8%uint64(2*d.ranks) == 0
	switch op := d.spec.Operator; {
	case d.spec.Type >= datatype.Float32:
		value := float64(int(bits%7) - 3)
		if op == datatype.Prod {
			value = float64(int(bits%2)*2 - 1)
		} else if op != datatype.Sum {
			value = float64(bits % (1 << 24))
		}
		bits = math.Float64bits(value)
		if len(element) == 4 {
			bits = uint64(math.Float32bits(float32(value)))
		}
	case op == datatype.Prod:
		bits |= 1
	case op == datatype.LogicalXor:
		bits %= 2
	case op == datatype.BitAnd && !rare:
		bits = math.MaxUint64
	case op == datatype.LogicalAnd && rare, (op == datatype.BitOr || op == datatype.LogicalOr) && !rare:
		bits = 0
	case op == datatype.LogicalAnd, op == datatype.LogicalOr:
		bits = 1
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(element, word[:])
}

// fold reduces all inputs one after another. A scan keeps every partial result.
func (d *dataset) fold(variant int) []byte {
	request := &d.spec.Request
	n, count := request.Bytes, 1
	if request.Op == schedule.ReduceScatter {
		count = d.ranks
	}
	var partials []byte
	sum, operand := make([]byte, n*int64(count)), make([]byte, n)
	for rank := range d.ranks {
		for index := range count {
			if block := sum[int64(index)*n:][:n]; rank == 0 {
				d.generate(block, rank, index, variant)
			} else {
				d.generate(operand, rank, index, variant)
				request.Reducer.Fold(block, block, operand)
			}
		}
		if request.Op >= schedule.Scan {
			partials = append(partials, sum...)
		}
	}
	if request.Op >= schedule.Scan {
		return partials
	}
	return sum
}

// poison fills an output before the call.
const poison = 0xa5

// buffers are one rank's payloads.
type buffers struct {
	in, out   []byte
	spare     []byte // for a block to compare with
	variant   int
	arguments arguments
}

// newBuffers puts memory behind an input and an output that have only sizes.
func newBuffers(in, out host.Buffer) *buffers {
	b := &buffers{in: make([]byte, in.Len()), out: make([]byte, out.Len())}
	b.arguments = newArguments(host.Bytes(b.in), host.Bytes(b.out))
	return b
}

func (b *buffers) fill(d *dataset, rank, variant int) {
	request := &d.spec.Request
	b.variant = variant
	for at := int64(0); at < int64(len(b.in)); at += request.Bytes {
		d.generate(b.in[at:][:request.Bytes], rank, int(at/request.Bytes), variant)
	}
	if d.spec.Kind == Collective && request.Op == schedule.Bcast && rank == request.Root {
		d.generate(b.out, rank, 0, variant)
	} else if len(b.out) > 0 {
		b.out[0] = poison
		for n := 1; n < len(b.out); {
			n += copy(b.out[n:], b.out[:n])
		}
	}
}

// check compares the output with what a sequential program gives.
func (b *buffers) check(d *dataset, rank int, partner partner) error {
	request := &d.spec.Request
	n := request.Bytes
	for at := int64(0); at < int64(len(b.out)); at += n {
		got, want := b.out[at:][:n], b.expected(d, rank, partner, int(at/n))
		if want == nil || bytes.Equal(got, want) {
			continue
		}
		i := 0
		for got[i] == want[i] {
			i++
		}
		return fmt.Errorf("byte %d of %d is %#02x and should be %#02x", at+int64(i), len(b.out), got[i], want[i])
	}
	return nil
}

// expected returns a block of the rank's output, or nil if it is not defined.
func (b *buffers) expected(d *dataset, rank int, partner partner, index int) []byte {
	request := &d.spec.Request
	n, from, fromIndex := request.Bytes, index, 0
	switch op := request.Op; {
	case d.spec.Kind == Bandwidth && partner.leads:
		return nil
	case d.spec.Kind != Collective:
		from = int(partner.rank)
	case op == schedule.Reduce || op == schedule.Allreduce:
		return d.folds[b.variant]()
	case op == schedule.Exscan && rank == 0:
		return nil
	case op == schedule.Exscan:
		return d.folds[b.variant]()[int64(rank-1)*n:][:n]
	case op.Reduces():
		return d.folds[b.variant]()[int64(rank)*n:][:n]
	case op == schedule.Bcast:
		from = request.Root
	case op == schedule.Scatter:
		from, fromIndex = request.Root, rank
	case op == schedule.Alltoall:
		fromIndex = rank
	}
	if int64(len(b.spare)) < n {
		b.spare = make([]byte, n)
	}
	d.generate(b.spare, from, fromIndex, b.variant)
	return b.spare
}
