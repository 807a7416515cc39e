package namespace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// lingering leaves processes that hold the output open, so its end shows that they are gone.
const lingering = "setsid sh -c 'trap \"\" TERM HUP; sleep 600' & (sleep 600 &); echo started"

func TestNothingOutlivesTheProgram(t *testing.T) {
	w := newWorld(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	s, err := Start(writer, writer, false)
	must(t, err)
	defer s.Close()
	writer.Close()
	w.setScript(lingering)
	_, err = s.Run(t.Context(), w.spec)
	must(t, err)
	events := []unix.PollFd{{Fd: int32(reader.Fd())}}
	_, err = unix.Poll(events, 0)
	if err != nil || events[0].Revents&unix.POLLHUP == 0 {
		t.Errorf("a process still held the output when Run returned (%v)", err)
	}
	if _, err := s.Run(t.Context(), w.spec); err == nil {
		t.Error("a second Run succeeded")
	}
}

func TestCancellingKillsEverything(t *testing.T) {
	w := newWorld(t)
	w.setScript(lingering + "; sleep 600")
	for _, delay := range []time.Duration{0, time.Millisecond, 200 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		_, _, err := w.runSpec(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %v, got %v", delay, err)
		}
	}
}

func TestCloseWithoutRunLeavesNothing(t *testing.T) {
	newWorld(t)
	s, err := Start(os.Stderr, os.Stderr, false)
	must(t, err)
	s.Close()
	s.Close()
	for deadline := time.Now().Add(time.Minute); unix.Kill(s.pid, 0) == nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("init is still there")
		}
	}
	if _, err := s.Run(t.Context(), Spec{}); err == nil {
		t.Error("Run succeeded after Close")
	}
}

func TestTheServersDeathKillsEverything(t *testing.T) {
	if os.Getenv(childVariable) != "" {
		s, err := Start(os.Stdout, os.Stdout, false)
		must(t, err)
		defer s.Close()
		w := world{spec: systemSpec()}
		w.setScript(lingering + "; sleep 600")
		_, err = s.Run(t.Context(), w.spec)
		t.Fatal(err)
	}
	newWorld(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	server := thisTest(t)
	server.Stdout = writer
	must(t, server.Start())
	writer.Close()
	must(t, reader.SetDeadline(time.Now().Add(time.Minute)))
	line, err := bufio.NewReader(reader).ReadString('\n')
	must(t, server.Process.Kill())
	_ = server.Wait()
	if line != "started\n" {
		t.Fatalf("got %q and %v", line, err)
	}
	_, err = io.ReadAll(reader)
	must(t, err)
}

// childVariable is set in a test that another has started.
const childVariable = "FENCEGEN_TEST_CHILD"

// thisTest returns a command that runs the calling test again.
func thisTest(t *testing.T) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childVariable+"=1")
	return cmd
}
