//go:build !amd64

package procgroup

var olderWaits map[int]wait
