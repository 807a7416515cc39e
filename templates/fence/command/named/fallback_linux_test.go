package named

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// insideEnv is set for a test that runs again in namespaces of its own.
const insideEnv = "FENCEGEN_TEST_INSIDE"

// isInsideNamespaces runs the test again as root of its own user and mount namespaces, and reports
// false. In that second run it reports true. So the test can change settings that are not the machine's.
func isInsideNamespaces(t *testing.T) bool {
	if os.Getenv(insideEnv) != "" {
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideEnv+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	// The second run would prove nothing on a machine that has no named sandbox anyway.
	newEmptyWorld(t).tool()
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func (w *world) startAnyway() *guard.Tool {
	w.t.Helper()
	tool, err := w.start()
	must(w.t, err)
	return tool
}

func TestEachFallbackWithNamespacesOff(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	must(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	for name, tt := range map[string]struct {
		fallback policy.Fallback
		change   func(*world)
		// want is "stub", "reads" or "writes".
		want string
	}{
		"refuse, writing":    {fallback: policy.FallbackRefuse, want: "stub"},
		"refuse, reading":    {fallback: policy.FallbackRefuse, change: (*world).makeReadOnly, want: "stub"},
		"refuse, scratch":    {fallback: policy.FallbackRefuse, change: (*world).makeScratch, want: "stub"},
		"read_only, writing": {fallback: policy.FallbackReadOnly, want: "stub"},
		"read_only, reading": {fallback: policy.FallbackReadOnly, change: (*world).makeReadOnly, want: "reads"},
		"read_only, scratch": {fallback: policy.FallbackReadOnly, change: (*world).makeScratch, want: "reads"},
		"basic, writing":     {fallback: policy.FallbackBasic, want: "writes"},
		"basic, scratch":     {fallback: policy.FallbackBasic, change: (*world).makeScratch, want: "reads"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.exec.Sandbox.Fallback = tt.fallback
			w.exec.Hosts = []string{"listed.test"}
			if tt.change != nil {
				tt.change(w)
			}
			tool := w.startAnyway()
			if tool.Shortfall == nil || !strings.Contains(tool.Shortfall.Remedy, "max_user_namespaces") {
				t.Fatalf("the shortfall is %+v", tool.Shortfall)
			}
			reply := tool.Call(t.Context(), shellRequest("cat notes.txt; touch new; echo proxy=$HTTPS_PROXY; perl -e 'socket(S, 2, 1, 0) or print qq(no socket)'"))
			_, err := os.Stat(filepath.Join(w.work, "new"))
			if wrote := err == nil; wrote != (tt.want == "writes") {
				t.Errorf("the root was written: %t", wrote)
			}
			if tt.want == "stub" {
				expect(t, reply, `Refused (exec): tool cannot run, since sandbox "dev" cannot be had`, "namespaces", "max_user_namespaces")
				return
			}
			expect(t, reply, "Exit status 0.", "notes\nproxy=\nno socket")
			if strings.Contains(tool.Description, "listed.test") || strings.Contains(tool.Description, "thrown away") {
				t.Errorf("the description is %q", tool.Description)
			}
		})
	}
}

func TestARootThatCannotBeStagedIsFoundAtStartUp(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	w := newWorld(t)
	second := w.addRoot("second", "second", true)
	volume := filepath.Join(second.Path, "volume")
	must(t, os.Mkdir(volume, 0o755))
	w.tool()
	must(t, syscall.Mount("none", volume, "tmpfs", 0, ""))
	defer func() { must(t, syscall.Unmount(volume, syscall.MNT_DETACH)) }()
	for _, describing := range []bool{false, true} {
		w.describing = describing
		expect(t, w.startAnyway().Call(t.Context(), shellRequest("true")), "Refused (exec): tool cannot run", `root "second"`, "mount")
	}
}

func TestAWrittenRootOnAnOverlayIsFoundAtStartUp(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	w := newEmptyWorld(t)
	w.outside(w.top, "mkdir lower upper overlay-work")
	layers := fmt.Sprintf("userxattr,lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/overlay-work", w.top)
	must(t, syscall.Mount("overlay", w.work, "overlay", 0, layers))
	defer func() { must(t, syscall.Unmount(w.work, syscall.MNT_DETACH)) }()
	for _, describing := range []bool{false, true} {
		w.describing = describing
		expect(t, w.startAnyway().Call(t.Context(), shellRequest("true")), "Refused (exec): tool cannot run", `root "work"`, "on a volume")
	}
	w.describing = false
	w.makeScratch()
	expect(t, w.shell("touch new"), "Exit status 0.", "Discarded: 1 added")
}

func TestARootOnAnotherMountStagesInsideItself(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	w := newEmptyWorld(t)
	must(t, syscall.Mount("none", w.work, "tmpfs", 0, "mode=755"))
	defer func() { must(t, syscall.Unmount(w.work, syscall.MNT_DETACH)) }()
	w.write("work/notes.txt", "old\n")
	first := w.shell("ls -A; echo new >notes.txt")
	expect(t, first, "Exit status 0.\nstdout:\nnotes.txt\nChanged: 1 modified")
	// The old content now lies in the root, where no command sees it.
	expect(t, w.shell("ls -A; grep -r old ."), "Error: exit status 1.\nstdout:\nnotes.txt\nChanged: nothing")
	w.undo(first)
	if got := w.outside(w.work, "cat notes.txt"); got != "old\n" {
		t.Errorf("got %q", got)
	}
}

func TestAStateFolderInARootFallsBack(t *testing.T) {
	w := newWorld(t)
	w.tool()
	w.env[policy.StateEnv] = filepath.Join(w.work, "state")
	defer w.unchanged()()
	reply := w.startAnyway().Call(t.Context(), shellRequest("true"))
	expect(t, reply, "Refused (exec): ", "Set XDG_STATE_HOME")
	if strings.Contains(reply.Text, w.top) {
		t.Errorf("a host path is shown: %q", reply.Text)
	}
}

func TestDescribingCreatesNothing(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "new", Path: filepath.Join(w.top, "new"), Create: true})
	w.rules.Roots = append(w.rules.Roots, "new")
	w.exec.WritePaths = []string{"~/cache"}
	w.describing = true
	before := readTree(t, w.top, true)
	w.tool()
	readTree(t, w.top, true).mustEqual(t, before)
}
