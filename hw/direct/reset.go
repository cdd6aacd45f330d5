package direct

// Reset forgets the endpoint's requests and the messages that it has not taken in.
func (e *Endpoint) Reset() {
	*e = Endpoint{host: e.host, rank: e.rank, lane: e.lane}
}
