package namespace

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyGrantsExist(t *testing.T) {
	w := newWorld(t)
	w.onHost("cd ..; mkdir read write other; echo r >read/r; echo f >file; echo s >other/s; ln -s other link")
	w.spec.Read = append(w.spec.Read, w.dir+"/read", w.dir+"/file", w.dir+"/missing", w.dir+"/link/s", "/dev/kmsg", "/proc")
	w.spec.Write = []string{w.dir + "/write"}
	w.spec.Links = append(w.spec.Links, Link{Path: w.dir + "/short", Target: "read/r"}, Link{Path: w.dir + "/write/planted", Target: "x"})
	w.expect("cd ..; ls; cat read/r file short; echo w >write/w", "file\nread\nroot\nshort\nwrite\nr\nf\nr")
	if got := w.onHost("ls ../write"); got != "w" {
		t.Errorf("the written folder has %q", got)
	}
	w.refuses("echo >../read/r", "Read-only file system")
	w.refuses("chmod 777 ../file", "Read-only file system")
	w.refuses("mkdir /new", "Read-only file system")
	w.expect("echo $(ls -A /dev)", "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
	w.expect("ls /etc/shadow /sys /var 2>&1 | grep -c 'No such file'; set /proc/[0-9]*; echo $#", "3\n2")
}

func TestWideGrantsKeepThePrivateFiles(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t)
	w.mount("tmpfs", "/run", "")
	w.onHost("echo a >/run/a; ln -s a /run/link; mkdir /run/home; echo >/run/home/host")
	w.spec.Read = []string{"/etc", "/usr", "/run"}
	w.expect("echo >$HOME/own; ls $HOME; cat /run/link; grep -c . /etc/hosts", "own\na\n3")
}

func TestPrivateFolders(t *testing.T) {
	w := newWorld(t)
	w.spec.Dir = ""
	const script = "pwd; for d in $HOME /tmp /dev/shm; do test ! -e $d/mark && cp /bin/true $d/mark && $d/mark || exit 1; done"
	w.expect(script, Home)
	w.expect(script, Home)
}

func TestOrdinaryThingsWork(t *testing.T) {
	needs(t, "python3", "bash", "setsid", "ipcmk")
	w := newWorld(t)
	w.expect("echo a >/dev/stdout; echo b >/dev/stderr; echo c | cat /dev/stdin; cat; echo >/dev/null; head -c3 /dev/urandom | wc -c", "a\nb\nc\n3")
	w.expect("exec setsid echo alone", "alone")
	w.expect("bash -c 'set -m; sleep 60 & kill %1; wait %1; echo $?' 2>/dev/null", "143")
	w.expect("timeout 0.01 sleep 60; echo $?", "124")
	w.expect("trap 'echo caught' TERM; kill 0; echo after", "caught\nafter")
	w.expect("ipcmk -M 4096 >/dev/null; ipcmk -Q >/dev/null; tail -n +2 /proc/sysvipc/shm | wc -l", "1")
	w.expect(python(`import pty; pty.spawn(["tty"])`), "/dev/pts/0\r")
	w.expect(python("import multiprocessing as m; print(m.get_context(\"fork\").Pool(2).map(abs, [-1]))"), "[1]")
	w.expect("umask; ulimit -n; grep -c ^MemTotal /proc/meminfo", w.onHost("umask; ulimit -n; echo 1"))
}

func TestTheProgramGetsItsArgumentsAndEnvironment(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("\xff", 100_000)
	w.spec.Program = "/usr/bin/printf"
	w.spec.Args = []string{"printf", "%s|", "", long, long, long, long, "a\nb"}
	output, _, err := w.runSpec(t.Context())
	if want := strings.Join(w.spec.Args[2:], "|") + "|"; err != nil || output != want {
		t.Errorf("got %d bytes and %v, want %d", len(output), err, len(want))
	}
	// Init could not start under this limit, if the variable reached it.
	w.spec.Env = []string{"GOMEMLIMIT=nonsense", "ODD=\xff"}
	w.spec.Program = "/usr/bin/env"
	w.spec.Args = []string{"env"}
	output, _, err = w.runSpec(t.Context())
	if want := "GOMEMLIMIT=nonsense\nODD=\xff\n"; err != nil || output != want {
		t.Errorf("got %q and %v", output, err)
	}
}

