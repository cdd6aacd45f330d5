//go:build linux

package mpicall

import (
	"github.com/simrun/simrun/dropin/wire"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/scenario"
)

// Keys is the launcher's knowledge alone, for a job whose traffic takes another way.
type Keys struct {
	store *keyStore
	world *hostemu.World
}

// NewKeys returns the keys of a job that may keep files in scratch.
func NewKeys(slots []scenario.Slot, appOf func(rank int) int, scratch string, world *hostemu.World) *Keys {
	return &Keys{newKeyStore(slots, appOf, scratch), world}
}

// Put keeps a rank's value.
func (k *Keys) Put(key wire.Key, value wire.Value) error { return k.store.put(key, value) }

// Get answers a rank's PMIx_Get.
func (k *Keys) Get(key wire.Key, asker int) wire.Value { return k.store.get(key, asker, k.world) }

// Neighbours returns the ranks on a rank's node.
func (k *Keys) Neighbours(rank int) []int { return k.store.neighbours(rank) }
