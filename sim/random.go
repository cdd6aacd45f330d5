package sim

// Stream is one entity's random numbers: SplitMix64, chosen for its 8 bytes of
// state. It is a math/rand/v2 Source.
type Stream struct{ state uint64 }

// NewStream returns the stream of one entity for one purpose. Streams that differ
// in any argument are independent.
func NewStream(seed uint64, purpose uint8, entity int) Stream {
	return Stream{state: mix(mix(seed) ^ uint64(purpose)<<56 ^ uint64(entity))}
}

// Uint64 returns the next 64 random bits.
func (s *Stream) Uint64() uint64 {
	s.state += golden
	return mix(s.state)
}

// Float64 returns a number in [0, 1).
func (s *Stream) Float64() float64 { return float64(s.Uint64()>>11) / (1 << 53) }

const golden = 0x9e3779b97f4a7c15

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
