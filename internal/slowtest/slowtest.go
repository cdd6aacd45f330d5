// Package slowtest is the switch for the fits and searches that are too slow for make test.
//
// make test-accuracy sets SIMRUN_SLOW, and runs each test whose own body names this package.
package slowtest

import (
	"os"
	"testing"
)

// Enabled reports whether slow work is wanted, for a test that otherwise takes a sample of it.
func Enabled() bool { return os.Getenv("SIMRUN_SLOW") != "" }

// Need skips the test unless slow work is wanted.
func Need(t *testing.T) {
	t.Helper()
	if !Enabled() {
		t.Skip("slow: make test-accuracy runs it, as does SIMRUN_SLOW=1")
	}
}
