package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// StartUnconfined starts cmd in a process group of its own. The whole group is
// killed by killGroup, which must be called once, or by the server's death.
//
// The server holds both ends of a pipe. Each end is set to send SIGKILL to the group
// when the other is written to or closed. However the server dies, the kernel closes
// one end before the other, which sends the signal. So this needs no watcher process
// that could be killed, and no process id that could have been reused.
func StartUnconfined(cmd *exec.Cmd) (killGroup func(), err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	killGroup = func() {
		// Closing is not enough: a child that has just been forked holds the pipe until it execs.
		_, _ = unix.Write(pipe[1], []byte{0})
		unix.Close(pipe[1])
		unix.Close(pipe[0])
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		killGroup()
		return nil, err
	}
	group := cmd.Process.Pid
	if err := errors.Join(killGroupOnActivity(pipe[0], group), killGroupOnActivity(pipe[1], group)); err != nil {
		killGroup()
		return nil, errors.Join(err, unix.Kill(-group, unix.SIGKILL), cmd.Wait())
	}
	return killGroup, nil
}

// killGroupOnActivity has the kernel send SIGKILL to the process group when the descriptor becomes ready.
func killGroupOnActivity(fd, group int) error {
	settings := []struct{ command, value int }{
		{command: unix.F_SETOWN, value: -group},
		{command: unix.F_SETSIG, value: int(unix.SIGKILL)},
		{command: unix.F_SETFL, value: unix.O_ASYNC},
	}
	for _, setting := range settings {
		if _, err := unix.FcntlInt(uintptr(fd), setting.command, setting.value); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
	}
	return nil
}
