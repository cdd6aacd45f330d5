package ib

// Join connects two links of one process at once, with no greetings, unless either has begun
// to. Neither may be running on another thread. If the peer cannot make its end, the greetings
// of the first message find out why.
func (l *Link) Join(peer *Link) error {
	if l.peers.get(peer.Rank) != nil || peer.peers.get(l.Rank) != nil {
		return nil
	}
	ours, err := l.newConnection(peer.Rank)
	if err != nil {
		return err
	}
	theirs, err := peer.newConnection(l.Rank)
	if err != nil || peer.bind(theirs, ours.numbers()) != nil {
		return nil //nolint:nilerr // the peer's failure is its own to report
	}
	if err := l.bind(ours, theirs.numbers()); err != nil {
		return err
	}
	ours.open, theirs.open = true, true
	return nil
}

// ReturnCredits hands each peer, which must be of this process, the credits that it is owed. No rank may be running.
func (l *Link) ReturnCredits(linkOf func(rank int) *Link) {
	for _, c := range l.connected {
		if c.owed > 0 {
			linkOf(c.peer).peers.get(l.Rank).credits += c.owed
			c.owed = 0
		}
	}
}

// connectionTo returns the connection to a peer, which it starts if there is none.
func (l *Link) connectionTo(rank int) (*connection, error) {
	if c := l.peers.get(rank); c != nil {
		return c, nil
	}
	peer := l.SameThread(rank)
	if peer == nil || peer.peers.get(l.Rank) != nil {
		return l.newConnection(rank)
	}
	err := l.Join(peer)
	return l.peers.get(rank), err
}
