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
	// envPrefix keeps variables such as LD_PRELOAD from acting on the launcher while it is still free.
	envPrefix = "SANDBOXED_"
	rulesetFD = 3
	// controlFD brings the word to go, and takes back the cause of a failure.
	controlFD = 4
)

func init() {
	if len(os.Args) > 4 && os.Args[0] == launcherName {
		control := os.NewFile(controlFD, "server")
		// If the server died before its word, nothing would ever end the program.
		_, err := control.Read(make([]byte, 1))
		if err == nil {
			err = launch(os.Args[1] == "true", os.Args[2] == "true", os.Args[3], os.Args[4:])
		}
		fmt.Fprint(control, err)
		os.Exit(126)
	}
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
func Start(ctx context.Context, cmd *exec.Cmd, ruleset *Ruleset, rights Rights) (end func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	control, theirs := os.NewFile(uintptr(pair[0]), "launcher"), os.NewFile(uintptr(pair[1]), "server")
	defer control.Close()

	env := make([]string, len(cmd.Env))
	for i, entry := range cmd.Env {
		env[i] = envPrefix + entry
	}
	cmd.Args = append([]string{launcherName, strconv.FormatBool(rights.Network), strconv.FormatBool(rights.Metadata), cmd.Path}, cmd.Args...)
	cmd.Path = launcherPath
	cmd.Env = env
	cmd.ExtraFiles = []*os.File{ruleset.file, theirs}
	end, err = StartUnconfined(cmd)
	theirs.Close()
	if err != nil {
		return nil, err
	}
	end = sync.OnceFunc(end)
	stop := context.AfterFunc(ctx, end)
	defer stop()
	if err := release(control); err != nil {
		end()
		_ = cmd.Wait() // its status adds nothing to the cause
		return nil, err
	}
	return end, nil
}

// release lets the launcher go on, now that its group is tied to the server, and waits until it has become the program.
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

// launch returns only if it fails.
func launch(network, metadata bool, program string, argv []string) error {
	// Each restriction binds one thread, the only one that survives exec.
	runtime.LockOSThread()
	env := os.Environ()
	for i, entry := range env {
		env[i] = strings.TrimPrefix(entry, envPrefix)
	}
	var none [2]unix.CapUserData
	if err := cmp.Or(
		// With no_new_privs, not even root gets its capabilities back from exec.
		os.NewSyscallError("no_new_privs", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
		os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])),
		// Descriptors that the server inherited would go round Landlock.
		os.NewSyscallError("close_range", unix.CloseRange(rulesetFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)),
		enforceRuleset(rulesetFD),
		enforceFilter(newFilter(network, metadata)),
	); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	return syscall.Exec(program, argv, env)
}
