package namespace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

// Run sets the sandbox up and runs the program. It returns when no process of the command is
// left, so that the upper folders no longer change. It can be called once.
//
// When ctx ends, it kills everything and returns ctx.Err() at once. If the program's exec fails, the
// error is its syscall.Errno. Any other error is a *SetupError. After any error, the upper folders must be discarded.
func (s *Sandbox) Run(ctx context.Context, spec Spec) (Outcome, error) {
	// This fails after Close, when init's id may be another process's.
	if err := s.control.SetDeadline(time.Time{}); err != nil || s.reported {
		return Outcome{}, setupError(stepSpec, errors.New("the sandbox has been used"))
	}
	plan, err := newPlan(&spec, s.hostNetwork)
	if err != nil {
		return Outcome{}, err
	}
	plan.HasInput = s.hasInput
	if err := ctx.Err(); err != nil {
		s.kill()
		return Outcome{}, err
	}
	stop := context.AfterFunc(ctx, func() { _ = s.control.SetDeadline(time.Unix(1, 0)) })
	defer stop()
	report, err := s.exchange(plan, &spec)
	if err != nil {
		s.kill()
		if ctx.Err() != nil {
			return Outcome{}, ctx.Err()
		}
		return Outcome{}, setupError("waiting for init", err)
	}
	s.reported = true
	if report.Failure.Step != "" {
		return Outcome{}, reportedError(report.Failure)
	}
	return Outcome{Status: syscall.WaitStatus(report.Status), Passed: Limit(report.Passed), Stopped: report.Stopped}, nil
}

// exchange sends init the plan, and takes its listeners and its report.
func (s *Sandbox) exchange(plan *inside.Plan, spec *Spec) (inside.Report, error) {
	// If init has failed and gone, its report can still be read.
	if err := inside.Send(s.control, plan); errors.Is(err, os.ErrDeadlineExceeded) {
		return inside.Report{}, err
	}
	if spec.Stop != nil {
		finished := make(chan struct{})
		defer close(finished)
		go s.passOnStop(spec.Stop, finished)
	}
	var listeners []net.Listener
	defer func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}()
	for {
		listener, err := s.receiveListener()
		if err != nil {
			return inside.Report{}, err
		}
		if listener == nil {
			break
		}
		listeners = append(listeners, listener)
		if len(listeners) < len(plan.Listen) {
			continue
		}
		spec.Accept(listeners)
		listeners = nil
		if _, err := s.control.Write([]byte{inside.Proceed}); err != nil {
			return inside.Report{}, err
		}
	}
	var report inside.Report
	err := inside.Receive(s.control, &report)
	return report, err
}

// passOnStop tells init to stop the command once stop is closed, unless finished is closed first.
func (s *Sandbox) passOnStop(stop, finished <-chan struct{}) {
	select {
	case <-stop:
		_, _ = s.control.Write([]byte{inside.Stop}) // It fails only if init has ended.
	case <-finished:
	}
}

// receiveListener reads one byte from init, and returns the listener that came with it. If none did, the report follows.
func (s *Sandbox) receiveListener() (net.Listener, error) {
	socket, err := s.control.SyscallConn()
	if err != nil {
		return nil, err
	}
	rights := make([]byte, unix.CmsgSpace(4))
	var n, rightsLength, flags int
	var receiveErr error
	err = socket.Read(func(fd uintptr) bool {
		n, rightsLength, flags, _, receiveErr = unix.Recvmsg(int(fd), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(receiveErr, unix.EAGAIN)
	})
	switch {
	case err != nil:
		return nil, err
	case receiveErr != nil:
		return nil, os.NewSyscallError("recvmsg", receiveErr)
	case n == 0:
		return nil, fmt.Errorf("it ended without a report: %w", io.ErrUnexpectedEOF)
	case flags&unix.MSG_CTRUNC != 0:
		return nil, os.NewSyscallError("recvmsg", unix.EMFILE)
	case rightsLength == 0:
		return nil, nil
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLength])
	if err != nil {
		return nil, err
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer file.Close()
	return net.FileListener(file)
}

// reportedError turns init's account of a failure back into an error.
func reportedError(failure inside.Failure) error {
	if failure.Step == inside.StepExec {
		return failure.Errno
	}
	err := setupError(failure.Step, cause{text: failure.Cause, errno: failure.Errno})
	err.Root = failure.Root
	if failure.Remedy != "" {
		err.Remedy = failure.Remedy
	}
	return err
}

// cause is an error that happened in init.
type cause struct {
	text  string
	errno syscall.Errno
}

func (c cause) Error() string { return c.text }

func (c cause) Unwrap() error {
	if c.errno == 0 {
		return nil
	}
	return c.errno
}