func TestAFailedExecGivesItsErrno(t *testing.T) {
	w := newWorld(t, "plain", "text")
	tests := []struct {
		program, argument string
		want              syscall.Errno
	}{
		{program: "/no/such", want: syscall.ENOENT},
		{program: w.root + "/plain", want: syscall.EACCES},
		{program: "/bin/true", argument: strings.Repeat("x", 8<<20), want: syscall.E2BIG},
	}
	for _, test := range tests {
		w.spec.Program = test.program
		w.spec.Args = []string{"name", test.argument}
		_, _, err := w.runSpec(t.Context())
		if _, isSetup := errors.AsType[*SetupError](err); isSetup || !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", test.program, err, test.want)
		}
	}
	w.spec.Dir = w.root + "/missing"
	w.expectSetupError(-1, "working folder")
}

func TestTheStatusIsTheProgramsOwn(t *testing.T) {
	w := newWorld(t)
	if _, outcome := w.run("(exit 9 &); sleep 0.05; exit 3"); outcome.Status.ExitStatus() != 3 {
		t.Errorf("got %+v, want exit status 3", outcome)
	}
	if _, outcome := w.run("kill -KILL $$"); outcome.Status.Signal() != syscall.SIGKILL {
		t.Errorf("got %+v, want SIGKILL", outcome)
	}
}

func TestTheCommandHasNoPrivileges(t *testing.T) {
	needs(t, "unshare")
	w := newWorld(t)
	w.expect("grep -E '^(CapInh|CapPrm|CapEff|CapAmb|NoNewPrivs|Seccomp|SigIgn|SigBlk):' /proc/self/status | cut -f2 | tr -s 0 | xargs", "0 0 0 0 0 0 1 2")
	w.expect("id -u", fmt.Sprint(os.Geteuid()))
	w.refuses("unshare -U true", "Operation not permitted")
	// Each of these would change nothing if it were allowed.
	w.refuses("chmod 666 /dev/null", "Read-only file system")
	w.refuses("chmod 666 /proc/self/fd/0", "Read-only file system")
	w.refuses("true >>/proc/sys/kernel/shmmax", "cannot create")
	w.expect("grep ' /proc ' /proc/self/mounts | cut -d' ' -f4 | cut -d, -f1; cat /proc/cmdline /proc/keys 2>/dev/null | wc -c", "ro\n0")
}

// A read-only mount does not keep a FIFO from being written, so only Landlock refuses this.
func TestLandlockHolds(t *testing.T) {
	w := newWorld(t)
	dir, err := os.MkdirTemp("/var/tmp", "fence-test")
	must(t, err)
	defer os.RemoveAll(dir)
	must(t, unix.Mkfifo(dir+"/fifo", 0o666))
	w.spec.Read = append(w.spec.Read, dir)
	w.refuses("true <>"+dir+"/fifo", "Permission denied")
}

func TestInitIsOutOfReach(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t)
	w.expect("for t in /proc/1/task/*; do cat $t/environ $t/mem; ls $t/root/ $t/cwd/; readlink $t/exe $t/fd/*; done 2>/dev/null | grep -c . || true", "0")
	w.expect(python(`import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, 1, 0, 0))`), "-1")
	output, outcome := w.run("for s in $(seq 64); do for t in $(ls /proc/1/task); do kill -$s $t; done; done 2>/dev/null; sleep 0.05; exit 7")
	if outcome.Status.ExitStatus() != 7 {
		t.Errorf("after signals to init, got %+v and %q", outcome, output)
	}
	// Landlock does not part the command from the thread that forked it, so init must not be dumpable. Its files are then root's.
	if os.Geteuid() != 0 {
		w.expect("test ! -r /proc/1/environ", "")
	}
	// Landlock before ABI 6 lets those signals through, so init must have no handler for any.
	w.expect("grep SigCgt /proc/1/status", "SigCgt:\t0000000000000000")
}

func TestTheServersDescriptorsStayOutside(t *testing.T) {
	w := newWorld(t)
	folder, err := unix.Open(w.root, unix.O_RDONLY, 0)
	must(t, err)
	defer unix.Close(folder)
	inherited, err := unix.FcntlInt(uintptr(folder), unix.F_DUPFD, 100)
	must(t, err)
	defer unix.Close(inherited)
	w.expect("ls /proc/$$/fd", "0\n1\n2")
}

func TestAsRootOtherUsersFilesCanBeChanged(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	w := newWorld(t, "team/file", "a\n", "team/.env", "secret")
	w.onHost("chown -R 1234:5678 team; chmod 2777 team; chmod 666 team/file")
	w.hide(0, "team/.env")
	w.expect("echo b >>team/file; echo >team/new; stat -c '%u %g' team team/file team/new", "1234 5678\n1234 5678\n0 5678")
}
