package launch

import (
	"io"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
)

// DescribeCables lists each cable of a scenario's cluster once, by the names that faults and counters use.
func DescribeCables(w io.Writer, s *scenario.Scenario) error {
	if s.Cluster.LogGP != nil {
		return s.Errorf("cluster.loggp", "this replaces the fabric, so there are no cables; remove it")
	}
	m, err := model.New(&s.Cluster, model.Config{})
	if err != nil {
		return err
	}
	p := new(page)
	p.heading("Cables")
	for c := range m.Cables {
		p.row(c.Name, c.Peer, param.FormatBandwidth(float64(c.Bandwidth)))
	}
	return p.writeTo(w)
}
