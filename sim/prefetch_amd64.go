package sim

// prefetchHandlers starts loading the first 128 bytes behind each event's handler, which
// would otherwise be cache misses taken one by one.
//
//go:noescape
func prefetchHandlers(events []*event)
