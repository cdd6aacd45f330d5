package transport

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// introduction is a rank's card, and memory for its neighbours to try.
type introduction struct {
	Card    Card
	Segment shm.Handle
	Sample  shm.Remote
	// Problem says why there is no segment. It matters only if there are neighbours.
	Problem string `json:",omitempty"`
}

const trialSize = 64

// exchangeCards probes, tries the neighbours' memory, and returns every rank's card.
func (s *Session) exchangeCards() ([]Card, error) {
	sample := make([]byte, 8)
	var exposed []func()
	defer func() {
		for _, withdraw := range exposed {
			withdraw()
		}
	}()
	met, err := step(s, func(r *Rank) (introduction, error) {
		hw := r.hardware
		in := introduction{Card: Card{Identity: Identify(hw.Host), Findings: Probe(hw, s.job.Settings)}}
		if !s.job.Settings.Allowed[Shm] {
			return in, nil
		}
		var err error
		if in.Segment, err = hw.Memory.Create(sm.TrialSegment, "sm_trial", trialSize); err != nil {
			in.Problem = err.Error()
		}
		in.Sample = hw.Memory.Expose(host.Bytes(sample))
		exposed = append(exposed, func() { hw.Memory.Withdraw(in.Sample) })
		return in, nil
	})
	if err != nil {
		return nil, err
	}
	neighbours := groupNeighbours(met)
	denials, err := step(s, func(r *Rank) (Denials, error) { return r.try(met, neighbours[met[r.rank].Card.Shm]) })
	if err != nil {
		return nil, err
	}
	cards := make([]Card, len(met))
	for rank := range cards {
		cards[rank] = met[rank].Card
		cards[rank].Denied = &denials[rank]
	}
	return cards, nil
}

// groupNeighbours returns for each address the lowest two ranks of each identity.
// What the kernel allows depends on those, so they stand for the rest.
func groupNeighbours(met []introduction) map[ShmAddress][]int {
	sizes, neighbours := map[Identity]int{}, map[ShmAddress][]int{}
	for rank := range met {
		c := &met[rank].Card
		sizes[c.Identity]++
		if sizes[c.Identity] <= 2 {
			neighbours[c.Shm] = append(neighbours[c.Shm], rank)
		}
	}
	return neighbours
}

func (r *Rank) try(met []introduction, neighbours []int) (d Denials, err error) {
	mine, memory := &met[r.rank], r.hardware.Memory
	if mine.Problem != "" && len(neighbours) > 1 {
		return d, errors.New(mine.Problem)
	}
	for _, peer := range neighbours {
		theirs := &met[peer]
		foreign := theirs.Card.Identity != mine.Card.Identity
		if peer == r.rank || mine.Segment == nil || theirs.Segment == nil || foreign && d.AttachForeign != "" {
			continue
		}
		switch err := memory.Attach(peer, sm.TrialSegment, theirs.Segment); {
		case err == nil:
			if err := memory.Fetch(host.Bytes(make([]byte, 8)), peer, theirs.Sample); err != nil {
				d.SingleCopy = cmp.Or(d.SingleCopy, anyRank(err))
			}
		case !foreign:
			d.Attach = cmp.Or(d.Attach, anyRank(err))
		default:
			d.AttachForeign = anyRank(err)
		}
	}
	return d, nil
}

var rankNumber = regexp.MustCompile(`rank \d+`)

// anyRank words a refusal without the neighbour that happened to be tried, so that all
// ranks with the same cause share one message.
func anyRank(err error) string { return rankNumber.ReplaceAllString(err.Error(), "another rank") }
