package app

import (
	"regexp"
	"strconv"
	"testing"
)

// The device test of the manual holds these figures to what Open MPI does under simrun mpirun.
func TestAProfiledProgramGainsWhatTunePredicts(t *testing.T) {
	const forecast = `(?s)solver took (\S+) µs.*expect (\d+) µs.* and (\d+) µs.*solver took (\S+) µs`
	found := regexp.MustCompile(forecast).FindStringSubmatch(readFile(t, checkout+"/docs/faster.md"))
	if found == nil {
		t.Fatal("the page does not show two runs and a forecast")
	}
	var micros [4]float64
	for i := range micros {
		micros[i], _ = strconv.ParseFloat(found[i+1], 64) // no number is 0, which fails below
	}
	// The forecast comes from built-in steps, so the library may beat it by a little.
	before, least, most, after := micros[0], 0.97*micros[1], micros[2], micros[3]
	if least == 0 || after < least || after > most || after > before/1.05 {
		t.Errorf("the program went from %.0f to %.0f µs, and the forecast was %.0f to %.0f", before, after, micros[1], most)
	}
}
