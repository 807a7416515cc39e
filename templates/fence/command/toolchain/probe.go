package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// probeTime bounds one probe, so that a stalled program cannot keep the server from starting. Tests shorten it.
var probeTime = 10 * time.Second

const (
	// maxAnswer is the most bytes that are kept of each stream of a probe.
	maxAnswer = 64 << 10
	// maxLoggedError is how much of a failed probe's error output is logged.
	maxLoggedError = 300
)

// probeSettings keep version managers from installing or reporting anything when they are only asked a question.
var probeSettings = []string{"GO_TELEMETRY_CHILD=2", "RUSTUP_AUTO_INSTALL=0", "MISE_NOT_FOUND_AUTO_INSTALL=false"}

// answer is what a probe printed.
type answer struct{ stdout, stderr string }

// lines returns the last lines of stdout, since a version manager may print something of its own first.
func (a answer) lines(count int) ([]string, error) {
	lines := strings.Split(strings.TrimSuffix(a.stdout, "\n"), "\n")
	if len(lines) < count {
		return nil, fmt.Errorf("its answer %q is not understood", guard.Cut(a.stdout, maxLoggedError))
	}
	return lines[len(lines)-count:], nil
}

// ask runs a probe, and returns the last lines that it prints.
func (m *machine) ask(ctx context.Context, count int, program string, args ...string) ([]string, error) {
	printed, err := m.probe(ctx, program, args...)
	if err != nil {
		return nil, err
	}
	return printed.lines(count)
}

// probe runs a program in an empty folder, in the basic sandbox. It can read all but the
// roots, so no project's settings steer it. It has no network, and can write only that folder.
func (m *machine) probe(ctx context.Context, program string, args ...string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	empty, err := os.MkdirTemp("", "fence-probe-")
	if err != nil {
		return answer{}, err
	}
	defer os.RemoveAll(empty)
	empty = resolve(empty)
	ruleset, err := m.probeRules(empty)
	if err != nil {
		return answer{}, err
	}
	defer ruleset.Close()

	stdout := &command.Head{Limit: maxAnswer}
	stderr := &command.Head{Limit: maxAnswer}
	cmd := &exec.Cmd{
		Path:   program,
		Args:   append([]string{program}, args...),
		Dir:    empty,
		Env:    m.probeEnv(empty),
		Stdout: stdout,
		Stderr: stderr,
		// A process that the probe leaves behind may hold its output open.
		WaitDelay: 100 * time.Millisecond,
	}
	killGroup, err := sandbox.Start(ctx, cmd, ruleset, sandbox.Rights{})
	if err != nil {
		return answer{}, fmt.Errorf("%s cannot be started: %w", program, err)
	}
	killGroup = sync.OnceFunc(killGroup)
	defer killGroup()
	stop := context.AfterFunc(ctx, killGroup)
	defer stop()
	err = cmd.Wait()
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return answer{stdout: stdout.String(), stderr: stderr.String()}, nil
	case ctx.Err() != nil:
		return answer{}, fmt.Errorf("%s did not answer within %s", program, probeTime)
	}
	return answer{}, fmt.Errorf("%s failed (%w): %s", program, err, guard.Cut(strings.TrimSpace(stderr.String()), maxLoggedError))
}

func (m *machine) probeRules(empty string) (*sandbox.Ruleset, error) {
	ruleset, err := sandbox.NewRuleset()
	if err != nil {
		return nil, err
	}
	access := map[string]sandbox.Access{empty: sandbox.Write, os.DevNull: sandbox.Write}
	for _, path := range m.Elsewhere() {
		if path != empty {
			access[path] = sandbox.Read
		}
	}
	for path, allowed := range access {
		if err := ruleset.AllowPath(path, allowed); err != nil {
			ruleset.Close()
			return nil, err
		}
	}
	return ruleset, nil
}

func (m *machine) probeEnv(empty string) []string {
	env := []string{
		"PATH=" + strings.Join(m.Search, string(filepath.ListSeparator)),
		"HOME=" + m.home,
		"TMPDIR=" + empty,
		"XDG_CACHE_HOME=" + empty,
	}
	for name, value := range m.env {
		env = append(env, name+"="+value)
	}
	return append(env, probeSettings...)
}
