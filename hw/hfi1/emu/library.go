// Package emu is libpsm2 on the model. Its matched queue is that of package direct,
// which charges PIO, SDMA and the rendezvous, so a simulation without it takes the same time.
//
// A rank sends through the first active port of those nearest to it.
package emu

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/model"
)

// Fabric is the PSM2 libraries of one job.
type Fabric struct {
	network   *direct.Network
	libraries []library
}

// New gives every rank of the world a library, of the version that its node has.
func New(w *hostemu.World) *Fabric {
	f := &Fabric{libraries: make([]library, w.Size())}
	f.network = direct.NewNetwork(w, (*router)(f))
	f.network.Arrived = f.arrived
	for rank := range f.libraries {
		f.libraries[rank] = library{fabric: f, host: w.Host(rank)}
	}
	return f
}

// Resend makes the libraries send lost messages again.
func (f *Fabric) Resend() { f.network.Resend(direct.PSM2Retries()) }

// Rest is [direct.Network.Rest].
func (f *Fabric) Rest() { f.network.Rest() }

// Loader returns a rank's way to its library.
func (f *Fabric) Loader(rank int) hfi1.Loader {
	return func() (hfi1.Library, error) {
		l := &f.libraries[rank]
		if l.spec().PSM2Version == "none" {
			return nil, errors.New("cannot load libpsm2: libpsm2.so.2: cannot open shared object file: No such file or directory")
		}
		return l, nil
	}
}

type library struct {
	fabric   *Fabric
	host     *hostemu.Host
	endpoint *endpoint // the latest, by which messages still on their way are routed
	open     bool
	opened   uint32
	users    int
	finished bool
}

func (l *library) spec() *model.NodeSpec { return l.host.Core.Node().Spec() }

func (l *library) Capabilities() hfi1.Capability {
	if slices.Compare(release(l.spec().PSM2Version), release(hfi1.RefCountRelease)) < 0 {
		return hfi1.MultiEndpoint
	}
	return hfi1.MultiEndpoint | hfi1.RefCount
}

// release returns the numbers of a version such as 11.2.185.
func release(version string) (numbers []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		numbers = append(numbers, n)
	}
	return numbers
}

func (l *library) Init() (hfi1.Version, error) {
	switch {
	case l.finished:
		return hfi1.Version{}, failure("psm2_init", hfi1.Finalized, host.NoPeer)
	case !slices.ContainsFunc(l.spec().Adapters, func(a model.AdapterSpec) bool { return a.OmniPath() }):
		return hfi1.Version{}, failure("psm2_init", hfi1.Internal, host.NoPeer)
	}
	l.users++
	return hfi1.Version{Major: 2, Minor: 2}, nil
}

func (l *library) Finalize() error {
	if l.users == 0 {
		return failure("psm2_finalize", hfi1.NotInitialized, host.NoPeer)
	}
	l.users--
	if l.Capabilities()&hfi1.RefCount == 0 {
		l.users = 0
	}
	l.finished = l.users == 0
	return nil
}

// failure words an error as libpsm2 11.2.185 does.
func failure(call string, code hfi1.Code, peer int) error {
	text := map[hfi1.Code]string{
		hfi1.BadParameter:     "Error in a function parameter",
		hfi1.NotInitialized:   "PSM has not been initialized by psm2_init",
		hfi1.Internal:         "PSM Unresolved internal error",
		hfi1.Timeout:          "Operation timed out",
		hfi1.TooManyEndpoints: "Exceeded supported amount of endpoints",
		hfi1.Finalized:        "PSM is in the finalized state",
		hfi1.Closed:           "Endpoint was closed",
		hfi1.DeviceFailure:    "Failure in initializing endpoint",
		hfi1.Unreachable:      "Endpoint could not be reached",
		hfi1.WrongJobKey:      "UUID key mismatch",
	}[code]
	return &hfi1.Error{Call: call, Code: code, Text: text, Peer: peer}
}
