//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// onTerminal is a server that was started as from a shell, with a terminal of its own.
type onTerminal struct {
	t        *testing.T
	command  *exec.Cmd
	keyboard io.Writer
	screen   *output
}

func (l launch) callOnTerminal(t *testing.T, tool, arguments string) *onTerminal {
	t.Helper()
	outer, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { outer.Close() })
	must(t, unix.IoctlSetPointerInt(int(outer.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(outer.Fd()), unix.TIOCGPTN)
	must(t, err)
	inner, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer inner.Close()

	command := l.command()
	command.Args = append(command.Args, "--call", tool, arguments)
	command.Stdin = inner
	command.Stdout = inner
	command.Stderr = inner
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	session := &onTerminal{t: t, command: command, keyboard: outer, screen: &output{}}
	// The copy ends with an error once the server has closed the terminal.
	go func() { _, _ = io.Copy(session.screen, outer) }()
	return session
}

// await waits until the screen shows the text.
func (s *onTerminal) await(text string) {
	s.t.Helper()
	waitUntilShown(s.t, s.screen.String, text)
}

func waitUntilShown(t *testing.T, shown func() string, text string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !strings.Contains(shown(), text) {
		if time.Now().After(deadline) {
			t.Fatalf("want %q in %q", text, shown())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// finish types the keys, and requires that the server then exits with the status.
func (s *onTerminal) finish(keys string, status int) {
	s.t.Helper()
	_, err := io.WriteString(s.keyboard, keys)
	must(s.t, err)
	_ = s.command.Wait() // The status is checked below.
	if got := s.command.ProcessState.ExitCode(); got != status {
		s.t.Errorf("after %q the exit status is %d, want %d:\n%s", keys, got, status, s.screen)
	}
}

const controlC = "\x03"

func TestCallAsksAboutChangesOnTheTerminal(t *testing.T) {
	t.Parallel()
	l := coder(t, "write", "work/a.txt", "old\n")
	change := shellArguments(`echo new >a.txt; printf '\033[2J'`)

	piped := l.command()
	piped.Args = append(piped.Args, "--call", "run_reviewed", change)
	piped.Stdin = strings.NewReader("y\n")
	printed, _ := piped.CombinedOutput()
	expect(t, string(printed), "Refused (approval)", "only if its input is a terminal")

	for _, keys := range []string{"n\n", controlC} {
		session := l.callOnTerminal(t, "run_reviewed", change)
		session.await("+new\r\n\r\nApprove? [y/N] ")
		session.finish(keys, 1)
		session.await("Refused (approval)")
	}
	expect(t, contentOf(t, l.dir, "work/a.txt"), "old")
	if refused := strings.Count(contentOf(t, l.dir, "audit.jsonl"), `"reason":"approval"`); refused != 3 {
		t.Errorf("the audit log has %d of the 3 refusals", refused)
	}
	if left := run(t, l.dir, "find", ".", "-name", "a.txt"); left != "./work/a.txt\n" {
		t.Errorf("staged changes are left:\n%s", left)
	}

	session := l.callOnTerminal(t, "run_reviewed", change)
	session.await("Approve?")
	session.finish("y\n", 0)
	session.await(`\x1b[2J`)
	expect(t, contentOf(t, l.dir, "work/a.txt"), "new")
	expect(t, l.print(t, "--undo", "last"), "Undid ")
	expect(t, contentOf(t, l.dir, "work/a.txt"), "old")
}

func TestControlCCancelsACall(t *testing.T) {
	t.Parallel()
	l := coder(t, "write", "work/a.txt", "old\n", "audit.jsonl", "")
	session := l.callOnTerminal(t, "run_command", shellArguments("echo new >a.txt; sleep 600"))
	waitUntilShown(t, func() string { return contentOf(t, l.dir, "audit.jsonl") }, `"verdict":"started"`)
	session.finish(controlC, 1)
	session.await("coder: interrupted")
	expect(t, contentOf(t, filepath.Join(l.dir, "work/a.txt")), "old")
}
