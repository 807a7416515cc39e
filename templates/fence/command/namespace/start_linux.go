package namespace

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
)

// initCapabilities are what init needs inside its user namespace. The command gets none of them.
var initCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN,
	// For the loopback, and a listener on a low port.
	unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
	// An overlay copies files up with the rights of whoever mounted it.
	unix.CAP_DAC_OVERRIDE, unix.CAP_CHOWN, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_SETFCAP,
	// For measuring a process that has closed itself to its own user.
	unix.CAP_SYS_PTRACE,
}

// initEnv is init's whole environment. Init removes the signal handler that preemption needs.
var initEnv = []string{"GOMAXPROCS=2", "GODEBUG=asyncpreemptoff=1"}

// killWait bounds how long Close waits for killed processes. One that waits for a stalled disk dies only when the disk answers.
const killWait = 100 * time.Millisecond

// Sandbox is a set of namespaces for one command.
type Sandbox struct {
	// pid is init's, or zero if it did not start. It stays valid until Close, which alone reaps it.
	pid         int
	control     *os.File
	hostNetwork bool
	hasInput    bool
	// reported is set once init has said that no other process is left.
	reported bool
	closed   sync.Once
}

// UnixSockets reports whether a command may use Unix sockets on this machine. Where
// it may, it reaches only those that it made itself. It can always make a connected pair.
func UnixSockets() bool { return sandbox.ConfinesUnixSockets() }

// StartWith starts init at once, so that its start overlaps the caller's scan. The command will get
// the streams, which the caller may close now. Without hostNetwork, it has only a private loopback.
//
// Close must be called. The error is a *SetupError.
func StartWith(streams Streams, hostNetwork bool) (*Sandbox, error) {
	if err := sandbox.Available(); err != nil {
		return nil, &SetupError{Step: "checking for Landlock and seccomp", Root: -1, Err: err}
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, setupError("starting init", os.NewSyscallError("socketpair", err))
	}
	defer unix.Close(pair[1])
	// Only a descriptor that does not block can be given a deadline.
	if err := unix.SetNonblock(pair[0], true); err != nil {
		unix.Close(pair[0])
		return nil, setupError("starting init", os.NewSyscallError("fcntl", err))
	}
	s := &Sandbox{control: os.NewFile(uintptr(pair[0]), "init"), hostNetwork: hostNetwork, hasInput: streams.Stdin != nil}
	if err := s.startInit(pair[1], streams); err != nil {
		s.Close()
		return nil, err
	}
	if _, err := s.control.Write([]byte{inside.Proceed}); err != nil {
		s.Close()
		return nil, setupError("starting init", err)
	}
	return s, nil
}

// startInit starts init in its namespaces, and maps the ids there.
func (s *Sandbox) startInit(control int, streams Streams) error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return setupError("opening "+os.DevNull, err)
	}
	defer unix.Close(null)
	defer runtime.KeepAlive(streams)
	files := []uintptr{uintptr(null), uintptr(null), uintptr(null), uintptr(control), streams.Stdout.Fd(), streams.Stderr.Fd()}
	if s.hasInput {
		files = append(files, streams.Stdin.Fd())
	}
	namespaces := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC)
	if !s.hostNetwork {
		namespaces |= unix.CLONE_NEWNET
	}
	forkExec := func(system syscall.SysProcAttr) (pid int, err error) {
		system.Cloneflags |= namespaces
		system.AmbientCaps = initCapabilities
		// A new session keeps the command from the server's terminal and process group.
		system.Setsid = true
		return syscall.ForkExec("/proc/self/exe", []string{inside.Name}, &syscall.ProcAttr{
			Env:   initEnv,
			Files: files,
			Sys:   &system,
		})
	}
	// Go starts every other child with these two flags. It leaves them out for a user namespace, in order to map
	// ids before the exec, and so copies the server's page tables. Here the ids are mapped after the exec.
	s.pid, err = forkExec(syscall.SysProcAttr{Cloneflags: unix.CLONE_VM | unix.CLONE_VFORK})
	if err == nil {
		if err := mapIDs(s.pid); err != nil {
			return setupError(stepMapping, err)
		}
		return nil
	}
	if errors.Is(err, unix.EACCES) && os.Geteuid() == 0 {
		// Root can run another user's private binary only once that user is mapped.
		s.pid, err = forkExec(syscall.SysProcAttr{UidMappings: allUsers(), GidMappings: allGroups()})
	}
	if err != nil {
		return setupError(stepNamespaces, err)
	}
	return nil
}

// Close kills whatever is left. It may be called again, but not during Run.
func (s *Sandbox) Close() {
	s.closed.Do(func() {
		s.control.Close()
		if s.pid == 0 {
			return
		}
		s.kill()
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			for {
				if _, err := unix.Wait4(s.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
					return
				}
			}
		}()
		// After init's report only the namespaces' teardown is left, which nobody needs to wait for.
		if s.reported {
			return
		}
		select {
		case <-gone:
		case <-time.After(killWait):
		}
	})
}

// kill kills init, and so has the kernel kill every other process in its namespace.
func (s *Sandbox) kill() {
	_ = unix.Kill(s.pid, unix.SIGKILL) // it may have ended already
}
