// Package floors has only tests. They hold the whole module to its layering, and
// keep the simulator's results from depending on the machine that runs it.
package floors
