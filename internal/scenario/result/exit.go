package result

import "fmt"

// Exit is how the process of a rank ended, under exec or mpirun.
type Exit struct {
	Rank int
	// Status counts if there is no Signal, which reads like "SIGSEGV".
	Status int
	Signal string
	// Forced says that the process went on after the job had failed, and had to be ended.
	Forced bool
}

// Failed reports whether it ended in any other way than with status 0.
func (e Exit) Failed() bool { return e.Status != 0 || e.Signal != "" }

func (e Exit) String() string {
	switch {
	case e.Forced:
		return "had to be ended with " + e.Signal
	case e.Signal != "":
		return "died of " + e.Signal
	}
	return fmt.Sprint("exited with status ", e.Status)
}
