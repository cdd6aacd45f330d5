package direct

// Reset forgets the endpoint's requests and the messages that it has not taken in.
func (e *Endpoint) Reset() {
	delete(e.lane.queued, e.rank)
	*e = Endpoint{host: e.host, rank: e.rank, lane: e.lane}
}
