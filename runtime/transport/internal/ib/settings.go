package ib

import (
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/param"
)

// Settings are the transport's parameters.
type Settings struct {
	Priority                                    int
	EagerLimit, RendezvousThreshold, StripeFrom int64

	Devices                      []string
	DeviceCount, Port, PortCount int
	GIDIndex, MTU                int
	PKey                         verbs.PKey
	ServiceLevel, TrafficClass   uint8
	RoCEOnly, Routed             bool

	ReadDepth, CQSize, SGE, SRQMax, SendWQE, RecvWQE SizeRequest

	UseSRQ, SRQSet, XRC, Blocking bool
	SRQSize, SRQLimit, Credits    int
	Timeout, RetryCount, RNRRetry int
	OnDemandThreshold             int
	OnDemandSet                   bool
	ConnectTimeout                host.Time
	CachedRegistrations           int
}

// SizeRequest is a size that a device may limit. If the user set it, that is an error;
// otherwise it is lowered.
type SizeRequest struct {
	Value int
	Set   bool
}

// maxPorts bounds the rails of an adapter, whose queue pairs one datagram must name.
const maxPorts = 8

var (
	priority = param.Int{Key: "verbs.priority", Default: 20, Max: 100,
		Help: "Priority of the verbs transport. The highest that reaches a peer carries its messages."}
	eagerLimit = param.Bytes{Key: "verbs.eager_limit", Default: 8 << 10, Max: 16 << 20, Env: []string{"MV2_IBA_EAGER_THRESHOLD"},
		Help: "Larger messages wait for a matching receive, and are then read by RDMA."}
	rendezvousThreshold = param.Bytes{Key: "verbs.rendezvous_threshold", Max: 16 << 20,
		Help: "A blocking send below this size is eager even above verbs.eager_limit, in fragments of that size. UCX has 256KiB."}
	devices = param.List{Key: "verbs.hca", Env: []string{"MV2_IBA_HCA"},
		Help: "Devices to use, by name. By default the best verbs.num_hcas that have a usable port: InfiniBand before Ethernet, then the fastest."}
	deviceCount = param.Int{Key: "verbs.num_hcas", Default: 1, Min: 1, Env: []string{"MV2_NUM_HCAS"},
		Help: "How many devices to use, at most 4. Large messages are striped over them by their rates."}
	port = param.Int{Key: "verbs.port", Default: -1, Min: 1, Unset: "-1", Env: []string{"MV2_DEFAULT_PORT"},
		Help: "Port to use on each device. By default the best verbs.num_ports usable ones."}
	portCount = param.Int{Key: "verbs.num_ports", Default: 1, Min: 1, Max: maxPorts, Env: []string{"MV2_NUM_PORTS"},
		Help: "How many ports of each device to use."}
	roceOnly = param.Bool{Key: "verbs.roce_only", Env: []string{"MV2_USE_IBOETH", "MV2_USE_RoCE"},
		Help: "Allows only RoCE ports."}
	gidIndex = param.Int{Key: "verbs.gid_index", Default: -1, Max: 255, Unset: "-1", Env: []string{"MV2_DEFAULT_GID_INDEX"},
		Help: "Entry of the GID table that addresses a RoCE port. By default one of the peer's type and subnet."}
	routed = param.Bool{Key: "verbs.roce_routed",
		Help: "Says that routers join the RoCE v2 subnets, so that ports need not share one."}
	pkey = param.Int{Key: "verbs.pkey", Max: 0xffff, Env: []string{"MV2_DEFAULT_PKEY"},
		Help: "Partition to run in, such as 0x8001. Ports that are not in it are not used. With 0, each port's first."}
	serviceLevel = param.Int{Key: "verbs.service_level", Max: 15, Env: []string{"MV2_DEFAULT_SERVICE_LEVEL"},
		Help: "Service level of every packet, by which switches choose its virtual lane. On RoCE it is the priority."}
	trafficClass = param.Int{Key: "verbs.traffic_class", Max: 255, Env: []string{"MV2_DEFAULT_TRAFFIC_CLASS", "UCX_IB_TRAFFIC_CLASS"},
		Help: "Traffic class of every packet: on RoCE v2, 4 times the DSCP. On InfiniBand, any but 0 adds a global header."}
	stripeFrom = param.Bytes{Key: "verbs.striping_threshold", Env: []string{"MV2_STRIPING_THRESHOLD"},
		Help: "Messages up to this size take only the first rail, as eager ones always do."}
	mtu = param.Bytes{Key: "verbs.mtu", Min: 256, Choices: []int64{256, 512, 1024, 2048, 4096}, Prefix: "IBV_MTU_", Env: []string{"MV2_DEFAULT_MTU"},
		Help: "Packet size. By default the port's active MTU. Two peers use the smaller of theirs."}
	readDepth = param.Int{Key: "verbs.qp_ous_rd_atom", Default: 16, Min: 1, Env: []string{"MV2_DEFAULT_QP_OUS_RD_ATOM"},
		Help: "RDMA reads in flight on one connection."}
	cqSize = param.Int{Key: "verbs.max_cq_size", Default: 40000, Min: minCQ, Env: []string{"MV2_DEFAULT_MAX_CQ_SIZE"},
		Help: "Entries of each adapter's completion queue. No more requests than this are ever posted."}
	sge = param.Int{Key: "verbs.max_sg_list", Default: 1, Min: 1, Env: []string{"MV2_DEFAULT_MAX_SG_LIST"},
		Help: "Scatter elements of each entry of a receive queue."}
	sendWQE = param.Int{Key: "verbs.max_send_wqe", Default: 576, Min: 1, Env: []string{"MV2_DEFAULT_MAX_SEND_WQE"},
		Help: "Entries of each connection's send queue. With no more than verbs.credits, a stream leaves no room for the packets that return credits."}
	recvWQE = param.Int{Key: "verbs.max_recv_wqe", Default: 128, Min: minRecvWQE, Env: []string{"MV2_DEFAULT_MAX_RECV_WQE"},
		Help: "Entries of each connection's receive queue, when there is no shared one."}
	useSRQ = param.Bool{Key: "verbs.use_srq", Default: true, Env: []string{"MV2_USE_SRQ"},
		Help: "Gives each adapter one shared receive queue, in place of buffers for each peer."}
	srqMax = param.Int{Key: "verbs.srq_max_size", Default: 16384, Min: 1, Env: []string{"MV2_SRQ_MAX_SIZE"},
		Help: "Entries of the shared receive queue."}
	srqSize = param.Int{Key: "verbs.srq_size", Default: 256, Min: 1, Env: []string{"MV2_SRQ_SIZE"},
		Help: "Buffers on the shared receive queue at first. It grows with the peers that send, and doubles whenever it runs low."}
	srqLimit = param.Int{Key: "verbs.srq_limit", Default: 30, Env: []string{"MV2_SRQ_LIMIT"},
		Help: "Low-water mark of the shared receive queue. With 0 it never grows."}
	xrc = param.Bool{Key: "verbs.use_xrc", Env: []string{"MV2_USE_XRC"},
		Help: "Connects by XRC instead of RC, and turns the shared receive queue on and blocking off."}
	blocking = param.Bool{Key: "verbs.use_blocking", Env: []string{"MV2_USE_BLOCKING"},
		Help: "Sleeps on a completion channel instead of polling."}
	credits = param.Int{Key: "verbs.credits", Default: 512, Min: minWindow, Max: 4096, Env: []string{"MV2_PREPOST_DEPTH"},
		Help: "Messages that may be on their way to one peer before it has taken any in."}
	timeout = param.Int{Key: "verbs.timeout", Default: 14, Min: 1, Max: 31, Env: []string{"MV2_DEFAULT_TIME_OUT"},
		Help: "The wait for an acknowledgement is 4.096 µs times 2 to this power."}
	retryCount = param.Int{Key: "verbs.retry_count", Default: 7, Max: 7, Env: []string{"MV2_DEFAULT_RETRY_COUNT"},
		Help: "How often an unacknowledged request is sent again before RETRY_EXC_ERR."}
	rnrRetry = param.Int{Key: "verbs.rnr_retry", Default: 7, Max: 7, Env: []string{"MV2_DEFAULT_RNR_RETRY"},
		Help: "How often a send that found no receive buffer is tried again. 7 is for ever."}
	onDemand = param.Int{Key: "verbs.on_demand_threshold", Default: 256, Env: []string{"MV2_ON_DEMAND_THRESHOLD"},
		Help: "Jobs of more ranks connect each pair at its first message; others, and iWARP, at start-up. On emu that takes time only if this is set."}
	connectTimeout = param.Duration{Key: "verbs.connect_timeout", Default: 180 * host.Second, Min: host.Microsecond, Max: 86400 * host.Second, Bare: host.Second,
		Help: "How long a peer may take to answer the request for a connection."}
	cachedRegistrations = param.Int{Key: "verbs.registration_cache", Default: 16, Max: 4096,
		Help: "Users' buffers that stay registered between messages. Use 0 if the program unmaps buffers that it has sent."}
)

