//go:build e2e && linux

// Package conversations shows that real clients' tool loops link up, through two proxies and on both log stores.
//
// It needs what package clients needs. Claude Code also calls other hosts,
// so the tests run in a network namespace that has loopback alone.
package conversations

import (
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// binaryVariable names the exporter to the test's second run, inside the namespace.
const binaryVariable = "CONVERSATIONS_EXPORTER"

// isolated returns the exporter's path if this process has no network but loopback.
// Otherwise it runs the test again in one that has none, and returns "".
func isolated(t *testing.T) (binary string) {
	if binary = os.Getenv(binaryVariable); binary != "" {
		raiseLoopback(t)
		return binary
	}
	rig.InstallPackages(t, ".")
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), binaryVariable+"="+binary)
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := again.CombinedOutput()
	t.Logf("%s", out)
	rig.Check(t, err)
	return ""
}

func raiseLoopback(t *testing.T) {
	interfaces, err := net.Interfaces()
	rig.Check(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is no new network namespace", i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	rig.Check(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	rig.Check(t, err)
	request.SetUint16(unix.IFF_UP)
	rig.Check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
