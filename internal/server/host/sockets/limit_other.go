//go:build !unix

package sockets

import "math"

func descriptorLimit() int64 { return math.MaxInt32 }
