// Package pmi talks to the launcher that started this process, such as srun or
// mpirun, by PMI-1 or PMIx.
package pmi

import "os"

// Client is a connection to the launcher. Keys have at most 32 bytes and values 1000,
// and neither holds a space, an equals sign, a semicolon or a line break.
type Client interface {
	// Rank and Size place the process in its job.
	Rank() int
	Size() int
	// Put publishes a value of this rank, which all can Get after the next Fence.
	Put(key, value string) error
	// Fence returns once every rank has called it.
	Fence() error
	Get(rank int, key string) (string, error)
	// Close tells the launcher that the process needs it no more.
	Close() error
}

// Offered reports whether a launcher offers this process either protocol.
func Offered() bool {
	return os.Getenv("PMI_FD") != "" || os.Getenv("PMI_PORT") != "" || os.Getenv("PMIX_RANK") != ""
}

// Connect connects to the launcher. A process can do so once.
func Connect() (Client, error) {
	switch {
	case os.Getenv("PMI_FD") != "":
		return connectWire()
	case os.Getenv("PMI_PORT") != "":
		return connectPort()
	}
	return connectPMIx()
}
