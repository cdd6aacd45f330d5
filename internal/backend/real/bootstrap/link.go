// Package bootstrap joins the processes of a real run. Each rank holds one connection to a
// coordinator, which passes on what ranks tell each other outside the timed work, collects
// their reports, and stops them all when one fails, dies or when none gets any further.
//
// The coordinator is in the process that started the ranks or, under a launcher, in rank 0.
package bootstrap

import (
	"encoding/gob"
	"net"
	"sync"
	"time"
)

type kind uint8

const (
	// From a rank.
	offer      kind = iota // its part of a gather
	submission             // its part of one that only rank 0 hears
	note                   // a report for the coordinator's caller
	heartbeat              // it has done some work
	success                // its final report in this run
	failure

	// From the coordinator.
	begin
	gathered
	stop
	verdict

	// From either: its process is about to exit, which is no death.
	goodbye
)

// frame is one message on a link.
type frame struct {
	Kind  kind
	Parts [][]byte
	// StallTimeout comes with begin.
	StallTimeout time.Duration
}

func (f frame) data() []byte {
	if len(f.Parts) == 0 {
		return nil
	}
	return f.Parts[0]
}

// link is a connection between the coordinator and a rank.
type link struct {
	conn    net.Conn
	decoder *gob.Decoder

	mu      sync.Mutex
	encoder *gob.Encoder
}

func newLink(conn net.Conn) *link {
	return &link{conn: conn, decoder: gob.NewDecoder(conn), encoder: gob.NewEncoder(conn)}
}

// sendTimeout bounds a write to a process that has stopped reading.
const sendTimeout = 30 * time.Second

// send closes the link if it fails, so that the reader at each end reports the loss.
func (l *link) send(f frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn.SetWriteDeadline(time.Now().Add(sendTimeout)) != nil || l.encoder.Encode(f) != nil {
		_ = l.conn.Close()
	}
}

// read passes on frames until the link is lost.
func (l *link) read(handle func(frame)) {
	for {
		var f frame
		if l.decoder.Decode(&f) != nil {
			return
		}
		handle(f)
	}
}
