package measurement_test

import (
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/study/measurement"
)

func TestARealRowGivesItsMedianUnlessThatIsDisturbed(t *testing.T) {
	const text = `op,bytes,avg_us,max_us,step,median_us,fastest_us,spread,disturbed
bcast,8,1.1,1.2,0,1,0.9,0.02,
bcast,16,7,8,0,2,0.9,0.02,outliers
bcast,32,7,8,0,5,0.9,0.02,preempted
`
	for statistic, want := range map[measurement.Statistic][]float64{"": {1, 2, 0}, measurement.Max: {1.2, 0, 0}} {
		f, err := measurement.Read("real.csv", strings.NewReader(text), measurement.Setup{Statistic: statistic})
		if err != nil || len(f.Warnings) > 0 {
			t.Fatal(err, f)
		}
		for i, row := range f.Rows {
			if row.Micros != want[i] || (want[i] == 0) != strings.Contains(row.Unusable, "disturbed") {
				t.Errorf("statistic %q: %+v, want %v", statistic, row, want[i])
			}
		}
	}
}
