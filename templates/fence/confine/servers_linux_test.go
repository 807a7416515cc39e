package confine

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// twoDevices returns a world with the roots "work" and, on another device, far.
func twoDevices(t *testing.T) (w *world, far string) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w = &world{T: t, dir: dir}
	w.plant("work/kept=kept")
	far, err = os.MkdirTemp("/dev/shm", "fencegen")
	if err != nil {
		t.Skip("no second device: ", err)
	}
	t.Cleanup(func() { os.RemoveAll(far) })
	far, err = filepath.EvalSymlinks(far)
	w.must(err)
	if os.Link(dir+"/work/kept", far+"/probe") == nil {
		t.Skip("no second device")
	}
	w.reach = w.serve(true, far)
	return w, far
}

// another returns a second server on the same folders. It shares nothing with the first but the disk.
func (w *world) another(more ...string) *world {
	return &world{T: w.T, dir: w.dir, reach: w.serve(true, more...)}
}

// at returns the handle of a path that the policy allows to be read.
func (w *world) at(sent string) Writable {
	w.Helper()
	p, refusal := w.reach.resolve(sent, policy.Read)
	if refusal != nil {
		w.Fatal(refusal)
	}
	return w.reach.Writable(p)
}

func addX(old []byte) ([]byte, error) { return append(old, 'x'), nil }

// contents gives the content of each file below dir, and "/" for each folder.
func (w *world) contents(dir string) map[string]string {
	w.Helper()
	found := map[string]string{}
	w.must(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		data := []byte("/")
		if !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(dir, name))
		}
		found[name] = string(data)
		return err
	}))
	return found
}

func hasTemporary(dir string) bool {
	names, _ := fs.Glob(os.DirFS(dir), policy.TempPrefix+"*") // the pattern is valid
	return len(names) > 0
}

// watched is a context that runs a function whenever a change asks whether it has ended. That lets a test act in the middle of a change.
type watched struct {
	context.Context
	onCheck func()
}

func (c watched) Err() error {
	c.onCheck()
	return c.Context.Err()
}

// once returns a context that runs act at the first check at which the condition holds.
func (w *world) once(condition func() bool, act func()) context.Context {
	acted := false
	w.Cleanup(func() {
		if !acted {
			w.Error("the change never came to the point at which the test acts")
		}
	})
	return watched{Context: w.Context(), onCheck: func() {
		if !acted && condition() {
			acted = true
			act()
		}
	}}
}

// whileStaging returns a context that runs act once there is a temporary file in dir.
func (w *world) whileStaging(dir string, act func()) context.Context {
	return w.once(func() bool { return hasTemporary(dir) }, act)
}

func (w *world) within(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(w.Context(), limit)
	w.Cleanup(cancel)
	return ctx
}

// Time limits for a call that is expected to wait for good, and for one that is expected not to wait.
const (
	briefly = 50 * time.Millisecond
	amply   = 10 * time.Second
)

// childVariable is set in a test that runs in a process of its own.
const childVariable = "FENCEGEN_TEST_CHILD"

// childCommand runs the current test again, with the value in childVariable.
func childCommand(t *testing.T, value string, argv ...string) *exec.Cmd {
	argv = append(argv, "-test.v", "-test.run=^"+t.Name()+"$")
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Env = append(os.Environ(), childVariable+"="+value)
	return command
}

// asOrdinaryUser runs the test in a process of its own, which is not root's: permissions do not bind root.
func asOrdinaryUser(t *testing.T, test func()) {
	if os.Getenv(childVariable) != "" {
		test()
		return
	}
	// The folder of the test binary may be closed to the other user.
	command := childCommand(t, "1", "/proc/self/exe")
	if os.Geteuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		command.Dir = "/"
		command.Env = append(command.Env, "TMPDIR=/tmp", "GOTMPDIR=/tmp")
	}
	printed, err := command.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, printed)
	case strings.Contains(string(printed), "--- SKIP"):
		t.Skipf("%s", printed)
	}
}

// needsProgram skips a test whose outside tool is missing, or fails it under FENCEGEN_TEST_STRICT=1.
func needsProgram(t *testing.T, name string) {
	if _, err := exec.LookPath(name); err == nil {
		return
	}
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatal("needs " + name)
	}
	t.Skip("needs " + name)
}

// mount runs a command that mounts something at its last argument, until the test ends.
func (w *world) mount(argv ...string) {
	needsProgram(w.T, argv[0])
	if os.Geteuid() != 0 {
		w.Skip("only root may mount")
	}
	point := argv[len(argv)-1]
	w.must(os.MkdirAll(point, 0o755))
	if said, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		w.Skipf("this system does not let a test mount: %v %s", err, said)
	}
	w.Cleanup(func() { w.must(syscall.Unmount(point, syscall.MNT_DETACH)) })
}
