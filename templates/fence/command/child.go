package command

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// NewChild is the [child.Factory] of an upstream that runs in the basic sandbox or in none.
func NewChild(_ context.Context, setup guard.Setup) (child.Starter, error) {
	if setup.Tool.Abilities().Staged {
		return nil, errors.New("it asks for a named sandbox, which this factory does not give")
	}
	c, err := Prepare(setup)
	if err != nil {
		return nil, err
	}
	return c.StartChild, nil
}

// process is an upstream's child. It implements [child.Process].
type process struct {
	finished
	cmd       *exec.Cmd
	killGroup func()
	// granted is what the sandbox lets it use of the roots.
	granted grantedFiles
	// exited is closed once the program has been reaped, and its group killed.
	exited chan struct{}
}

// grantedFiles are the files and folders on which a sandbox has a rule. The rule
// keeps the inode in use, so no new file can be mistaken for one of them.
type grantedFiles []fs.FileInfo

func (g *grantedFiles) add(file *os.File, _ sandbox.Access) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	*g = append(*g, info)
	return nil
}

// StartChild is the [child.Starter] of the command.
func (c *Command) StartChild(ctx context.Context, call *guard.Call, streams child.Streams) (child.Process, error) {
	temp, err := newScratch()
	if err != nil {
		return nil, c.NotStarted(err)
	}
	p := &process{finished: finished{Command: c, temp: temp}, exited: make(chan struct{})}
	if err := p.start(ctx, call, streams); err != nil {
		p.Release()
		return nil, err
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Stop reads the state.
		p.killGroup()
	}()
	return p, nil
}

func (p *process) start(ctx context.Context, call *guard.Call, streams child.Streams) error {
	launch, err := p.Launch(call, p.temp.env())
	if err != nil {
		return err
	}
	launch.granted = &p.granted
	p.folders = launch.Folders
	p.written = launch.Write
	p.dir = cmp.Or(launch.Dir, string(p.temp))
	p.cmd = &exec.Cmd{
		Path:   launch.Program,
		Args:   launch.Argv,
		Dir:    p.dir,
		Env:    launch.Env,
		Stdin:  streams.Stdin,
		Stdout: streams.Stdout,
		Stderr: streams.Stderr,
	}
	killGroup, err := p.Command.start(ctx, p.cmd, launch, p.temp)
	if err != nil {
		return p.NotStarted(cmp.Or(ctx.Err(), err))
	}
	p.killGroup = sync.OnceFunc(killGroup)
	return nil
}

// Outdated repeats the walk that chose the sandbox's rules, and compares what it would grant now.
func (p *process) Outdated(ctx context.Context, call *guard.Call) (bool, error) {
	if p.exec.Unsandboxed || len(p.setup.Tool.Roots) == 0 {
		return false, nil
	}
	grants, err := p.Grants(call.Folders())
	if err != nil {
		return false, err
	}
	var current grantedFiles
	for _, folder := range grants.Folders {
		if err := allowFolder(ctx, folder, current.add); err != nil {
			return false, err
		}
	}
	return !slices.EqualFunc(p.granted, current, os.SameFile), nil
}

func (p *process) Stop(ctx context.Context, grace time.Duration) child.Ending {
	select {
	case <-p.exited:
	case <-ctx.Done():
	case <-time.After(grace):
	}
	select {
	case <-p.exited:
		return child.Ending{Status: p.cmd.ProcessState.String()}
	default:
	}
	p.killGroup()
	_ = p.cmd.Process.Kill() // With no sandbox, it may have left its group.
	// A process that waits for a stalled disk dies only when the disk answers.
	select {
	case <-p.exited:
	case <-time.After(windDown):
	}
	return child.Ending{}
}

// Conclude adds the lines on what the sandbox may have stopped. The program's changes have been made already.
func (p *process) Conclude(_ context.Context, call *guard.Call, outcome child.Outcome) (guard.Result, error) {
	defer p.Release()
	return outcome.Reply.WithTrailer(p.Explain(outcome.ErrorLines, child.HintRoom(call.MaxResult))), nil
}

func (p *process) Explain(lines []string, room int) string {
	if p.exec.Unsandboxed {
		return ""
	}
	return strings.TrimPrefix(p.Report(p.causes(nil, lines, true), room), "\n")
}

func (p *process) Release() {
	giveUp, cancel := context.WithTimeout(context.Background(), windDown)
	defer cancel()
	p.discard(p.temp, giveUp.Done())
}
