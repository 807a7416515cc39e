package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// The guard abandons a handler that is late, and its own reply has no output.
func TestOutputSurvivesAProcessThatHoldsThePipes(t *testing.T) {
	w := newWorld(t)
	need(t, "setsid")
	s := newStraggler(t)
	w.declare("sh", "-c", `echo so far; setsid sh -c 'echo $$ >"$0"; exec sleep 60' "$0" & sleep 60`, s.fifo).Unsandboxed = true
	ctx, cancel := context.WithCancel(t.Context())
	tool := w.tool()
	result := make(chan guard.Result)
	go func() { result <- tool.Call(ctx, noArguments) }()
	s.awaitStart()
	defer func() { must(t, unix.Kill(s.pid, unix.SIGKILL)) }()
	cancel()
	expect(t, <-result, "Error: the command was cancelled.\nstdout:\nso far\n")
}

func TestPrivateFolderOfAnyDepthIsRemoved(t *testing.T) {
	private, err := newScratch()
	must(t, err)
	const depth = 400
	deepest := filepath.Join(string(private), strings.Repeat("d/", depth))
	must(t, os.MkdirAll(deepest, 0o700))
	for i := range 2500 {
		must(t, os.WriteFile(filepath.Join(string(private), "d", fmt.Sprint(i)), nil, 0o600))
	}
	must(t, os.Chmod(deepest+"/..", 0o500))

	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	open, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(len(open)) + depth/4, Max: limit.Max}))
	err = private.remove()
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	if _, statErr := os.Lstat(string(private)); err != nil || !errors.Is(statErr, os.ErrNotExist) {
		t.Errorf("the folder is left: %.200v", err)
		must(t, os.RemoveAll(string(private)))
	}
}
