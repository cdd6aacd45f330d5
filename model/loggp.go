package model

import "github.com/simrun/simrun/sim"

// LogGP is the parameters of the textbook model, as LogGOPSim has them. Package
// model/loggp applies them.
type LogGP struct {
	Latency         sim.Time `yaml:"latency" default:"2500ns" max:"1000s" help:"L: time across the network."`
	Overhead        sim.Time `yaml:"overhead" default:"1500ns" max:"1000s" help:"o: CPU time of a message, at each end."`
	Gap             sim.Time `yaml:"gap" default:"1000ns" max:"1000s" help:"g: least time between messages through an adapter."`
	GapPerByte      PerByte  `yaml:"gap_per_byte" default:"6ns" help:"G: the adapter's time for each byte after the first."`
	OverheadPerByte PerByte  `yaml:"overhead_per_byte" default:"0ns" help:"O: CPU time for each byte after the first."`
	EagerLimit      Bytes    `yaml:"eager_limit" default:"65535" help:"S: a larger send is done only once a receive has matched it."`
}
