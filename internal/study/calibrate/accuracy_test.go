package calibrate

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/measurement"
)

// dataPath returns a path in the folder of other people's measurements.
func dataPath(t *testing.T, path string) string {
	root := os.Getenv("SIMRUN_DATA")
	if root == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	return filepath.Join(root, path)
}

func measured(t *testing.T, patterns ...string) (files []*measurement.File) {
	for _, pattern := range patterns {
		paths := must(filepath.Glob(dataPath(t, "data/"+pattern)))(t)
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			text := string(must(os.ReadFile(path))(t))
			files = append(files, must(measurement.Read(filepath.Base(path), strings.NewReader(text), measurement.Setup{}))(t))
		}
	}
	return files
}

func logSummary(t *testing.T, title string, r *compare.Result) {
	var text strings.Builder
	if err := r.WriteSummary(&text); err != nil || r.Overall.Rows != len(r.Rows) {
		t.Fatal(err, r.Refusals())
	}
	t.Logf("%s\n%s", title, &text)
}

func TestAccuracyOnRowsNotFitted(t *testing.T) {
	slowtest.Need(t)
	for _, c := range []struct {
		machine, title      string
		median, p90, regret float64
	}{
		{"orfeo", "ORFEO", 0.07, 0.2, 1.02},
		{"marenostrum5", "MareNostrum 5", 0.07, 0.4, 1.06},
		{"dane", "Dane", 0.3, 0.6, 1.1},
	} {
		t.Run(c.machine, func(t *testing.T) {
			scenario := must(os.ReadFile(dataPath(t, "scenarios/"+c.machine+".yaml")))(t)
			fit, judge := measured(t, "measured/"+c.machine+"-fit.csv"), measured(t, "measured/"+c.machine+"-judge.csv")
			r, fitted := calibrate(t, scenario, Options{}, fit...)
			judged, all := replay(t, fitted, judge...), replay(t, fitted, fit[0], judge[0])
			logSummary(t, "fitted rows", r.After)
			logSummary(t, "judged rows", judged)
			t.Logf("regret among all algorithms %.3f; judged before the fit %+v", all.Overall.Regret, replay(t, scenario, judge...).Overall)
			if got := judged.Overall; got.Median > c.median || got.P90 > c.p90 || all.Overall.Regret > c.regret {
				t.Errorf("want at most %+v", c)
			}
			plotAgreement(t, c.machine, c.title, judged)
		})
	}
}

func TestAccuracyOfPointToPointCurves(t *testing.T) {
	slowtest.Need(t)
	for fabric, c := range map[string]struct {
		preset string
		median float64 // of the collectives
	}{"csd3-ib": {"ib-edr", 0.35}, "csd3-roce": {"roce-100", 0.47}} {
		t.Run(fabric, func(t *testing.T) {
			folder := "benchmark-output/" + fabric
			files := measured(t, folder+"/Osu_latency.out", folder+"/Osu_b*w.out", folder+"/Osu_mbw_mr*", folder+"/IMB_PingPong.out")
			r, fitted := calibrate(t, []byte("cluster: {preset: "+c.preset+", nodes: 2, node: {cores_per_socket: 28}}"), Options{}, files...)
			logSummary(t, "fitted rows", r.After)
			for _, s := range r.After.Ops {
				if s.Median > 0.05 {
					t.Errorf("%+v", s)
				}
			}
			plotCurves(t, fabric, r.After)

			collectives := measured(t, folder+"/Osu_all*.out")
			for _, file := range collectives {
				for i := range file.Rows {
					file.Rows[i].Layout = measurement.Layout{Nodes: 2, Ranks: 64, RanksPerNode: 32}
				}
			}
			wantFromPairsAlone(t, replay(t, fitted, collectives...), c.median)
		})
	}
}

func wantFromPairsAlone(t *testing.T, r *compare.Result, median float64) {
	logSummary(t, "collectives, from point-to-point rows alone", r)
	if r.Overall.Median > median {
		t.Errorf("want a median error of at most %v", median)
	}
}

func TestAccuracyFromPingPongAlone(t *testing.T) {
	slowtest.Need(t)
	for machine, median := range map[string]float64{"orfeo": 0.1, "dane": 0.56} {
		t.Run(machine, func(t *testing.T) {
			fit := measured(t, "measured/"+machine+"-fit.csv")[0]
			fit.Rows = slices.DeleteFunc(fit.Rows, func(row measurement.Row) bool { return !row.PointToPoint() })
			_, fitted := calibrate(t, must(os.ReadFile(dataPath(t, "scenarios/"+machine+".yaml")))(t), Options{}, fit)
			wantFromPairsAlone(t, replay(t, fitted, measured(t, "measured/"+machine+"-judge.csv")...), median)
		})
	}
}

func TestAccuracyOfThePreset(t *testing.T) {
	slowtest.Need(t)
	scenario := must(os.ReadFile(dataPath(t, "scenarios/orfeo.yaml")))(t)
	checked := 0
	for _, row := range replay(t, scenario, measured(t, "measured/orfeo-fit.csv")...).Rows {
		if row.Op == "pingpong" && (row.Bytes == 8 || row.Bytes == 1<<20) {
			t.Logf("%s, %d bytes: %+.0f%%", row.MapBy, row.Bytes, 100*row.Deviation())
			checked++
			if math.Abs(row.Deviation()) > 0.25 {
				t.Errorf("line %d is off by more than 25%%", row.Line)
			}
		}
	}
	if checked < 6 {
		t.Errorf("only %d rows", checked)
	}
}

func TestAccuracyOfReadingAJobLog(t *testing.T) {
	slowtest.Need(t)
	log := measured(t, "benchmark-output/azure-hdr-job-log.out")[0]
	if want := 28*(24+23) + 3*19; len(log.Rows) != want || len(log.Warnings) > 0 {
		t.Errorf("%d rows, want %d; %q", len(log.Rows), want, log.Warnings)
	}
}
