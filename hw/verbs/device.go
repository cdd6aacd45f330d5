package verbs

import "net/netip"

// Device is an entry of the device list.
type Device struct {
	Name      string
	GUID      uint64
	Transport Transport
}

// Transport is the family of a device. RoCE is [TransportIB] with [LinkEthernet].
type Transport int

// The transports.
const (
	TransportIB    Transport = 0
	TransportIWARP Transport = 1
)

// DeviceAttr is a device's identity and limits.
type DeviceAttr struct {
	Firmware               string
	GUID                   uint64
	VendorID, VendorPartID uint32
	Caps                   DeviceCaps
	Atomics                bool
	Ports, CompVectors     int

	MaxMRSize                    uint64
	MaxQP, MaxQPWR, MaxSGE       int
	MaxCQ, MaxCQE                int
	MaxMR, MaxPD, MaxAH          int
	MaxQPRdAtom, MaxQPInitRdAtom int
	MaxSRQ, MaxSRQWR, MaxSRQSGE  int
	MaxMW, MaxMcastGroups        int

	// ClockKHz is the rate of [WC.Timestamp], or 0 if the device gives none.
	ClockKHz uint64
}

// DeviceCaps is a set of ibv_device_cap_flags.
type DeviceCaps uint32

// Some capabilities.
const (
	CapPortActiveEvent DeviceCaps = 1 << 10
	CapRCRNRNAKGen     DeviceCaps = 1 << 12
	CapMemWindow       DeviceCaps = 1 << 17
	CapXRC             DeviceCaps = 1 << 20
	CapMemWindowType2B DeviceCaps = 1 << 24
)

// PortAttr is the state of a port.
type PortAttr struct {
	State             PortState
	LinkLayer         LinkLayer
	MaxMTU, ActiveMTU MTU
	LID, SMLID        uint16
	GIDTableLen       int
	PKeyTableLen      int
	MaxMessage        uint32
	QKeyViolations    uint32
	// Width and Speed are libibverbs' codes; see [PortAttr.Rate].
	Width, Speed uint8
	PhysState    uint8
}

// Rate returns the nominal data rate in bits per second, or 0 for unknown codes.
func (p PortAttr) Rate() float64 {
	lanes := map[uint8]float64{1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
	gigabits := map[uint8]float64{1: 2, 2: 4, 4: 8, 8: 10, 16: 14, 32: 25, 64: 50, 128: 100}
	return lanes[p.Width] * gigabits[p.Speed] * 1e9
}

// PortState is a port's logical state.
type PortState int

// The states of a port.
const (
	PortDown PortState = iota + 1
	PortInit
	PortArmed
	PortActive
	PortActiveDefer
)

func (s PortState) String() string { return nameOf(int(s), "NOP DOWN INIT ARMED ACTIVE ACTIVE_DEFER") }

// LinkLayer is what a port speaks.
type LinkLayer uint8

// The link layers. Old drivers leave it unspecified, which means InfiniBand.
const (
	LinkUnspecified LinkLayer = iota
	LinkInfiniBand
	LinkEthernet
)

func (l LinkLayer) String() string { return nameOf(int(l), "unspecified InfiniBand Ethernet") }

// MTU is the code of a packet size.
type MTU int

// The packet sizes.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Bytes returns the size that m stands for.
func (m MTU) Bytes() int { return 128 << m }

// MTUOf returns the largest MTU of at most so many bytes, or MTU256.
func MTUOf(bytes int) MTU {
	m := MTU4096
	for m > MTU256 && m.Bytes() > bytes {
		m--
	}
	return m
}

// GID is a port's global address. RoCE v2 keeps an IP address in it.
type GID [16]byte

// Addr returns g as an IP address: an IPv4 one if it is mapped from one.
func (g GID) Addr() netip.Addr { return netip.AddrFrom16(g).Unmap() }

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// GIDType is the protocol of a GID table's entry.
type GIDType uint32

// The kinds of GID.
const (
	GIDTypeIB GIDType = iota
	GIDTypeRoCEv1
	GIDTypeRoCEv2
)

func (t GIDType) String() string { return nameOf(int(t), "ib roce_v1 roce_v2") }

// GIDEntry is an entry of a port's GID table.
type GIDEntry struct {
	GID  GID
	Type GIDType
	// Subnet is the prefix of the network interface that has the address. It is the
	// zero Prefix where that cannot be found.
	Subnet netip.Prefix
}
