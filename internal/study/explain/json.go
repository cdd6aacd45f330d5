package explain

import (
	"encoding/json"
	"io"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
)

// version is the version of the JSON format.
const version = 1

// listedLinks is how many of the busiest links JSON has.
const listedLinks = 16

type document struct {
	Version int `json:"version"`
	side
	Versus *side `json:"versus,omitempty"`
}

type side struct {
	Settings string         `json:"settings,omitempty"`
	Outcome  result.Outcome `json:"outcome"`
	Seed     uint64         `json:"seed"`
	Rows     []rowObject    `json:"rows"`
	Warnings []string       `json:"warnings"`
	Errors   []string       `json:"errors"`
}

type rowObject struct {
	Op           string                         `json:"op"`
	Algorithm    string                         `json:"algorithm"`
	Nodes        int                            `json:"nodes"`
	Ranks        int                            `json:"ranks"`
	Bytes        int64                          `json:"bytes"`
	Swept        map[string]string              `json:"swept,omitempty"`
	Span         result.Time                    `json:"span_us"`
	Unexplained  string                         `json:"unexplained,omitempty"`
	ByLevel      map[timeline.Level]result.Time `json:"by_level,omitempty"`
	ByCause      map[Cause]result.Time          `json:"by_cause,omitempty"`
	Parts        []partObject                   `json:"parts"`
	Extrapolated result.Time                    `json:"extrapolated_us,omitzero"`
	Path         Path                           `json:"path,omitzero"`
	Tree         []Level                        `json:"tree,omitempty"`
	Elapsed      result.Time                    `json:"elapsed_us"`
	Links        []result.Link                  `json:"links,omitempty"`
	Congestion   []Congestion                   `json:"congestion,omitempty"`
}

type partObject struct {
	Level timeline.Level `json:"level"`
	Cause Cause          `json:"cause"`
	Time  result.Time    `json:"us"`
}

// WriteJSON writes the study as one object. Times are exact.
func (s *Study) WriteJSON(w io.Writer) error {
	d := document{Version: version, side: newSide(s.Points)}
	if s.Versus != nil {
		d.Versus = new(newSide([]*Explanation{s.Versus}))
		d.Versus.Settings = s.Change
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(d)
}

func newSide(points []*Explanation) side {
	all := Merge(points)
	s := side{Outcome: all.Outcome, Seed: all.Seed, Rows: []rowObject{}, Warnings: append([]string{}, all.Warnings...), Errors: []string{}}
	for _, e := range all.Errors {
		s.Errors = append(s.Errors, e.Error())
	}
	for _, point := range points {
		for i := range point.Rows {
			s.Rows = append(s.Rows, newRowObject(&point.Rows[i]))
		}
	}
	return s
}

func newRowObject(r *Row) rowObject {
	o := rowObject{
		Op: r.Op, Algorithm: r.Algorithm, Nodes: r.Nodes, Ranks: r.Ranks, Bytes: r.Bytes, Swept: map[string]string{},
		Span: r.Span, Unexplained: r.Unexplained, ByLevel: map[timeline.Level]result.Time{}, ByCause: map[Cause]result.Time{},
		Parts: []partObject{}, Extrapolated: r.Extrapolated, Path: r.Path, Tree: r.Levels,
		Elapsed: r.Elapsed, Links: r.Links[:min(len(r.Links), listedLinks)],
		Congestion: r.Congestion[:min(len(r.Congestion), listedLinks)],
	}
	for _, setting := range r.Swept {
		o.Swept[setting.Key] = setting.Value
	}
	if r.Unexplained != "" {
		return o
	}
	for c := range Causes {
		o.ByCause[c] = r.Parts.Cause(c)
	}
	for level := range timeline.Levels {
		o.ByLevel[level] = r.Parts.Level(level)
		for c, t := range r.Parts[level] {
			if t > 0 {
				o.Parts = append(o.Parts, partObject{level, Cause(c), t})
			}
		}
	}
	return o
}
