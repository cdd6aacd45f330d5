package calibrate

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/scenario"
)

func markedFile(t testing.TB) []byte {
	t.Helper()
	marks := map[string]string{}
	for key, f := range map[string]Figure{
		"cluster.link.latency":     {Status: Fitted, Uncertainty: math.Log(1.245)},
		"cluster.link.bandwidth":   {Status: Loose, Uncertainty: math.Log(1.6)},
		"cluster.link.header":      {Status: Unseen},
		"cluster.switch.latency":   {Status: Held, Reason: "kept"},
		"params.verbs.eager_limit": {Status: Fitted},
	} {
		marks[key] = f.mark()
	}
	file, err := annotate([]byte("{cluster: {link: {latency: 100ns, bandwidth: 80Gb/s, header: 25B}, switch: {latency: 90ns}}, params: {verbs.eager_limit: 8KiB}}"), marks, nil)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestDoubtsAreReadBackFromTheMarks(t *testing.T) {
	clean := string(markedFile(t))
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		doc, err := scenario.Parse("fitted.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got, err := Doubts([]byte(text), doc)
		want := []scenario.Axis{
			{Key: "cluster.link.latency", Values: []string{"80ns", "125ns"}},
			{Key: "cluster.link.bandwidth", Values: []string{"50Gb/s", "128Gb/s"}},
			{Key: "cluster.link.header", Values: []string{"13B", "50B"}},
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	}
}

func FuzzDoubts(f *testing.F) {
	f.Add(markedFile(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		doc, err := scenario.Parse("fitted.yaml", file)
		if err != nil {
			return
		}
		axes, _ := Doubts(file, doc)
		for _, axis := range axes {
			if len(axis.Values) != 2 {
				t.Errorf("%+v is no range", axis)
			}
		}
	})
}
