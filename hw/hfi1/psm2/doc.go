// Package psm2 is the real side of package hfi1. It loads libpsm2 at run time, and
// is compiled in only with cgo and the build tag psm2.
//
// While it opens or connects an endpoint, libpsm2 replaces the handlers of SIGSEGV
// and SIGBUS for a moment with ones that Go cannot run. A nil dereference in another
// goroutine at that moment ends the process instead of panicking.
package psm2
