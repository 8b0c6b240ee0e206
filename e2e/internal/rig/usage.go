//go:build e2e && linux

package rig

import (
	"time"

	"github.com/prometheus/procfs"
)

func (s *Server) proc() procfs.Proc {
	proc, err := procfs.NewProc(s.cmd.Process.Pid)
	Check(s.t, err)
	return proc
}

// PeakMegabytes is the most memory that the server has had resident since it last started.
func (s *Server) PeakMegabytes() float64 {
	status, err := s.proc().NewStatus()
	Check(s.t, err)
	return float64(status.VmHWM) / 1e6
}

// CPUTime is what it has used since then.
func (s *Server) CPUTime() time.Duration {
	stat, err := s.proc().Stat()
	Check(s.t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}
