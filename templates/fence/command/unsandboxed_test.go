package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Only a command without a sandbox runs on macOS and Windows. These tests need no shell: their program is the test binary.

const (
	// partEnv names what the test binary does as a command.
	partEnv = "COMMAND_TEST_PART"
	// addressEnv is where the command's child reports to the test.
	addressEnv = "COMMAND_TEST_ADDRESS"
	playPart   = "-test.run=^TestAsACommand$"
)

// TestAsACommand is the program of the other tests.
func TestAsACommand(t *testing.T) {
	switch os.Getenv(partEnv) {
	case "report":
		notes, err := os.ReadFile("notes.txt")
		must(t, err)
		home, err := os.UserHomeDir()
		must(t, err)
		fmt.Printf("%shome is temporary: %t\ntoken: %q\n", notes, home == os.TempDir(), os.Getenv("SERVER_TOKEN"))
		os.Exit(3)
	case "parent":
		child := exec.Command(os.Args[0], playPart)
		child.Env = append(os.Environ(), partEnv+"=child")
		must(t, child.Run())
	case "child":
		connection, err := net.Dial("tcp", os.Getenv(addressEnv))
		must(t, err)
		_, err = io.Copy(io.Discard, connection)
		must(t, err)
	}
}

// declarePart makes the tool a command with no sandbox, in which the test binary plays the part.
func (w *world) declarePart(part string, env ...string) {
	binary, err := os.Executable()
	must(w.t, err)
	command := w.declare(binary, playPart)
	command.Unsandboxed = true
	command.Env = append([]string{partEnv + "=" + part}, env...)
}

func TestAnUnsandboxedCommandGetsItsFolderAndNoneOfTheServersVariables(t *testing.T) {
	t.Setenv("SERVER_TOKEN", "secret")
	w := newWorldOnAnySystem(t)
	w.env["SERVER_TOKEN"] = "secret"
	w.declarePart("report")
	expect(t, w.call(), "Error: exit status 3.", "notes\nhome is temporary: true\ntoken: \"\"")
}

func TestCancellingAnUnsandboxedCommandEndsItsChild(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	w := newWorldOnAnySystem(t)
	w.declarePart("parent", addressEnv+"="+listener.Addr().String())
	tool := w.tool()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan guard.Result, 1)
	go func() {
		result <- tool.Call(ctx, noArguments)
		listener.Close()
	}()
	child, err := listener.Accept()
	if err != nil {
		t.Fatalf("the child did not start: %s", (<-result).Text)
	}
	defer child.Close()
	cancel()
	<-result
	// The system closes the connection when the child ends.
	must(t, child.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = child.Read(make([]byte, 1))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the child outlived the call")
	}
}
