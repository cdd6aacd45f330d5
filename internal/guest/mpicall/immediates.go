//go:build linux

package mpicall

import (
	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
)

// immediates holds the data that travels beside a message's tag, for which the endpoint has no
// room. Messages with one key arrive in order. The usual value, the sender's rank, takes no entry.
type immediates map[messageKey][]uint64

type messageKey struct {
	host.Envelope

	to int
}

func (im immediates) add(to int, e wire.Envelope) {
	key := messageKey{host.Envelope{Tag: tagOf(e.Tag, e.From), Size: e.Size}, to}
	if e.Immediate != uint64(e.From) || len(im) > 0 && im[key] != nil {
		im[key] = append(im[key], e.Immediate)
	}
}

func (im immediates) peek(to int, e host.Envelope) wire.Envelope {
	found := wire.Envelope{From: int(e.Tag.Source), Tag: uint64(e.Tag.Context)<<32 | uint64(e.Tag.User), Size: e.Size, Immediate: uint64(e.Tag.Source)}
	if values := im[messageKey{e, to}]; values != nil {
		found.Immediate = values[0]
	}
	return found
}

func (im immediates) take(to int, e host.Envelope) wire.Envelope {
	found, key := im.peek(to, e), messageKey{e, to}
	if values := im[key]; len(values) > 1 {
		im[key] = values[1:]
	} else {
		delete(im, key)
	}
	return found
}
