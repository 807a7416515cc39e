package command

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// stopped shows that the sandbox, and nothing else, makes the declared command fail.
func (w *world) stopped() {
	w.t.Helper()
	got := w.call()
	expect(w.t, got, "Error: exit status 1.")
	if !strings.Contains(got.Text, "permi") && !strings.Contains(got.Text, "cross-device") {
		w.t.Errorf("it failed for another reason: %s", got.Text)
	}
	w.rules.Exec.Unsandboxed = true
	expect(w.t, w.call(), "Exit status 0.")
}

func TestReadOnlyCommandCannot(t *testing.T) {
	for _, attempt := range []string{
		"write notes.txt", "write new", "write ../outside/new", "truncate notes.txt", "remove notes.txt", "mkdir new",
		"chmod notes.txt", "fchmod notes.txt", "chmod ../outside/file", "chown notes.txt", "touch notes.txt",
		"read .env", "read sub/.env", "read sub/.ENV", "read private/key", "read to-env", "link .env",
		"read ../outside/file", "read to-outside/file", "list ../outside", "list /etc",
		fmt.Sprintf("read /proc/%d/environ", os.Getpid()), "limit server",
	} {
		t.Run(attempt, func(t *testing.T) {
			w := newWorld(t)
			w.write("work/sub/.ENV", "secret")
			must(t, os.Symlink(".env", filepath.Join(w.work, "to-env")))
			must(t, os.Symlink("../outside", filepath.Join(w.work, "to-outside")))
			name, target, _ := strings.Cut(attempt, " ")
			w.probe(name, target)
			w.stopped()
		})
	}
}

func TestReadOnlyCommandCan(t *testing.T) {
	w := newWorld(t)
	w.write("work/sub/plain", "")
	w.declare("sh", "-c", `cat notes.txt sub/plain && ls sub && echo x >"$TMPDIR/a" && echo x >~/b`)
	expect(t, w.call(), "Exit status 0.\nstdout:\nnotes\nplain\n")
}

func TestDeniedFilesAreFoundAtEachCall(t *testing.T) {
	w := newWorld(t)
	w.write("work/clean/a", "")
	w.declare("sh", "-c", "cat clean/a clean/.env")
	tool := w.tool()
	expect(t, tool.Call(t.Context(), noArguments), "Error: ", "No such file")
	w.write("work/clean/.env", "secret")
	expect(t, tool.Call(t.Context(), noArguments), "Error: ", "clean/.env: Permission denied")
}

func TestNestedRootOutOfReach(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "inner", Path: filepath.Dir(w.write("work/inner/file", ""))})
	w.probe("read", "inner/file")
	w.stopped()
}

func TestSockets(t *testing.T) {
	for _, network := range []string{"tcp", "udp", "unix", "unixgram", "abstract"} {
		t.Run(network, func(t *testing.T) {
			w := newWorld(t)
			address := "127.0.0.1:0"
			ip := network == "tcp" || network == "udp"
			if !ip {
				address = filepath.Join(w.work, "s")
			}
			if network == "abstract" {
				network = "unix"
				address = "@" + address
			}
			if network == "tcp" || network == "unix" {
				listener, err := net.Listen(network, address)
				must(t, err)
				defer listener.Close()
				address = listener.Addr().String()
			} else {
				listener, err := net.ListenPacket(network, address)
				must(t, err)
				defer listener.Close()
				address = listener.LocalAddr().String()
			}
			w.probe("dial", network+" "+address)
			if ip {
				expect(t, w.call(), "Error: ", "\nSandbox: the command has no network")
			} else {
				expect(t, w.call(), "Error: ", "\nSandbox: a command can never use a Unix socket")
			}
			w.stopped()
			w.probe("dial", network+" "+address).Network = true
			if ip {
				expect(t, w.call(), "Exit status 0.")
			} else {
				w.stopped()
			}
			if network == "unixgram" {
				w.probe("pair", address)
				w.stopped()
			}
		})
	}
}

func TestServerCannotBeSignalled(t *testing.T) {
	w := newWorld(t)
	if abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); abi < 6 {
		unavailable(t, "Landlock stops signals from ABI 6 (Linux 6.12), and this kernel has %d", abi)
	}
	w.probe("signal", "server")
	w.stopped()
}

func TestInheritedFilesAreClosed(t *testing.T) {
	w := newWorld(t)
	file, err := os.Open(filepath.Join(w.work, ".env"))
	must(t, err)
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD, 100)
	must(t, err)
	defer unix.Close(fd)
	w.probe("inherited", strconv.Itoa(fd))
	w.stopped()
}

// needRoot is for the tests whose names start with TestAsRoot, by which CI knows to run them with sudo.
func needRoot(t *testing.T) {
	t.Helper()
	if os.Getuid() != 0 {
		unavailable(t, "this test needs root")
	}
}

func TestAsRootACommandHasNoPrivileges(t *testing.T) {
	needRoot(t)
	w := newWorld(t)
	w.probe("capable", "")
	w.stopped()
}

func TestAsRootRunTheOthersAsAnOrdinaryUser(t *testing.T) {
	needRoot(t)
	const nobody = 65534
	home, err := os.MkdirTemp("", "user")
	must(t, err)
	defer os.RemoveAll(home)
	must(t, os.Chown(home, nobody, nobody))
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(home, "test"), binary, 0o755))
	cmd := exec.CommandContext(t.Context(), filepath.Join(home, "test"), "-test.skip=TestAsRoot|TestGoTest|TestJava|TestNpm")
	cmd.Dir = home
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + home, "FENCEGEN_TEST_STRICT=" + os.Getenv("FENCEGEN_TEST_STRICT")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
