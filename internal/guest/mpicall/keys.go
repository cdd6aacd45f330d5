//go:build linux

package mpicall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/simrun/simrun/dropin/wire"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
)

// The types of values, as PMIx numbers them.
const (
	pmixBool       = 1
	pmixString     = 3
	pmixUint16     = 13
	pmixUint32     = 14
	pmixByteObject = 27
)

// keyStore is what a launcher knows: the job's layout, and what ranks have put there for each other.
type keyStore struct {
	slots   []scenario.Slot
	appOf   func(rank int) int
	scratch string
	// nodeOf numbers the job's nodes from 0, in the order of their first ranks.
	nodeOf  []uint16
	ranksOn [][]int

	mutex  sync.Mutex
	values map[wire.Key]wire.Value
	bytes  int
}

// mostStored bounds what ranks can make simrun remember.
const mostStored = 1 << 30

func newKeyStore(slots []scenario.Slot, appOf func(rank int) int, scratch string) *keyStore {
	k := &keyStore{slots: slots, appOf: appOf, scratch: scratch, values: map[wire.Key]wire.Value{}}
	numbers := map[int32]uint16{}
	for rank, slot := range slots {
		node, known := numbers[slot.Node]
		if !known {
			node = uint16(len(numbers))
			numbers[slot.Node] = node
			k.ranksOn = append(k.ranksOn, nil)
		}
		k.nodeOf = append(k.nodeOf, node)
		k.ranksOn[node] = append(k.ranksOn[node], rank)
	}
	return k
}

func (k *keyStore) neighbours(rank int) []int { return k.ranksOn[k.nodeOf[rank]] }

func (k *keyStore) put(key wire.Key, value wire.Value) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.bytes += wire.TextSize + len(value.Bytes)
	if k.bytes > mostStored {
		return errors.New("the ranks have given their launcher more than 1 GiB of keys")
	}
	k.values[key] = value
	return nil
}

func (k *keyStore) stored(key wire.Key) wire.Value {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.values[key]
}

func number(pmixType, n int) wire.Value { return wire.Value{Type: pmixType, Number: uint64(n)} }

func text(s string) wire.Value { return wire.Value{Type: pmixString, Bytes: []byte(s)} }

// get answers a rank's PMIx_Get. A key of no rank is about the job, or the asker's node.
func (k *keyStore) get(key wire.Key, asker int, world *hostemu.World) wire.Value {
	rank := key.Rank
	if rank < 0 || rank >= len(k.slots) {
		rank = asker
	}
	local := k.neighbours(rank)
	switch key.Name {
	case "pmix.job.size", "pmix.univ.size", "pmix.max.size":
		return number(pmixUint32, len(k.slots))
	case "pmix.local.size":
		return number(pmixUint32, len(local))
	case "pmix.num.nodes":
		return number(pmixUint32, len(k.ranksOn))
	case "pmix.nodeid":
		return number(pmixUint32, int(k.nodeOf[rank]))
	case "pmix.appnum":
		return number(pmixUint32, k.appOf(rank))
	case "pmix.lrank", "pmix.nrank":
		return number(pmixUint16, slices.Index(local, rank))
	case "pmix.hname":
		return text(world.Node(rank).Name())
	case "pmix.lpeers":
		names := make([]string, len(local))
		for i, peer := range local {
			names[i] = strconv.Itoa(peer)
		}
		return text(strings.Join(names, ","))
	case "pmix.locstr":
		at, node := k.slots[rank], world.Node(rank).Spec()
		cache := int(at.Core) / node.CoresSharing(ladder.Cache)
		domain := int(at.Core) / node.CoresSharing(ladder.NUMA)
		return text(fmt.Sprintf("SK%d:L3%d:L2%[3]d:L1%[3]d:CR%[3]d:HT%[3]d:NM%d", at.Socket, cache, at.Core, domain))
	case "pmix.tmpdir":
		return text(k.scratch)
	case "pmix.tdir.rmclean":
		return number(pmixBool, 1)
	case "simrun.nodes":
		nodes, _ := binary.Append(nil, binary.NativeEndian, k.nodeOf) // the type has a fixed size
		return wire.Value{Type: pmixByteObject, Bytes: nodes}
	}
	// What a rank keeps for itself about another is under a key of its own.
	if own := k.stored(wire.Key{Rank: asker, Name: fmt.Sprint(uint32(key.Rank), "/", key.Name)}); own.Type != 0 {
		return own
	}
	return k.stored(wire.Key{Rank: rank, Name: key.Name})
}
