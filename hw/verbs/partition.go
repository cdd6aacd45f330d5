package verbs

import "fmt"

// PKey is a partition key: a partition's number, and a top bit for full membership of it.
type PKey uint16

// DefaultPKey is full membership of the partition that a subnet manager puts every port in.
const DefaultPKey PKey = 0xffff

const fullMember PKey = 0x8000

// Partition returns the partition's number. It is 0 in an empty entry of a table.
func (k PKey) Partition() int { return int(k &^ fullMember) }

// Full reports whether the key is a full member's.
func (k PKey) Full() bool { return k&fullMember != 0 }

// Admits reports whether the holders of two keys may talk: two limited members may not.
func (k PKey) Admits(other PKey) bool {
	return k.Partition() != 0 && k.Partition() == other.Partition() && (k.Full() || other.Full())
}

func (k PKey) String() string { return fmt.Sprintf("%#04x", uint16(k)) }

// PKeyQuerier is a [Context] that can read its ports' tables of partition keys, which
// [QPAttr.PKeyIndex] points into.
type PKeyQuerier interface {
	Context
	QueryPKey(port, index int) (PKey, error)
}
