//go:build !amd64

package sim

func prefetchHandlers([]*event) {}
