package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The launcher is the server's own binary, run again to restrict itself and
// then become the program. Restricting a thread of the server would not do: its
// child would share a Landlock domain with it, and could reach the server's memory.
const (
	launcherPath = "/proc/self/exe"
	launcherName = "fence-sandbox-launcher"
	// envPrefix keeps variables such as LD_PRELOAD from acting on the launcher before it is restricted.
	envPrefix = "SANDBOXED_"
	// rulesetFD is the Landlock ruleset that the server has built.
	rulesetFD = 3
	// controlFD is a socket to the server. The launcher waits on it for the
	// signal to start, and writes any set-up error to it.
	controlFD = 4
)

// init turns this process into the launcher, if that is how it was started. Its arguments
// are then the two rights, the program's file and the program's own argv.
func init() {
	if len(os.Args) < 5 || os.Args[0] != launcherName {
		return
	}
	rights := Rights{Network: os.Args[1] == "true", Metadata: os.Args[2] == "true"}
	control := os.NewFile(controlFD, "server")
	// Wait until the server has arranged for this group to be killed. If it died first, nothing would ever end the program.
	_, err := control.Read(make([]byte, 1))
	if err == nil {
		err = launch(rights, os.Args[3], os.Args[4:])
	}
	fmt.Fprint(control, err)
	os.Exit(126)
}

// Available returns nil if this machine can sandbox a program, and otherwise why not.
func Available() error {
	if auditArch == 0 {
		return errors.New("it needs an amd64 or arm64 processor, and this is " + runtime.GOARCH)
	}
	_, landlockErr := landlockABI()
	_, launcherErr := os.Stat(launcherPath)
	return cmp.Or(landlockErr, checkSeccomp(), launcherErr)
}

// Start is StartUnconfined under the ruleset. It rewrites cmd to run the launcher.
// The context bounds only the wait for the program to start.
func Start(ctx context.Context, cmd *exec.Cmd, ruleset *Ruleset, rights Rights) (killGroup func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	control := os.NewFile(uintptr(pair[0]), "launcher")
	defer control.Close()
	launcherSide := os.NewFile(uintptr(pair[1]), "server")

	env := make([]string, len(cmd.Env))
	for i, entry := range cmd.Env {
		env[i] = envPrefix + entry
	}
	launcherArgs := []string{launcherName, strconv.FormatBool(rights.Network), strconv.FormatBool(rights.Metadata), cmd.Path}
	cmd.Args = append(launcherArgs, cmd.Args...)
	cmd.Path = launcherPath
	cmd.Env = env
	cmd.ExtraFiles = []*os.File{ruleset.file, launcherSide}
	killGroup, err = StartUnconfined(cmd)
	launcherSide.Close()
	if err != nil {
		return nil, err
	}
	killGroup = sync.OnceFunc(killGroup)
	stop := context.AfterFunc(ctx, killGroup)
	defer stop()
	if err := release(control); err != nil {
		killGroup()
		_ = cmd.Wait() // its status adds nothing to the cause
		return nil, err
	}
	return killGroup, nil
}

// release sends the launcher the signal to start. It then waits for an error, or for the
// socket to close, which happens when the launcher has become the program.
func release(control *os.File) error {
	if _, err := control.Write([]byte{1}); err != nil {
		return err
	}
	cause, err := io.ReadAll(control)
	if len(cause) > 0 {
		return errors.New(string(cause))
	}
	return err
}

// launch restricts this process and replaces it with the program. It returns only if it fails.
func launch(rights Rights, program string, argv []string) error {
	// The restrictions apply to the calling thread, which is the only one that survives exec.
	runtime.LockOSThread()
	env := os.Environ()
	for i, entry := range env {
		env[i] = strings.TrimPrefix(entry, envPrefix)
	}
	if err := cmp.Or(
		dropPrivileges(),
		// Descriptors that the server inherited would bypass Landlock.
		os.NewSyscallError("close_range", unix.CloseRange(rulesetFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)),
		enforceRuleset(rulesetFD),
		enforceFilter(newFilter(rights)),
	); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	return syscall.Exec(program, argv, env)
}

// dropPrivileges takes every capability from the calling thread for good.
func dropPrivileges() error {
	var noCapabilities [2]unix.CapUserData
	return cmp.Or(
		// With no_new_privs, not even root gets its capabilities back from exec.
		os.NewSyscallError("no_new_privs", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
		os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0])),
	)
}
