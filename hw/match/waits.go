package match

import "github.com/simrun/simrun/hw/host"

// What a send may wait for.
const (
	AwaitsReceive = "a matching receive"
	AwaitsRoom    = "a connection or a credit"
)

// Waits is [host.Endpoint.Waits] for posted receives, and for sends that no receive has
// taken, whose Tag.Source is their destination.
func Waits[T any](posted, sends *Queue[T]) []host.Wait {
	var waits []host.Wait
	for receive := range posted.All() {
		peer := int(receive.Tag.Source)
		if receive.Mask.Source == 0 {
			peer = host.NoPeer
		}
		waits = append(waits, host.Wait{Peer: peer, What: "a message"})
	}
	for send := range sends.All() {
		waits = append(waits, host.Wait{Peer: int(send.Tag.Source), What: AwaitsReceive})
	}
	return waits
}
