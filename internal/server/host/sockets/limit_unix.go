//go:build unix

package sockets

import (
	"math"
	"syscall"
)

// descriptorLimit is read each time, since an operator can change it while the process runs.
func descriptorLimit() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
