package calibrate

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/simrun/simrun/internal/scenario"
)

// mark is the comment that a figure gets.
func (f *Figure) mark() string {
	switch {
	case f.Status == Held:
		return "assumed: " + f.Reason
	case f.Status == Unseen:
		return "assumed: the measurements do not show it"
	case f.Uncertainty == 0:
		return "fitted"
	case f.Status == Loose:
		return fmt.Sprintf("fitted loosely, within a factor of %.1f", math.Exp(f.Uncertainty))
	}
	return fmt.Sprintf("fitted, within %.0f%%", math.Ceil(100*math.Expm1(f.Uncertainty)))
}

// farOff is the factor from which a row was probably measured in another way than it is replayed.
const farOff = 3

// Findings says how good the fit is, and what the data could not determine.
func (r *Result) Findings() []string {
	before, after := r.Before.Overall, r.After.Overall
	findings := []string{fmt.Sprintf("On the %d rows that ran, the median error is %.1f%% (it was %.1f%%) and the 90th percentile %.1f%% (%.1f%%).",
		after.Rows, 100*after.Median, 100*before.Median, 100*after.P90, 100*before.P90)}
	findings = append(findings, r.implausible()...)
	for _, j := range r.Jobs {
		findings = append(findings, j.String())
	}
	for _, where := range r.After.Outliers(farOff) {
		findings = append(findings, fmt.Sprintf("%s: still off by more than a factor of %d; check the layout and the algorithm, or leave them out.", where, farOff))
	}
	short := strings.NewReplacer("cluster.costs.", "", adapterKey, "adapters.", "cluster.", "", "params.", "").Replace
	list := func(status Status, text string) {
		var keys []string
		for _, f := range r.Figures {
			if f.Status == status {
				keys = append(keys, short(f.Key))
			}
		}
		if keys != nil {
			findings = append(findings, text+strings.Join(keys, ", ")+".")
		}
	}
	list(Unseen, "The data could not determine these, which stay as assumed: ")
	list(Loose, "It determines these only loosely: ")
	for _, keys := range r.Confounded {
		findings = append(findings, "It shows these together better than apart: "+short(strings.Join(keys, ", "))+".")
	}
	return findings
}

// Scenario returns the calibrated scenario, in which each figure is marked.
func (r *Result) Scenario() ([]byte, error) {
	doc := r.doc
	s, err := doc.Scenario()
	if err != nil {
		return nil, err
	}
	marks := map[string]string{}
	for _, f := range r.Figures {
		if strings.HasPrefix(f.Reason, "set by ") {
			continue
		}
		for _, key := range pathsOf(s, f.Key) {
			marks[key] = f.mark()
			if swept(doc, key) || f.Status == Held && s.Has(key) {
				continue
			}
			if doc, err = doc.Set(key, f.Text); err != nil {
				return nil, err
			}
		}
	}
	if len(s.Workload) == 0 {
		if doc, err = doc.Set("workload", "[{op: allreduce, bytes: [8, 64KiB]}]"); err != nil {
			return nil, err
		}
	}
	text, err := doc.YAML()
	if err != nil {
		return nil, err
	}
	return annotate(text, marks, r.Findings())
}

func swept(doc *scenario.Document, key string) bool {
	return slices.ContainsFunc(doc.Axes(), func(a scenario.Axis) bool { return a.Key == strings.TrimPrefix(key, "params.") })
}

// pathsOf returns each place where a figure stands.
func pathsOf(s *scenario.Scenario, key string) []string {
	name, ofAdapters := strings.CutPrefix(key, adapterKey)
	if !ofAdapters {
		return []string{key}
	}
	var paths []string
	for i, node := range nodeSpecs(&s.Cluster) {
		list := "cluster.node.adapters"
		if i > 0 {
			list = fmt.Sprintf("cluster.overrides.%d.adapters", i-1)
		}
		for j := 0; j < len(node.Adapters) && (i == 0 || s.Has(list)); j++ {
			paths = append(paths, fmt.Sprint(list, ".", j, ".", name))
		}
	}
	return paths
}

const headline = "Calibrated by simrun."

// annotate puts a comment on the line of each marked path, and the findings at the top.
func annotate(text []byte, marks map[string]string, findings []string) ([]byte, error) {
	// The findings of an earlier calibration no longer hold.
	if bytes.HasPrefix(text, []byte("# "+headline)) {
		_, text, _ = bytes.Cut(text, []byte("\n\n"))
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	markBelow(root.Content[0], "", marks)
	var out bytes.Buffer
	for _, finding := range append([]string{headline}, findings...) {
		line := "#"
		for word := range strings.FieldsSeq(finding) {
			if len(line)+len(word) >= 100 {
				out.WriteString(line + "\n")
				line = "#  "
			}
			line += " " + word
		}
		out.WriteString(line + "\n")
	}
	out.WriteString("\n")
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&root), encoder.Close())
	return out.Bytes(), err
}

// markBelow reports whether it marked anything. What holds a mark takes a line for each entry.
func markBelow(n *yaml.Node, path string, marks map[string]string) (marked bool) {
	if mark, ok := marks[strings.TrimPrefix(path, ".")]; ok && n.Kind == yaml.ScalarNode {
		n.LineComment = mark
		return true
	}
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode:
			marked = markBelow(child, path+"."+strconv.Itoa(i), marks) || marked
		case i%2 == 1 && markBelow(child, path+"."+strings.ToLower(n.Content[i-1].Value), marks):
			marked = true
		}
	}
	if marked && n.Style&yaml.FlowStyle != 0 {
		n.Style = 0
		n.HeadComment = strings.TrimSpace(n.HeadComment + "\n" + n.LineComment)
		n.LineComment = ""
	}
	return marked
}
