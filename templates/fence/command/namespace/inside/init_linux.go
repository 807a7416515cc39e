package inside

import (
	"cmp"
	"errors"
	"math"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Init's own standard descriptors lead nowhere, so nothing that the server's packages print reaches the reply.
const (
	// controlFD is a socket to the server. Init exits when it closes, and the kernel then kills the command.
	controlFD = 3
	stdoutFD  = 4
	stderrFD  = 5
	stdinFD   = 6
)

// init turns this process into the sandbox's init, if that is how it was started.
func init() {
	if len(os.Args) != 1 || os.Args[0] != Name || os.Getpid() != 1 {
		return
	}
	control := os.NewFile(controlFD, "server")
	report, err := serve(control)
	if err != nil {
		report = Report{Failure: describe(err)}
	}
	// The report starts with a byte that carries no listener.
	_, _ = control.Write([]byte{0})
	_ = Send(control, &report) // a server that is gone needs no report
	unix.Exit(0)
}

// serve does all of init's work.
func serve(control *os.File) (Report, error) {
	output := []*os.File{os.NewFile(stdoutFD, "stdout"), os.NewFile(stderrFD, "stderr")}
	// The server reads the output to its end, which must not wait for init's exit.
	defer output[0].Close()
	defer output[1].Close()
	if err := awaitServer(control); err != nil {
		return Report{}, err
	}
	if err := protectSelf(); err != nil {
		return Report{}, failed("protecting init", err)
	}
	// The tree has its modes set exactly, and the program gets the server's umask.
	umask := unix.Umask(0)
	// This much needs no plan, so it is done while the server scans the roots.
	tree, err := newTree()
	if err != nil {
		return Report{}, err
	}
	var plan Plan
	if err := Receive(control, &plan); err != nil {
		return Report{}, err
	}
	if err := tree.finish(&plan); err != nil {
		return Report{}, err
	}
	unix.Umask(umask)
	if !plan.HostNetwork {
		if err := startNetwork(control, plan.Listen); err != nil {
			return Report{}, err
		}
	}
	return run(&plan, tree)
}

// awaitServer waits for the server to say that init may proceed.
func awaitServer(control *os.File) error {
	_, err := control.Read(make([]byte, 1))
	return err
}

// protectSelf keeps the command, which has the same user id, away from init.
func protectSelf() error {
	return cmp.Or(
		// This closes init's memory, descriptors and folders to ptrace and in /proc.
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
		// Descriptors that the server inherited would lead out of the sandbox.
		os.NewSyscallError("close_range", unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)),
		removeSignalHandlers(),
	)
}

// removeSignalHandlers gives every signal its default action. The kernel then drops
// any signal that the command sends to init, where Go's handlers would act on it.
func removeSignalHandlers() error {
	const (
		lastSignal    = 64
		signalSetSize = 8
	)
	// A struct sigaction of zeros asks for the default action.
	var action [4]uint64
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		if signal == unix.SIGKILL || signal == unix.SIGSTOP {
			continue
		}
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, signalSetSize, 0, 0)
		if errno != 0 {
			return os.NewSyscallError("sigaction", errno)
		}
	}
	return nil
}

// stepError is the failure of one step.
type stepError struct {
	step   string
	root   int
	err    error
	remedy string
}

func (e *stepError) Error() string { return e.step + ": " + e.err.Error() }

// failed returns the error of a step that concerns no root, or nil if err is nil.
func failed(step string, err error) error { return failedFor(-1, step, err) }

// failedFor returns the error of a step for a root, or nil if err is nil.
func failedFor(root int, step string, err error) error {
	if err == nil {
		return nil
	}
	return &stepError{step: step, root: root, err: err}
}

// describe puts an error into the form that the server receives.
func describe(err error) Failure {
	step, ok := errors.AsType[*stepError](err)
	if !ok {
		step = &stepError{step: "talking to the server", root: -1, err: err}
	}
	errno, _ := errors.AsType[syscall.Errno](step.err)
	return Failure{Step: step.step, Root: step.root, Cause: step.err.Error(), Errno: errno, Remedy: step.remedy}
}
