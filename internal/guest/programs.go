package guest

import (
	"os"
	"time"
)

// Programs is what [Exec] runs.
type Programs struct {
	// Commands holds the arguments of rank 0, rank 1 and so on. The last serves all further
	// ranks. In any of them, {rank} becomes the rank, and {port} a free TCP port or Port.
	Commands [][]string
	// Port is a TCP port on which rank 0 must listen before the other ranks start. If it is
	// 0 and a command has {port}, it is that one.
	Port int
	// Grace is how long the other ranks may go on once one has failed.
	Grace time.Duration
	// The ranks write to Stdout and Stderr, and rank 0 reads Stdin. Nil is /dev/null.
	Stdin, Stdout, Stderr *os.File
	// Warn, if set, is told of the emulator's warnings as they arise. They are in the result too.
	Warn func(string)
}
