//go:build amd64 || arm64

package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The tests of crashes need no hook in the code. The kernel stops the working thread
// before each system call that changes the disk, and the test decides what happens then.

// These are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	trappedCall struct {
		id uint64
		_  [72]byte
	}
	trapReply struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

var changingCalls = []uint32{
	unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_FCHMOD,
	unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_SYNCFS,
}

// trapThread has the calling thread stopped at changingCalls for the rest of its life, and returns the listener.
func trapThread() (int, error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for i, call := range changingCalls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jt: uint8(len(changingCalls) - i)})
	}
	filter = append(filter,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
	)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	// A signal would repeat a trapped call, which would then be counted twice.
	var signals unix.Sigset_t
	signals.Val[0] = 1<<(unix.SIGURG-1) | 1<<(unix.SIGCHLD-1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &signals, nil); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(listener), nil
}

// beforeEachChange runs work, and calls fault before each of its system calls that change the disk, with the number
// of earlier ones. The call fails with the error that fault returns, unless that is 0. It returns the number of calls.
func beforeEachChange(t testing.TB, work func(), fault func(n int) syscall.Errno) int {
	listeners := make(chan int)
	var trapErr error
	var done atomic.Bool
	go func() {
		// The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		listener, err := trapThread()
		trapErr = err
		listeners <- listener
		defer done.Store(true)
		if err == nil {
			work()
		}
	}()
	listener := <-listeners
	if trapErr != nil {
		lacks(t, "seccomp cannot trap system calls: %v", trapErr)
	}
	defer unix.Close(listener)
	n := 0
	for !done.Load() {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 1); err != nil || ready[0].Revents&unix.POLLIN == 0 {
			continue
		}
		var call trappedCall
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue
		}
		reply := trapReply{id: call.id, errno: -int32(fault(n))}
		if reply.errno == 0 {
			reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		n++
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
	}
	return n
}

// lacks skips a test that this machine cannot run. Under FENCEGEN_TEST_STRICT it fails the test.
func lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// prepare returns the work of "apply", "undo" or "recover", and what ends it.
func (w *world) prepare(job string) (work func() error, end func()) {
	switch job {
	case "apply":
		tx, batch := w.stage(everyStep)
		return func() error {
			_, err := tx.Apply(w.Context(), batch)
			return err
		}, tx.Close
	case "undo":
		id := w.entries()[0].ID
		tx := w.state.Begin(Origin{})
		return func() error {
			_, err := tx.Undo(w.Context(), w.reach, id, false)
			return err
		}, tx.Close
	}
	return func() error {
		_, err := w.state.Recover(w.Context(), w.reach)
		return err
	}, func() {}
}

const (
	victimVariable    = "FENCEGEN_TEST_VICTIM"
	namespaceVariable = "FENCEGEN_TEST_OWN_MOUNTS"
)

// victim stands in for a test in the process that is to be killed.
type victim struct{ testing.TB }

func (victim) Helper()                           {}
func (victim) Cleanup(func())                    {}
func (victim) Context() context.Context          { return context.Background() }
func (victim) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (victim) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (victim) Skipf(format string, args ...any)  { panic(fmt.Sprintf(format, args...)) }

func init() {
	// No goroutine may lock the main thread, which would outlive it with its filter.
	runtime.LockOSThread()
	order := strings.SplitN(os.Getenv(victimVariable), " ", 3)
	if len(order) < 3 {
		return
	}
	last, _ := strconv.Atoi(order[1])
	w := &world{TB: victim{}, dir: order[2]}
	w.start(nil)
	work, _ := w.prepare(order[0])
	beforeEachChange(w, func() { w.must(work()) }, func(n int) syscall.Errno {
		if n == last {
			w.must(unix.Kill(os.Getpid(), unix.SIGKILL))
			select {}
		}
		return 0
	})
	os.Exit(0)
}

// killAt runs the job in a process that is killed after n changes. It reports false if the job ended first.
func (w *world) killAt(job string, n int) bool {
	w.Helper()
	child := exec.Command("/proc/self/exe")
	child.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d %s", victimVariable, job, n, w.dir))
	output, err := child.CombinedOutput()
	if err != nil && err.Error() != "signal: killed" {
		w.Fatalf("%v: %s", err, output)
	}
	return err != nil
}

var passingLines = regexp.MustCompile(`(?m)^(=== | *--- PASS).*\n`)

// hasOwnMounts reports whether the test may mount. If not, it runs the test again in a
// namespace where it may, as the same user and with no other new right, and reports false.
func hasOwnMounts(t *testing.T) bool {
	if os.Getenv(namespaceVariable) != "" {
		return true
	}
	t.Parallel()
	child := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v", "-test.failfast")
	child.Env = append(os.Environ(), namespaceVariable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	output, err := child.CombinedOutput()
	_, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case ran:
		t.Fatalf("%v: %s", err, passingLines.ReplaceAll(output, nil))
	case err != nil:
		lacks(t, "no namespace can be made: %v", err)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%.4000s", output)
	}
	return false
}

func (w *world) mount(source, name, kind string, flags uintptr, options string) {
	w.Helper()
	if err := unix.Mount(source, w.path(name), kind, flags, options); err != nil {
		lacks(w, "mounting is not allowed: %v", err)
	}
	w.Cleanup(func() { w.must(unix.Unmount(w.path(name), unix.MNT_DETACH)) })
}

// newMountedWorld puts a world with oldTree on a small disk. With stashInRoot, root "one" is on
// a disk of its own, and root "two" is on the state folder's disk, but on another mount of it.
func newMountedWorld(t testing.TB, stashInRoot bool) *world {
	const small = "size=512k,nr_inodes=128,mode=755"
	w := &world{TB: t, dir: tempDir(t)}
	w.mount("tmpfs", "", "tmpfs", 0, small)
	w.plant("one/", "two/")
	if stashInRoot {
		w.mount("tmpfs", "one", "tmpfs", 0, small)
		w.mount(w.path("two"), "two", "", unix.MS_BIND, "")
	}
	w.plant(oldTree...)
	w.start(nil)
	return w
}

// fillDisks leaves no byte and no inode free, until free is called.
func (w *world) fillDisks() (free func()) {
	var fillers []*os.File
	block := make([]byte, 64<<10)
	for _, dir := range []string{w.dir, w.path("one")} {
		for {
			// A file with no name does not show in a snapshot.
			filler, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
			if errors.Is(err, unix.ENOSPC) {
				break
			}
			w.must(err)
			fillers = append(fillers, filler)
			for err == nil {
				_, err = filler.Write(block)
			}
		}
	}
	return func() {
		for _, filler := range fillers {
			filler.Close()
		}
	}
}

// keptFile returns the host path of what the entry keeps of a path.
func keptFile(entry Entry, name string) string {
	for _, action := range entry.Actions {
		if filepath.Base(action.At.Place)+"/"+action.At.Path == name {
			return hostPath(action.Kept.At)
		}
	}
	return ""
}
