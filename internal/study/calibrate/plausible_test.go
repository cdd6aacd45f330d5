package calibrate

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/study/measurement"
)

func TestAnImplausibleFitNamesTheLikelyFile(t *testing.T) {
	const header = "op,nodes,bytes,usec\n"
	local := must(measurement.Read("local.csv", strings.NewReader(header+"pingpong,1,8,0.25\n"), measurement.Setup{}))(t)
	for rows, implausible := range map[string]bool{
		"pingpong,2,8,0.28\npingpong,2,64,0.31\npingpong,2,1024,0.55\n": true,
		"pingpong,2,8,1.1\npingpong,2,64,1.2\npingpong,2,1024,1.7\n":    false,
	} {
		remote := must(measurement.Read("remote.csv", strings.NewReader(header+rows), measurement.Setup{}))(t)
		doc, bench := benchOf(t, []byte(plain), local, remote)
		r, err := Calibrate(t.Context(), doc, bench, Options{Progress: io.Discard})
		findings := fmt.Sprint(err)
		if err == nil {
			findings = strings.Join(r.Findings(), "\n")
		}
		if strings.Contains(findings, "plausible. The likely cause is remote.csv") != implausible {
			t.Errorf("%s: %s", rows, findings)
		}
	}
}