// What messages call the parameters.
var (
	devicesName     = name(devices)
	deviceCountName = name(deviceCount)
	portName        = name(port)
	portCountName   = name(portCount)
	roceOnlyName    = name(roceOnly)
	gidIndexName    = name(gidIndex)
	pkeyName        = name(pkey)
	mtuName         = name(mtu)
	readDepthName   = name(readDepth)
	cqSizeName      = name(cqSize)
	sgeName         = name(sge)
	sendWQEName     = name(sendWQE)
	recvWQEName     = name(recvWQE)
	useSRQName      = name(useSRQ)
	srqMaxName      = name(srqMax)
	xrcName         = name(xrc)
)

func name(d param.Decl) string {
	about := d.Describe()
	return about.Env[0] + " (" + about.Key + ")"
}

// Params returns the transport's declarations.
func Params() []param.Decl {
	return append([]param.Decl{
		priority, eagerLimit, rendezvousThreshold, devices, deviceCount, port, portCount, roceOnly, gidIndex, routed, pkey, mtu, stripeFrom,
		readDepth, cqSize, sge, sendWQE, recvWQE, useSRQ, srqMax, srqSize, srqLimit, xrc, credits,
	}, slices.Concat(RetryParams(), QoSParams(), DeviceParams())...)
}

// DeviceParams returns those of [Params] that matter only once a device is open.
func DeviceParams() []param.Decl {
	return []param.Decl{blocking, rnrRetry, onDemand, connectTimeout, cachedRegistrations}
}

