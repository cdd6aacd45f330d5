package hfi1

import "fmt"

// Code is a psm2_error_t. It is an error itself, as a target for errors.Is.
type Code int

// The codes that callers may want to tell apart.
const (
	BadParameter     Code = 3
	NotInitialized   Code = 5
	Internal         Code = 8
	Timeout          Code = 11
	TooManyEndpoints Code = 12
	Finalized        Code = 13
	Closed           Code = 20
	NoDevice         Code = 21
	DeviceFailure    Code = 23
	Unreachable      Code = 41
	WrongJobKey      Code = 45
	NetworkError     Code = 49
)

func (c Code) Error() string { return fmt.Sprintf("PSM2 error %d", int(c)) }

// Error is a failed call of the library.
type Error struct {
	Call string // such as psm2_ep_open
	Code Code
	Text string // the library's own, from psm2_error_get_string
	Peer int    // the peer concerned, or host.NoPeer
}

func (e *Error) Error() string {
	if e.Peer >= 0 {
		return fmt.Sprintf("%s, with rank %d: %s (%v)", e.Call, e.Peer, e.Text, e.Code)
	}
	return fmt.Sprintf("%s: %s (%v)", e.Call, e.Text, e.Code)
}

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }
