package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// straggler watches the process that the "leave" and "stay" probes start, through a FIFO that it holds open.
type straggler struct {
	t    *testing.T
	fifo string
	// held keeps the FIFO from ending before the process has opened it.
	held, from *os.File
	pid        int
}

func newStraggler(t *testing.T) *straggler {
	s := &straggler{t: t, fifo: filepath.Join(t.TempDir(), "fifo")}
	must(t, unix.Mkfifo(s.fifo, 0o600))
	var err error
	s.held, err = os.OpenFile(s.fifo, os.O_RDWR, 0)
	must(t, err)
	s.from, err = os.Open(s.fifo)
	must(t, err)
	t.Cleanup(func() { s.from.Close() })
	must(t, s.from.SetReadDeadline(time.Now().Add(40*time.Second)))
	return s
}

func (s *straggler) awaitStart() {
	_, err := fmt.Fscanln(s.from, &s.pid)
	must(s.t, err)
	must(s.t, s.held.Close())
}

// check expects the process to have died, or with no sandbox to answer a signal.
func (s *straggler) check(unsandboxed bool) {
	want := ""
	if unsandboxed {
		want = "alive"
		must(s.t, unix.Kill(s.pid, unix.SIGUSR1))
	}
	if got, err := io.ReadAll(s.from); err != nil || string(got) != want {
		s.t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func (w *world) straggle(probe, fifo string, unsandboxed bool) {
	exec := w.probe(probe, fifo)
	exec.WritePaths = []string{fifo}
	exec.Unsandboxed = unsandboxed
}

func bothWays(t *testing.T, test func(t *testing.T, unsandboxed bool)) {
	t.Run("sandboxed", func(t *testing.T) { test(t, false) })
	t.Run("unsandboxed", func(t *testing.T) { test(t, true) })
}

func TestNothingOutlivesTheCall(t *testing.T) {
	bothWays(t, func(t *testing.T, unsandboxed bool) {
		w := newWorld(t)
		s := newStraggler(t)
		w.straggle("leave", s.fifo, unsandboxed)
		expect(t, w.call(), "Exit status 0.")
		s.awaitStart()
		s.check(unsandboxed)
	})
}

func TestNothingOutlivesCancellation(t *testing.T) {
	bothWays(t, func(t *testing.T, unsandboxed bool) {
		w := newWorld(t)
		s := newStraggler(t)
		w.straggle("stay", s.fifo, unsandboxed)
		ctx, cancel := context.WithCancel(t.Context())
		tool := w.tool()
		result := make(chan guard.Result)
		go func() { result <- tool.Call(ctx, noArguments) }()
		s.awaitStart()
		cancel()
		expect(t, <-result, "Error: the command was cancelled.\nstdout:\nso far\n")
		s.check(unsandboxed)
	})
}

func TestTimeLimit(t *testing.T) {
	w := newWorld(t)
	w.rules.Timeout = 100 * time.Millisecond
	expect(t, w.shell("trap '' TERM; sleep 600 | cat"), "Error: ", "time limit of 100ms")
}

func TestNothingOutlivesTheServer(t *testing.T) {
	bothWays(t, func(t *testing.T, unsandboxed bool) {
		w := newWorld(t)
		if fifo := os.Getenv("SERVE_FIFO"); fifo != "" {
			w.straggle("stay", fifo, unsandboxed)
			t.Fatal("the call ended:", w.call())
		}
		s := newStraggler(t)
		server := exec.Command("/proc/self/exe", "-test.run="+strings.ReplaceAll(t.Name(), "/", "/^"))
		server.Env = []string{"SERVE_FIFO=" + s.fifo, "TMPDIR=" + w.top}
		must(t, server.Start())
		s.awaitStart()
		must(t, server.Process.Kill())
		_ = server.Wait()
		s.check(unsandboxed)
	})
}
