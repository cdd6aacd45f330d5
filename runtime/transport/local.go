package transport

import "github.com/simrun/simrun/runtime/transport/internal/ib"

// ConnectsOnFirstUse reports whether verbs leaves pairs of local ranks to be connected later,
// by [Session.Connect] or [Job.OneThread]. A user who sets the threshold asks for handshakes instead.
func (s *Session) ConnectsOnFirstUse() bool {
	verbs := &s.job.Settings.Verbs
	return s.Plan.verbsUsed && s.Plan.Size() > verbs.OnDemandThreshold && !verbs.OnDemandSet
}

// Connect spares two local ranks the handshake of their first message. No rank may be running.
func (s *Session) Connect(a, b int) error {
	if s.Plan.Transport(a, b) != Verbs {
		return nil
	}
	return s.Ranks[a-s.job.First].verbs.Join(s.Ranks[b-s.job.First].verbs)
}

// sameThread is [ib.Config.SameThread].
func (s *Session) sameThread(rank int) *ib.Link {
	i := rank - s.job.First
	if !s.job.OneThread || i < 0 || i >= len(s.Ranks) || !s.ConnectsOnFirstUse() {
		return nil
	}
	return s.Ranks[i].verbs
}
