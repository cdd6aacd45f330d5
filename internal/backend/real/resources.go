package real

import "github.com/simrun/simrun/internal/ladder"

// Resources is what a job has been given to run on.
type Resources struct {
	// Cores are those of the first host that some rank may use, socket by socket and cache by cache.
	Cores []Core
	// NodeCores is how many that host has in all.
	NodeCores int
	// Ranks are the launcher's, or else this process alone.
	Ranks []Rank
}

// Core names a core by one of its hardware threads.
type Core struct {
	CPU int
	ladder.Position
}

// Rank is where a real run would pin one of a launcher's ranks. Hosts count in the order of their first ranks.
type Rank struct {
	Host int
	ladder.Position
}
