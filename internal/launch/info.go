package launch

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/transport"
)

// DescribeHost writes what this binary can do on this host, as two ranks on it would
// find it. The values should include the environment's.
func DescribeHost(w io.Writer, values *param.Values) error {
	p := new(page)
	p.build()
	p.host(values)
	p.parameters(values)
	return p.writeTo(w)
}

// Describe writes what the ranks of a scenario would find and choose. That start-up
// would fail is part of the description, and no error.
func Describe(w io.Writer, s *scenario.Scenario, o backend.Options) error {
	j, err := backend.NewJob(s, o)
	if err != nil {
		return err
	}
	p := new(page)
	p.heading("Job")
	p.row("backend", s.Backend)
	p.row("cluster", fmt.Sprintf("%s, %d nodes", s.Cluster.Preset, s.Cluster.Nodes))
	p.row("ranks", fmt.Sprintf("%d on %d nodes", j.Size(), j.Placement.Nodes))
	if s.Backend == scenario.Real {
		p.build()
		p.host(s.Params)
		p.autoTable(coll.NewWorld(j.Settings, backend.AsPlaced{Placement: &j.Placement}))
	} else if err := p.cluster(j); err != nil {
		return err
	}
	p.parameters(s.Params)
	return p.writeTo(w)
}

// page is headings, each with aligned rows beneath it.
type page struct {
	out  table.Writer
	rows [][]table.Cell // under the last heading
}

func (p *page) heading(text string) {
	if p.out.Len() > 0 {
		p.out.Table("  ", append(p.rows, nil)...)
	}
	p.rows = nil
	p.out.Line(table.Plain.Of(text))
}

func (p *page) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.Join(strings.Fields(fmt.Sprint(cell)), " ")
	}
	p.rows = append(p.rows, table.Row(table.Left, texts...))
}

func (p *page) writeTo(w io.Writer) error {
	p.out.Table("  ", p.rows...)
	_, err := io.WriteString(w, p.out.String())
	return err
}

func (p *page) cluster(j *backend.Job) error {
	plan, layout, err := virtual.Survey(j)
	if plan == nil {
		return err
	}
	p.plan(plan, err)
	if err != nil {
		return nil //nolint:nilerr // the page has told of it
	}
	p.heading("Hierarchy")
	domains := 0
	for rank := range plan.Size() {
		domains = max(domains, plan.Domain(rank)+1)
	}
	if domains != j.Placement.Nodes {
		p.row(fmt.Sprintf("Sets of ranks that share memory: %d. Nodes: %d.", domains, j.Placement.Nodes))
	}
	world := coll.NewWorld(j.Settings, layout)
	if h, err := world.Hierarchy(); err != nil {
		p.row(err)
	} else {
		p.hierarchy(h.Groups())
	}
	p.autoTable(world)
	return nil
}

func (p *page) plan(plan *transport.Plan, failure error) {
	for _, d := range plan.Describe() {
		p.heading("Transports on " + d.Hosts)
		for _, c := range d.Components {
			p.row(c.Kind, fmt.Sprint("priority ", c.Priority), c.Status, c.Detail)
		}
		p.heading("Devices on " + d.Hosts)
		for _, device := range d.Devices {
			p.row(device.Name, device.Type+"; "+device.Detail)
			for _, port := range device.Ports {
				p.row(fmt.Sprintf("%s:%d", device.Name, port.Number), port.Use+" ("+port.Detail+")")
				for _, gid := range port.GIDs {
					p.row("", gid)
				}
			}
		}
		if len(d.Devices) == 0 {
			p.row("none")
		}
		for _, lowered := range d.Lowered {
			p.row("limit", lowered)
		}
	}
	if warnings := plan.Warnings(); len(warnings) > 0 {
		p.heading("Warnings")
		for _, warning := range warnings {
			p.row(warning)
		}
	}
	if failure != nil {
		p.heading("Start-up would fail")
		p.row(failure)
	}
}

// hierarchy gives each level a row, with its first group as an example.
func (p *page) hierarchy(groups []*subgroup.Group) {
	if len(groups) == 0 {
		p.row("one rank, so no group")
	}
	for len(groups) > 0 {
		first := groups[0]
		n := slices.IndexFunc(groups, func(g *subgroup.Group) bool { return g.Level != first.Level })
		if n < 0 {
			n = len(groups)
		}
		least, most := len(first.Members), len(first.Members)
		for _, g := range groups[:n] {
			least, most = min(least, len(g.Members)), max(most, len(g.Members))
		}
		sizes := fmt.Sprint(least)
		if most > least {
			sizes += fmt.Sprint(" to ", most)
		}
		const mostListed = 8
		members := strings.Trim(fmt.Sprint(first.Members[:min(len(first.Members), mostListed)]), "[]")
		if len(first.Members) > mostListed {
			members += " ..."
		}
		p.row(first.Level, words.Count(n, "group")+" of "+sizes, "first: ranks "+members)
		groups = groups[n:]
	}
}

func (p *page) autoTable(world *coll.Group) {
	p.heading("What auto runs on this layout, unless a radix or a hierarchy is set")
	p.row("op", "bytes", "setting")
	for _, rule := range world.AutoRules() {
		bytes := "any"
		if rule.Below > 0 {
			bytes = "<= " + param.FormatSize(rule.Below-1)
		} else if rule.From > 0 {
			bytes = "larger"
		}
		p.row(rule.Op, bytes, rule.Method)
	}
}

func (p *page) parameters(values *param.Values) {
	p.heading("Parameters")
	for _, s := range values.All() {
		value, source := s.Value, s.Source.String()
		if value == "" {
			value = "unset"
		}
		if s.Env != "" {
			source += " (" + s.Env + ")"
		}
		p.row(s.Key, value, source)
	}
}
