//go:build !linux

package memory

func keepPagesSmall([]byte) {}
