//go:build e2e

// Package rig runs real servers on loopback for the end-to-end tests.
package rig

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a step that should take a second or two may take on a busy machine.
const Patience = 90 * time.Second

// Path is the absolute path of a file in the repository.
func Path(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", name)
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test with try's last error unless try succeeds in time.
func Eventually(t testing.TB, limit time.Duration, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(250 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", limit, err)
		}
	}
}

// FreeAddress returns a loopback address that nothing listens on. It holds the
// port until the test ends, without listening, so that the system gives it to
// nobody else while a server starts or restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	Check(t, err)
	syscall.CloseOnExec(socket)
	Check(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	Check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	Check(t, err)
	if runtime.GOOS == "linux" {
		t.Cleanup(func() { _ = syscall.Close(socket) })
	} else {
		// Only Linux lets a server bind beside the placeholder.
		_ = syscall.Close(socket)
	}
	return net.JoinHostPort("127.0.0.1", fmt.Sprint(bound.(*syscall.SockaddrInet4).Port))
}

// Environ is this process's environment, less all that could point a child at a real service.
func Environ(extra ...string) []string {
	own := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "OTEL_") || strings.HasPrefix(pair, "ANTHROPIC_") || strings.HasPrefix(pair, "STOPSCOPE_")
	})
	return append(own, extra...)
}

// A Server is a process that can be stopped and started again.
type Server struct {
	t        testing.TB
	command  []string
	env      []string
	readyURL string
	log      *os.File
	cmd      *exec.Cmd
	exited   chan struct{}
	exitErr  error
}

// StartServer runs a command until the test ends, and shows its log if the test fails.
func StartServer(t testing.TB, readyURL string, env []string, command ...string) *Server {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Check(t, err)
	s := &Server{t: t, command: command, env: env, readyURL: readyURL, log: log}
	t.Cleanup(func() {
		s.Kill()
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("end of the log of %s:\n%s", command[0], text[max(0, len(text)-2000):])
		}
	})
	s.Start()
	return s
}

// Start runs the server and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	cmd, exited := exec.Command(s.command[0], s.command[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = Environ(s.env...), s.log, s.log
	Check(s.t, cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		s.exitErr = cmd.Wait()
		close(exited)
	}()
	Eventually(s.t, Patience, func() error {
		select {
		case <-exited:
			s.t.Fatalf("%s exited: %v", s.command[0], s.exitErr)
		default:
		}
		return probe(s.readyURL)
	})
}

// AwaitOK waits until url answers with 200.
func AwaitOK(t testing.TB, url string) {
	t.Helper()
	Eventually(t, Patience, func() error { return probe(url) })
}

func probe(url string) error {
	resp, err := (&http.Client{Timeout: 5 * time.Second}).Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New(url + ": " + resp.Status)
	}
	return nil
}

// Stop sends SIGTERM and requires a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	s.Terminate()
	s.AwaitExit()
}

// Terminate sends SIGTERM.
func (s *Server) Terminate() { Check(s.t, s.cmd.Process.Signal(syscall.SIGTERM)) }

// AwaitLog waits until the server has logged the words.
func (s *Server) AwaitLog(words string) {
	s.t.Helper()
	Eventually(s.t, Patience, func() error {
		if text, _ := os.ReadFile(s.log.Name()); !strings.Contains(string(text), words) {
			return fmt.Errorf("%s has not logged %q", s.command[0], words)
		}
		return nil
	})
}

// AwaitExit requires a clean exit.
func (s *Server) AwaitExit() {
	s.t.Helper()
	select {
	case <-s.exited:
		Check(s.t, s.exitErr)
	case <-time.After(Patience):
		s.t.Fatalf("%s ignored SIGTERM", s.command[0])
	}
}

// Reload sends SIGHUP.
func (s *Server) Reload() { Check(s.t, s.cmd.Process.Signal(syscall.SIGHUP)) }

// Kill ends the server at once.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
}
