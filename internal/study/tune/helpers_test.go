package tune

import (
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
)

func study(t *testing.T, text string, o Options) *Study {
	t.Helper()
	doc, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(doc, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tuned(t *testing.T, text string, o Options) *Result {
	t.Helper()
	found, err := study(t, text, o).Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// forecast tunes a profile, and forecasts what its rules gain.
func forecast(t *testing.T, text string, o Options) (*Result, Forecast) {
	t.Helper()
	s := study(t, text, o)
	found, err := s.Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	forecasts, err := s.Forecasts(t.Context(), found.Rules)
	if err != nil {
		t.Fatal(err)
	}
	return found, forecasts[0]
}

// rowsUnder runs a scenario under some rules, as a user would.
func rowsUnder(t *testing.T, text string, rules ...coll.Rule) []result.Row {
	t.Helper()
	s, err := scenario.Read(text)
	if err != nil {
		t.Fatal(err)
	}
	s.Rules = rules
	return launch.Run(t.Context(), s, backend.Options{}).Rows
}
