package command

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// TestMain lets the test binary be the declared command: "probe NAME TARGET" tries one thing.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "probe" {
		if err := probes[os.Args[2]](os.Args[3]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func (w *world) probe(name, target string) *policy.Exec {
	self, err := os.Executable()
	must(w.t, err)
	exec := w.declare(self, "probe", name, target)
	exec.Env = []string{"GORACE=atexit_sleep_ms=0"}
	return exec
}

var probes = map[string]func(target string) error{
	"read":     func(path string) error { _, err := os.ReadFile(path); return err },
	"list":     func(path string) error { _, err := os.ReadDir(path); return err },
	"write":    func(path string) error { return os.WriteFile(path, []byte("changed"), 0o644) },
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"remove":   os.Remove,
	"mkdir":    func(path string) error { return os.Mkdir(path, 0o755) },
	"link":     func(path string) error { return os.Link(path, filepath.Join(os.TempDir(), "link")) },
	"chmod":    func(path string) error { return os.Chmod(path, 0o600) },
	"chown":    func(path string) error { return os.Chown(path, os.Getuid(), os.Getgid()) },
	"touch":    func(path string) error { return os.Chtimes(path, time.Now(), time.Now()) },
	"fchmod": func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return file.Chmod(0o600)
	},
	"dial": func(target string) error {
		network, address, _ := strings.Cut(target, " ")
		conn, err := net.Dial(network, address)
		if err == nil {
			_, err = conn.Write([]byte("hello"))
		}
		return err
	},
	"pair": func(path string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("hello"), 0, &unix.SockaddrUnix{Name: path})
	},
	"limit":  func(string) error { return unix.Prlimit(os.Getppid(), unix.RLIMIT_NOFILE, nil, new(unix.Rlimit)) },
	"signal": func(string) error { return unix.Kill(os.Getppid(), 0) },
	"inherited": func(fd string) error {
		n, _ := strconv.Atoi(fd)
		text := make([]byte, len("secret"))
		if _, err := unix.Pread(n, text, 0); err != nil || string(text) != "secret" {
			return errors.New("not permitted")
		}
		return nil
	},
	"capable": func(string) error {
		var sets [2]unix.CapUserData
		err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
		if err == nil && sets == [2]unix.CapUserData{} {
			return unix.EPERM
		}
		return err
	},
	"ioctl": func(target string) error {
		request, path, _ := strings.Cut(target, " ")
		number, err := strconv.ParseUint(request, 0, 32)
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return unix.IoctlSetPointerInt(int(file.Fd()), uint(number), 1)
	},
	"leave": leave,
	"stay": func(fifo string) error {
		fmt.Println("so far")
		err := leave(fifo)
		time.Sleep(time.Minute)
		return err
	},
	"linger": linger,
}

// leave starts a child that holds the FIFO, as far from its parent as the system allows.
func leave(fifo string) error {
	var err error
	for _, attributes := range []*syscall.SysProcAttr{{Setsid: true}, {Setpgid: true}, nil} {
		child := exec.Command(os.Args[0], "probe", "linger", fifo)
		child.SysProcAttr = attributes
		ready, _ := child.StdoutPipe()
		if err = child.Start(); err == nil {
			_, err = io.ReadAll(ready)
			break
		}
	}
	return err
}

// linger says who it is, and answers one signal.
func linger(fifo string) error {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, unix.SIGUSR1)
	signal.Ignore(unix.SIGTERM, unix.SIGHUP, unix.SIGIO)
	file, err := os.OpenFile(fifo, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	fmt.Fprintln(file, os.Getpid())
	os.Stdout.Close()
	select {
	case <-asked:
	case <-time.After(time.Minute):
	}
	_, err = fmt.Fprint(file, "alive")
	return err
}
