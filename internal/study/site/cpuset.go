package site

import (
	"math/bits"
	"slices"
	"strings"
)

// cpuset is an hwloc bitmap of processors or NUMA nodes, from its lowest word. It is nil if the file gives none.
type cpuset []uint32

// maxCPUSetWords holds the 65,536 cores that a node may have, with eight threads each.
const maxCPUSetWords = 1 << 14

// parseCPUSet reads a bitmap such as 0x000000ff,,0xffffffff. An endless one, which starts with 0xf...f, counts as none.
func parseCPUSet(text string) cpuset {
	if text == "" || strings.Contains(text, "...") || strings.Count(text, ",") >= maxCPUSetWords {
		return nil
	}
	var set cpuset
	for _, word := range slices.Backward(strings.Split(strings.ToLower(text), ",")) {
		set = append(set, uint32(hex(strings.TrimPrefix(strings.TrimSpace(word), "0x"))))
	}
	return set
}

func (s cpuset) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount32(word)
	}
	return n
}

func (s cpuset) overlaps(other cpuset) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}
