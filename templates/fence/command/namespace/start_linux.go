package namespace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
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
	// pid is init's. It stays valid until Close, which alone reaps it.
	pid         int
	control     *os.File
	hostNetwork bool
	// reported is set once init has said that no other process is left.
	reported bool
	closed   sync.Once
}

// UnixSockets reports whether a command may use Unix sockets on this machine, with or without the
// host's network. Where it may, it reaches only those that it made itself. It can always make a connected pair.
func UnixSockets(_ bool) bool { return sandbox.ConfinesUnixSockets() }

// Start starts init at once, so that its start overlaps the caller's scan. The command will write to
// stdout and stderr, which the caller may close now. Without hostNetwork, it has only a private loopback.
//
// Close must be called. The error is a *SetupError.
func Start(stdout, stderr *os.File, hostNetwork bool) (*Sandbox, error) {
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
	s := &Sandbox{control: os.NewFile(uintptr(pair[0]), "init"), hostNetwork: hostNetwork}
	s.pid, err = startInit(pair[1], stdout, stderr, hostNetwork)
	if err != nil {
		s.control.Close()
		return nil, setupError(stepNamespaces, err)
	}
	if err := mapIDs(s.pid); err != nil {
		s.Close()
		return nil, setupError(stepMapping, err)
	}
	if _, err := s.control.Write([]byte{inside.Proceed}); err != nil {
		s.Close()
		return nil, setupError("starting init", err)
	}
	return s, nil
}

func startInit(control int, stdout, stderr *os.File, hostNetwork bool) (pid int, err error) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	defer unix.Close(null)
	defer runtime.KeepAlive(stdout)
	defer runtime.KeepAlive(stderr)
	flags := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC)
	if !hostNetwork {
		flags |= unix.CLONE_NEWNET
	}
	// Go starts every other child with these two flags. It leaves them out for a user namespace, in order to map
	// ids before the exec, and so copies the server's page tables. Here the ids are mapped after the exec.
	flags |= unix.CLONE_VM | unix.CLONE_VFORK
	return syscall.ForkExec("/proc/self/exe", []string{inside.Name}, &syscall.ProcAttr{
		Env:   initEnv,
		Files: []uintptr{uintptr(null), uintptr(null), uintptr(null), uintptr(control), stdout.Fd(), stderr.Fd()},
		// A new session keeps the command from the server's terminal and process group.
		Sys: &syscall.SysProcAttr{Cloneflags: flags, AmbientCaps: initCapabilities, Setsid: true},
	})
}

// mapIDs maps the server's user and group to themselves in init's namespace.
func mapIDs(pid int) error {
	folder := "/proc/" + strconv.Itoa(pid) + "/"
	return cmp.Or(
		writeOnce(folder+"setgroups", "deny"),
		writeMap(folder+"uid_map", allUsers, os.Geteuid()),
		writeMap(folder+"gid_map", allGroups, os.Getegid()),
	)
}

// writeMap maps every id if the server may, since an overlay cannot copy up a file whose owner is not mapped.
func writeMap(file string, all func() string, own int) error {
	if os.Geteuid() == 0 && writeOnce(file, all()) == nil {
		return nil
	}
	return writeOnce(file, fmt.Sprintf("%d %d 1", own, own))
}

var (
	allUsers  = sync.OnceValue(func() string { return identityMap("/proc/self/uid_map") })
	allGroups = sync.OnceValue(func() string { return identityMap("/proc/self/gid_map") })
)

// identityMap maps each id of the server's own namespace to itself. In a container, that is not every id.
func identityMap(ownMap string) string {
	text, _ := os.ReadFile(ownMap) // an empty map is refused, and the server's own id is mapped instead
	var identity strings.Builder
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			fmt.Fprintln(&identity, fields[0], fields[0], fields[2])
		}
	}
	return identity.String()
}

// writeOnce writes a file of /proc in one call.
func writeOnce(file, text string) error {
	fd, err := unix.Open(file, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte(text))
	return os.NewSyscallError("write", err)
}

// Close kills whatever is left. It may be called again, but not during Run.
func (s *Sandbox) Close() {
	s.closed.Do(func() {
		s.kill()
		s.control.Close()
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
