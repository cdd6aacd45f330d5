package topology

// An address holds a node in its low bits, and above them which of its ports is meant.
const nodeBits = 22

func splitAddress(address int32) (node, port uint32) {
	return uint32(address) & (MaxNodes - 1), uint32(address) >> nodeBits
}

// attachInOrder places a port where each switch takes perSwitch consecutive nodes.
// On a switch the nodes' first ports come first, then its cables, then the further ports.
func attachInOrder(node, port, perSwitch, cables int) Attachment {
	at := 1 + node%perSwitch + port*perSwitch
	if port > 0 {
		at += cables
	}
	return Attachment{Switch: int32(node / perSwitch), Port: int32(at), Address: int32(port<<nodeBits | node)}
}
