package result_test

import (
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
)

func TestSamplesFollowTheOldColumns(t *testing.T) {
	samples := result.NewSamples([]result.Time{9e6, 1e6, 4e6, 2e6, 3e6})
	samples.Disturbed = result.WideSpread
	run := &result.Run{Rows: []result.Row{{Op: "barrier", Samples: samples}}}
	var out strings.Builder
	if err := run.WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	for _, end := range []string{",verified,step,median_us,fastest_us,spread,disturbed\n", ",0,3,1,0.667,wide spread\n"} {
		if !strings.Contains(out.String(), end) {
			t.Errorf("no line ends in %q:\n%s", end, &out)
		}
	}
}
