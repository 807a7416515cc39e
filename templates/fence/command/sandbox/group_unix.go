//go:build unix && !linux

package sandbox

import (
	"os/exec"
	"syscall"
)

// StartUnconfined starts cmd in a process group of its own. The whole group is
// killed by killGroup, which must be called once, or by the server's death.
func StartUnconfined(cmd *exec.Cmd) (killGroup func(), err error) {
	// The group's leader reads from a pipe that only the server holds. When that closes, it kills the group.
	leader := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	killGroup = func() {
		_ = syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) // the group may be gone already
		_ = leader.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		killGroup()
		return nil, err
	}
	return killGroup, nil
}
