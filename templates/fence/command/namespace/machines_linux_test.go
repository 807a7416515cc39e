package namespace

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

// inOwnNamespaces runs the calling test again as root of new user and mount namespaces,
// where it can arrange an unusual machine. It reports true only in that second run.
func inOwnNamespaces(t *testing.T) bool {
	if os.Getenv(childVariable) != "" {
		return true
	}
	newWorld(t)
	cmd := thisTest(t)
	cmd.Args = append(cmd.Args, "-test.v")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWUSER,
		Unshareflags: unix.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
	return false
}

func (w *world) mount(kind, path, options string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(path, 0o755))
	must(w.t, unix.Mount(kind, path, kind, 0, options))
	w.t.Cleanup(func() { _ = unix.Unmount(path, unix.MNT_DETACH) })
}

func TestWithoutNamespaces(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	// This setting belongs to the test's own user namespace.
	must(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	_, err := Start(os.Stderr, os.Stderr, false)
	failure, ok := errors.AsType[*SetupError](err)
	if !ok || failure.Root != -1 || strings.Contains(err.Error(), "space left") || !strings.Contains(failure.Remedy, "max_user_namespaces") {
		t.Errorf("got %#v", err)
	}
}

func TestAMountInsideARoot(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t)
	w.mount("tmpfs", w.root+"/node_modules", "")
	if w.expectSetupError(0, "mounted inside the root") == "" {
		t.Error("there is no remedy")
	}
}

func TestAMountInsideAGrantIsReadOnlyToo(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t)
	w.mount("tmpfs", w.dir+"/read/inner", "")
	w.spec.Read = append(w.spec.Read, w.dir+"/read")
	w.refuses("echo >../read/inner/f", "Read-only file system")
}

func TestAnUnknownFileSystem(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t)
	w.mount("ramfs", w.dir+"/ram", "")
	w.expectSetupError(w.addRoot(w.dir+"/ram", false), "not a known local one")
}

func TestARootOnAnOverlay(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t, "a", "a")
	layers := newLayers(t, w.dir)
	merged := w.dir + "/merged"
	w.mount("overlay", merged, "userxattr,lowerdir="+w.root+",upperdir="+layers+"/upper,workdir="+layers+"/work")
	index := w.addRoot(merged, true)
	w.expect("cd ../merged; echo b >>a; cat a", "ab")
	w.spec.Roots[index].Layers = newLayers(t, merged)
	w.expectSetupError(index, "it is on an overlay")
}

func TestWithoutAProcOfItsOwn(t *testing.T) {
	needs(t, "python3")
	if !inOwnNamespaces(t) {
		return
	}
	w := newWorld(t, "old/a", "")
	// Containers cover parts of /proc in this way.
	must(t, unix.Mount("/dev/null", "/proc/version", "", unix.MS_BIND, ""))
	w.spec.Limits = Limits{Processes: 5, Memory: 100 * mebibyte}
	w.expect("ls /proc; sleep 0.1; "+python(`import os; os.rename("old", "new")`), "")
	for script, want := range map[string]Limit{
		"for i in 1 2 3 4 5; do sleep 600 & done; wait":                ProcessLimit,
		python(`import time; a = b"x" * (150 << 20); time.sleep(600)`): MemoryLimit,
	} {
		if _, outcome := w.run(script); outcome.Passed != want {
			t.Errorf("%s: got %+v, want limit %d", script, outcome, want)
		}
	}
}

func TestRemedies(t *testing.T) {
	const appArmor = "apparmor_restrict_unprivileged_userns=1"
	tests := []struct {
		setting, step string
		err           error
		want          string
	}{
		{setting: appArmor, step: stepMapping, err: unix.EPERM, want: `profile fence-my--server- "/opt/my \*server\"" flags=(unconfined) {` + "\n  userns,\n}"},
		{setting: appArmor, step: inside.StepTree, err: unix.EACCES, want: "sudo apparmor_parser -r /etc/apparmor.d/fence-my--server-\n"},
		{setting: appArmor, step: inside.StepTree, err: unix.ENOMEM},
		{setting: appArmor, step: "entering the working folder", err: unix.EACCES},
		{setting: "apparmor_restrict_unprivileged_userns=0", step: stepNamespaces, err: unix.EPERM, want: "Docker"},
		{setting: "other=1", step: inside.StepTree, err: unix.EACCES, want: "Docker"},
		{setting: "unprivileged_userns_clone=0", step: stepNamespaces, err: unix.EPERM, want: "unprivileged_userns_clone=1"},
	}
	for _, test := range tests {
		sysctl := t.TempDir()
		name, value, _ := strings.Cut(test.setting, "=")
		must(t, os.Mkdir(sysctl+"/kernel", 0o755))
		must(t, os.WriteFile(sysctl+"/kernel/"+name, []byte(value+"\n"), 0o644))
		got := remedy(test.step, test.err, sysctl, `/opt/my *server"`)
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestAsRootAnotherUsersPrivateBinaryCanBeInit(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	w := newWorld(t)
	if os.Getenv(childVariable) != "" {
		w.expect("id -u", "0")
		return
	}
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	cmd := thisTest(t)
	cmd.Path = w.dir + "/server"
	must(t, os.WriteFile(cmd.Path, binary, 0o700))
	must(t, os.Chown(cmd.Path, 1234, 1234))
	cmd.Env = append(cmd.Env, "FENCEGEN_TEST_STRICT=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
