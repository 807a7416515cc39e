package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// StartUnconfined starts cmd in a process group of its own. The whole group is
// killed by end, which must be called once, or by the server's death.
//
// The tie is a pipe that only the server holds, each end set to send SIGKILL to
// the group when anything happens at the other. However the server dies, the
// kernel closes one end first. So there is no watcher that could be killed, and
// no process id that could have been reused.
func StartUnconfined(cmd *exec.Cmd) (end func(), err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	end = func() {
		// Closing is not enough: a child that has just been forked holds the pipe until it execs.
		_, _ = unix.Write(pipe[1], []byte{0})
		unix.Close(pipe[1])
		unix.Close(pipe[0])
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		end()
		return nil, err
	}
	if err := errors.Join(arm(pipe[0], cmd.Process.Pid), arm(pipe[1], cmd.Process.Pid)); err != nil {
		end()
		return nil, errors.Join(err, unix.Kill(-cmd.Process.Pid, unix.SIGKILL), cmd.Wait())
	}
	return end, nil
}

func arm(fd, group int) error {
	for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
	}
	return nil
}
