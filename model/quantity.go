// Package model is the simulated machine: nodes, cores, adapters, ports, links and
// switches, and what their work costs. A [Cluster] describes one, and a [Machine]
// runs it on an event kernel.
package model

import "github.com/simrun/simrun/sim"

// Bytes is a size.
type Bytes int64

// Unlimited is the size of a limit that is not set.
const Unlimited Bytes = 1<<63 - 1

// Bandwidth is a rate in bytes per second.
type Bandwidth float64

// Gbps is one decimal gigabit per second.
const Gbps Bandwidth = 1e9 / 8

// PerByte is the time that one byte takes, in picoseconds.
type PerByte float64

// Fraction is a share of 1, written as a percentage.
type Fraction float64

// PerByte returns the time of one byte at rate b, or 0 if b is 0, which is no limit.
func (b Bandwidth) PerByte() PerByte {
	if b == 0 {
		return 0
	}
	return PerByte(float64(sim.Second) / float64(b))
}

// Of returns the time of n bytes.
func (p PerByte) Of(n int64) sim.Time {
	if t := float64(p) * float64(n); t < float64(sim.Horizon) {
		return sim.Time(t)
	}
	return sim.Horizon
}

// Span is the numbers from First to Last.
type Span struct{ First, Last int }

// Set is a set of nodes or ranks, written as in "3,8-9".
type Set []Span

// Contains reports whether n is in s.
func (s Set) Contains(n int) bool {
	for _, span := range s {
		if span.First <= n && n <= span.Last {
			return true
		}
	}
	return false
}
