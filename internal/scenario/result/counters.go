package result

// Counters is what the devices and the fabric did in a whole run, timed or not.
type Counters struct {
	// Totals are summed over all ranks, by names such as "verbs.resent".
	Totals map[string]int64
	// Ports and Links leave out those that saw no message.
	Ports []Port
	Links []Link
}

// Port is the traffic of an adapter's port. Bytes include the packets' headers.
type Port struct {
	Name             string `json:"port"`
	SentMessages     int64  `json:"sent_messages"`
	SentBytes        int64  `json:"sent_bytes"`
	ReceivedMessages int64  `json:"received_messages"`
	ReceivedBytes    int64  `json:"received_bytes"`
	// Dropped counts the messages lost on its cable, either way.
	Dropped int64 `json:"dropped"`
	// CreditWait is that of its link to the switch.
	CreditWait Time `json:"credit_wait_us,omitzero"`
}

// Link is the traffic of one direction of a cable.
type Link struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Messages int64  `json:"messages"`
	Bytes    int64  `json:"bytes"`
	Dropped  int64  `json:"dropped"`
	// Busy is the time spent sending. Delay sums what the messages lost to others.
	Busy  Time `json:"busy_us"`
	Delay Time `json:"delay_us"`
	// CreditWait is the time in which it had packets to send and no credit, or was paused.
	// WaitsFor is the port of the next switch that mostly held it up.
	CreditWait Time   `json:"credit_wait_us,omitzero"`
	WaitsFor   string `json:"waits_for,omitempty"`
}

// Fault is what became of one of a scenario's faults.
type Fault struct {
	Kind string `json:"kind"`
	// Target reads like "link leaf1:7 (to node3 mlx5_0:1)".
	Target string `json:"target"`
	Fired  bool   `json:"fired"`
	Start  Time   `json:"start_us"`
	// End is 0 unless the fault ended before the run did.
	End Time `json:"end_us,omitzero"`
	// Hits counts the messages, pieces of work or ranks that it lost, slowed or killed.
	Hits int64 `json:"hits"`
}
