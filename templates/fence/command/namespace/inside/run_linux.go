package inside

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
)

const (
	// pollInterval is the least time between two checks of the limits, and slowPollInterval the most.
	pollInterval     = 20 * time.Millisecond
	slowPollInterval = 10 * pollInterval
)

// command is a program that has started, with all of its descendants.
type command struct {
	pid int
	// exited is a descriptor that becomes readable when the program has ended.
	exited int
	// ended is set once the program has been reaped, and status is known.
	ended  bool
	status unix.WaitStatus
	// peak is the most memory that any reaped process had, in bytes.
	peak int64
	// stopped is set if the server asked to stop the program before it had ended.
	stopped bool
}

// run runs the program in the finished tree, and returns when nothing changes the upper folders any more.
func run(plan *Plan, t *tree) (Report, error) {
	ruleset, err := newRuleset(t)
	if err != nil {
		return Report{}, failed("making the Landlock rules", err)
	}
	watch := newWatcher(plan.Limits, t)
	var c command
	var listener int
	err = onRestrictedThread(ruleset, func() (err error) {
		listener, err = ruleset.FilterThread(len(t.staged) > 0)
		if err != nil {
			return failed("installing the seccomp filter", err)
		}
		return c.start(plan)
	})
	if err != nil || plan.Program == "" {
		return Report{}, err
	}
	renames := &renameHelper{listener: listener, ruleset: ruleset, proc: t.proc, overlays: t.staged}
	interval := pollInterval
	if plan.Lasting {
		interval = slowPollInterval
	}
	passed := c.supervise(watch, renames, interval)
	c.killAll()
	if err := renames.stop(); err != nil && passed == noLimit {
		return Report{}, err
	}
	if passed == noLimit {
		passed = watch.afterEnd(&c)
	}
	return Report{Status: uint32(c.status), Passed: passed, Stopped: c.stopped}, nil
}

// newRuleset must come after the mounts, since a rule on a real folder does not cover its overlay.
func newRuleset(t *tree) (*sandbox.Ruleset, error) {
	ruleset, err := sandbox.NewIsolatedRuleset()
	if err != nil {
		return nil, err
	}
	// The tree holds only what is granted.
	if err := cmp.Or(ruleset.AllowPath("/", sandbox.Read), ruleset.AllowDevices("/dev")); err != nil {
		return nil, err
	}
	for _, path := range t.writable {
		if err := ruleset.AllowPath(path, sandbox.Write); err != nil {
			return nil, err
		}
	}
	return ruleset, nil
}

// onRestrictedThread does the work on a thread that has no capabilities and is under the ruleset.
func onRestrictedThread(ruleset *sandbox.Ruleset, work func() error) error {
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		if err := ruleset.RestrictThread(); err != nil {
			done <- failed("entering the sandbox", err)
			return
		}
		done <- work()
	}()
	return <-done
}

// start forks the program, which inherits the calling thread's restrictions. It leads
// no process group, so that it can make a session of its own.
func (c *command) start(plan *Plan) error {
	if err := enterFolder(cmp.Or(plan.Dir, Home)); err != nil {
		return failed("entering the working folder", err)
	}
	// Through init's own stdin, root could change the mode of the host's /dev/null.
	stdin, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return failed("opening /dev/null", err)
	}
	if plan.Program == "" {
		return nil
	}
	if plan.HasInput {
		stdin = stdinFD
	}
	makeRoom := setTaskBackstop(plan.Limits.Processes)
	defer makeRoom()
	c.pid, err = syscall.ForkExec(plan.Program, plan.Args, &syscall.ProcAttr{
		Env:   plan.Env,
		Files: []uintptr{uintptr(stdin), stdoutFD, stderrFD},
		Sys:   &syscall.SysProcAttr{PidFD: &c.exited},
	})
	return failed(StepExec, err)
}

// enterFolder makes a folder the working one. It follows no link, since the server has checked the path with none in it.
func enterFolder(path string) error {
	folder, err := locate(unix.AT_FDCWD, path, unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	return unix.Fchdir(folder)
}

// supervise waits until the program ends or is to be stopped, a limit is passed or the rename helper breaks down.
// interval is the least time between two checks of the limits.
func (c *command) supervise(watch *watcher, renames *renameHelper, interval time.Duration) Limit {
	events := []unix.PollFd{
		{Fd: controlFD, Events: unix.POLLIN},
		{Fd: int32(c.exited), Events: unix.POLLIN},
		{Fd: int32(renames.listener), Events: unix.POLLIN},
	}
	server := &events[0]
	renamed := &events[2]
	nextCheck := time.Now().Add(pollInterval)
	for {
		timeout := unix.NsecToTimespec(max(time.Until(nextCheck), 0).Nanoseconds())
		_, _ = unix.Ppoll(events, &timeout, nil) // an interruption only makes the loop go round
		if server.Revents != 0 && !readStop() {
			os.Exit(1)
		}
		if renamed.Revents != 0 {
			// Most commands rename nothing, and so are spared the helper's thread.
			renamed.Fd = -1
			if renamed.Revents&unix.POLLIN != 0 {
				go renames.serve()
			}
		}
		othersLeft := c.reap(unix.WNOHANG)
		switch {
		case c.ended && othersLeft:
			return watch.check()
		case c.ended, renames.broken.Load():
			return noLimit
		case server.Revents != 0:
			c.stopped = true
			return watch.check()
		case time.Now().Before(nextCheck):
			continue
		}
		began := time.Now()
		if passed := watch.check(); passed != noLimit {
			return passed
		}
		// The checks of a large command take at most a fifth of a processor.
		nextCheck = time.Now().Add(min(max(interval, 4*time.Since(began)), slowPollInterval))
	}
}

// readStop reports whether the server has sent a byte. Otherwise it has closed the socket.
func readStop() bool {
	n, _ := unix.Read(controlFD, make([]byte, 1))
	return n == 1
}

// reap collects the processes that have ended, orphans included, and reports whether any is left.
func (c *command) reap(flags int) (left bool) {
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, flags|unix.WALL, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			return err == nil
		}
		// A process that asked to be traced by its parent is reported when it stops.
		if status.Stopped() {
			continue
		}
		c.peak = max(c.peak, int64(usage.Maxrss)<<10) //nolint:unconvert // The type differs between processors.
		if pid == c.pid && !c.ended {
			c.ended = true
			c.status = status
		}
	}
}

// killAll kills every other process in the namespace, and waits until they are gone.
func (c *command) killAll() {
	// Even when it finds none, the signal is offered to every process of the machine.
	if c.reap(unix.WNOHANG) {
		_ = unix.Kill(-1, unix.SIGKILL) // they may have ended by themselves
		c.reap(0)
	}
}
