// Package scenarios holds the scenarios that simrun ships, and opens them and your own.
package scenarios

import (
	"errors"
	"io/fs"
	"os"

	"github.com/simrun/simrun/internal/scenario"
)

// Scenario is one point of a scenario file, decoded and checked.
type Scenario = scenario.Scenario

// Open parses a file or, if there is none at that path, the shipped scenario of that name.
func Open(path string) (*scenario.Document, error) {
	info, err := os.Stat(path)
	if text, shipped := source(path); shipped && (err != nil || info.IsDir()) {
		return scenario.Parse(path, text)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &scenario.Error{File: path, Message: "no such file; " + shippedHint(path)}
	}
	return scenario.Open(path)
}

// Load returns the scenario of a file, or of a shipped name, without its sweep.
func Load(path string) (*Scenario, error) {
	d, err := Open(path)
	if err != nil {
		return nil, err
	}
	return d.Scenario()
}

// Read returns the scenario that a text describes, without its sweep.
func Read(text string) (*Scenario, error) { return scenario.Read(text) }