// QoSParams returns those that only a real fabric's switches act on.
func QoSParams() []param.Decl { return []param.Decl{serviceLevel, trafficClass} }

// RetryParams returns those that count only when a message is lost.
func RetryParams() []param.Decl { return []param.Decl{timeout, retryCount} }

// ReadSettings reads the values of [Params].
func ReadSettings(v *param.Values) Settings {
	requested := func(d param.Int) SizeRequest { return SizeRequest{d.Get(v), d.IsSet(v)} }
	s := Settings{
		Priority: priority.Get(v), EagerLimit: eagerLimit.Get(v), RendezvousThreshold: rendezvousThreshold.Get(v), StripeFrom: stripeFrom.Get(v),
		DeviceCount: deviceCount.Get(v), Port: port.Get(v), PortCount: portCount.Get(v),
		GIDIndex: gidIndex.Get(v), MTU: int(mtu.Get(v)), RoCEOnly: roceOnly.Get(v), Routed: routed.Get(v),
		PKey: verbs.PKey(pkey.Get(v)), ServiceLevel: uint8(serviceLevel.Get(v)), TrafficClass: uint8(trafficClass.Get(v)),
		ReadDepth: requested(readDepth), CQSize: requested(cqSize), SGE: requested(sge), SRQMax: requested(srqMax),
		SendWQE: requested(sendWQE), RecvWQE: requested(recvWQE),
		UseSRQ: useSRQ.Get(v), SRQSet: useSRQ.IsSet(v), XRC: xrc.Get(v), Blocking: blocking.Get(v) && !xrc.Get(v),
		SRQSize: srqSize.Get(v), SRQLimit: srqLimit.Get(v), Credits: credits.Get(v),
		Timeout: timeout.Get(v), RetryCount: retryCount.Get(v), RNRRetry: rnrRetry.Get(v),
		OnDemandThreshold: onDemand.Get(v), OnDemandSet: onDemand.IsSet(v), ConnectTimeout: connectTimeout.Get(v),
		CachedRegistrations: cachedRegistrations.Get(v),
	}
	for _, entry := range devices.Get(v) {
		// Upstream puts colons between names, and says "nohca" for any device.
		for device := range strings.SplitSeq(entry, ":") {
			if device != "" && device != "nohca" {
				s.Devices = append(s.Devices, device)
			}
		}
	}
	return s
}
