package calibrate

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/simrun/simrun/internal/scenario"
)

// The marks that [Figure.mark] gives a figure that is not known exactly.
var (
	withinShare   = regexp.MustCompile(`^# fitted, within (\d+)%`)
	withinFactor  = regexp.MustCompile(`^# fitted loosely, within a factor of (\d+\.\d)`)
	unseenMark    = regexp.MustCompile(`^# assumed: the measurements do not show it`)
	numberAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(\pL.*)$`)
)

// unseenFactor is how well the fit takes a figure to be known before it sees any data.
const unseenFactor = 2

// Doubts returns the figures that a calibrated file marks as uncertain, each at one standard
// deviation below and above its value. It leaves out those that doc, the file with its edits, has changed.
func Doubts(file []byte, doc *scenario.Document) ([]scenario.Axis, error) {
	edited, err := doc.YAML()
	if err != nil {
		return nil, err
	}
	var before, now yaml.Node
	if yaml.Unmarshal(file, &before) != nil || yaml.Unmarshal(edited, &now) != nil {
		return nil, nil //nolint:nilerr // no calibration has written such a file
	}
	values := map[string]string{}
	eachScalar(&now, "", func(path string, n *yaml.Node) { values[path] = n.Value })
	var axes []scenario.Axis
	eachScalar(&before, "", func(path string, n *yaml.Node) {
		factor, parts := factorOf(n.LineComment), numberAndUnit.FindStringSubmatch(n.Value)
		if factor <= 1 || parts == nil || values[path] != n.Value {
			return
		}
		value, _ := strconv.ParseFloat(parts[1], 64)
		scaled := func(by float64) string {
			if strings.HasSuffix(parts[2], "B") && !strings.Contains(parts[2], "/") {
				return strconv.FormatFloat(math.Ceil(value*by), 'f', -1, 64) + parts[2]
			}
			return strconv.FormatFloat(significant(value*by), 'f', -1, 64) + parts[2]
		}
		if value > 0 {
			axes = append(axes, scenario.Axis{Key: strings.TrimPrefix(path, "params."), Values: []string{scaled(1 / factor), scaled(factor)}})
		}
	})
	return axes, nil
}

// factorOf returns the uncertainty that a comment states, or 0.
func factorOf(comment string) (factor float64) {
	if m := withinShare.FindStringSubmatch(comment); m != nil {
		factor, _ = strconv.ParseFloat(m[1], 64)
		return 1 + factor/100
	}
	if m := withinFactor.FindStringSubmatch(comment); m != nil {
		factor, _ = strconv.ParseFloat(m[1], 64)
	}
	if unseenMark.MatchString(comment) {
		return unseenFactor
	}
	return factor
}

func eachScalar(n *yaml.Node, path string, visit func(path string, n *yaml.Node)) {
	if n.Kind == yaml.ScalarNode {
		visit(strings.TrimPrefix(path, "."), n)
	}
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.DocumentNode:
			eachScalar(child, path, visit)
		case n.Kind == yaml.SequenceNode:
			eachScalar(child, path+"."+strconv.Itoa(i), visit)
		case i%2 == 1:
			eachScalar(child, path+"."+strings.ToLower(n.Content[i-1].Value), visit)
		}
	}
}

// benchmarks says what determines the figures whose keys hold a text. The first that fits is taken.
var benchmarks = [...]struct{ text, benchmark string }{
	{"line", "a barrier by `simrun run --backend real` with algorithm: hierarchical"},
	{"handover", "osu_barrier and osu_bcast, linear, on a full node"},
	{"contention", "osu_bcast of large messages, linear, on a full node"},
	{"socket_bandwidth", "osu_mbw_mr on a full socket"},
	{"costs.socket", "osu_latency and osu_bw within a socket"},
	{"costs.cross", "osu_latency and osu_bw across sockets"},
	{"verbs.rendezvous_threshold", "osu_latency between two nodes, at every size"},
	{"shm", "osu_latency and osu_bw within a socket"},
	{"far_", "osu_latency between two nodes, from the socket without an adapter"},
	{"costs.network", "osu_latency, osu_bw and osu_mbw_mr between two nodes"},
	{"costs.doorbell", "osu_mbw_mr between two nodes"},
	{"costs.sdma", "osu_latency between two nodes, from 16 KiB"},
	{"costs.round", "osu_barrier, with a named algorithm, beside osu_latency"},
	{"costs.call", "osu_latency within a socket"},
	{"costs.probe", "osu_latency within a socket"},
	{"costs.", "osu_allreduce up to large sizes, with a named algorithm"},
	{"switch", "osu_latency between nodes on one switch, and on two"},
	{"link.", "osu_latency and osu_bw between two nodes"},
	{"adapters", "osu_latency and osu_mbw_mr between two nodes"},
	{"eager_limit", "osu_latency between two nodes, at every size"},
}

// Benchmark names the measurement that determines a figure, or returns "" if there is none.
func Benchmark(key string) string {
	for _, b := range benchmarks {
		if strings.Contains(strings.ReplaceAll(key, "inline", ""), b.text) {
			return b.benchmark
		}
	}
	return ""
}
