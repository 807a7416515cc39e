//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestNoChildOutlivesTheServer(t *testing.T) {
	t.Parallel()
	// A server that is asked to stop first answers its calls, so the client cancels those that hang.
	cancelAll := func(s *rawServer) {
		for id := range len(sandboxSettings) {
			s.post(cancellation(id))
		}
	}
	for name, end := range map[string]func(*rawServer) error{
		"end of input": func(s *rawServer) error {
			cancelAll(s)
			return s.stdin.Close()
		},
		"SIGTERM": func(s *rawServer) error {
			cancelAll(s)
			// The answer shows that the cancellations have been read.
			s.post(rawCall(1000, "read_text_file", `{"path":"a.txt"}`))
			s.await(`"id":1000`)
			return s.command.Process.Signal(syscall.SIGTERM)
		},
		"SIGKILL": func(s *rawServer) error { return s.command.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, l := mocks(t)
			s := startRaw(t, l, nil)
			// Each kind of sandbox gets a lasting child that is idle, and a child for one call that is at work.
			for sandbox := range sandboxSettings {
				expect(t, s.call(sandbox+"_echo", `{"text":"running"}`), "", "running")
			}
			for id, sandbox := range slices.Sorted(maps.Keys(sandboxSettings)) {
				s.post(withProgress(id, rawCall(id, sandbox+"_once_hang", `{}`)))
				s.await(`"hanging"`)
			}
			family := watchDescendants(t, s.command.Process.Pid)
			grandchildren := 0
			for _, member := range family {
				if strings.Contains(member.commandLine, "-hang-at-start") {
					grandchildren++
				}
			}
			if want := 2 * len(sandboxSettings); grandchildren != want {
				t.Fatalf("%d of the mock's own children run, want %d: %v", grandchildren, want, family)
			}

			must(t, end(s))
			for _, member := range family {
				if !member.ends(t) {
					t.Fatalf("this still runs: %s", member.commandLine)
				}
			}
		})
	}
}

// watchedProcess is held by a pidfd, so it cannot be confused with a later one that has its id.
type watchedProcess struct {
	pidfd       int
	commandLine string
}

// watchDescendants returns all processes below one. Any that still run are killed when the test ends.
func watchDescendants(t *testing.T, ancestor int) []watchedProcess {
	t.Helper()
	children := childrenByParent(t)
	var found []watchedProcess
	for waiting := children[ancestor]; len(waiting) > 0; waiting = waiting[1:] {
		pid := waiting[0]
		waiting = append(waiting, children[pid]...)
		pidfd, err := unix.PidfdOpen(pid, 0)
		if errors.Is(err, unix.ESRCH) {
			continue
		}
		must(t, err)
		t.Cleanup(func() {
			_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0) // It has usually ended.
			unix.Close(pidfd)
		})
		words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // It may have ended.
		found = append(found, watchedProcess{pidfd: pidfd, commandLine: strings.ReplaceAll(string(words), "\x00", " ")})
	}
	return found
}

func childrenByParent(t *testing.T) map[int][]int {
	t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*/status")
	must(t, err)
	children := map[int][]int{}
	for _, path := range paths {
		status, _ := os.ReadFile(path) // The process may have ended.
		_, rest, found := strings.Cut(string(status), "\nPPid:")
		if !found {
			continue
		}
		parent, err := strconv.Atoi(strings.Fields(rest)[0])
		must(t, err)
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		must(t, err)
		children[parent] = append(children[parent], pid)
	}
	return children
}

// ends waits for the process to end. It gives up before the calls' time limit or startRaw could end it.
func (p watchedProcess) ends(t *testing.T) bool {
	t.Helper()
	const patience = 45 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(p.pidfd), Events: unix.POLLIN}}, 1000)
		if !errors.Is(err, unix.EINTR) {
			must(t, err)
		}
		if ready > 0 {
			return true
		}
	}
	return false
}
