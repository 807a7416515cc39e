package namespace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestChangesReachOnlyTheUpperFolder(t *testing.T) {
	w := newWorld(t, "a", "old\n", "sub/b", "b\n")
	w.expect("echo new >a; rm sub/b; echo c >c; chmod 700 c; cat a; ls . sub", "new\n.:\na\nc\nsub\n\nsub:")
	if got := w.onHost("cat a sub/b; ls"); got != "old\nb\na\nsub" {
		t.Errorf("the real root has %q", got)
	}
	if got := w.onHost("cd " + w.spec.Roots[0].Layers + "/upper; cat a; stat -c '%a' c; stat -c %F sub/b"); got != "new\n700\ncharacter special file" {
		t.Errorf("the upper folder has %q", got)
	}
}

func TestAReadOnlyRoot(t *testing.T) {
	w := newWorld(t, "a", "a\n", ".env", "secret")
	w.spec.Roots[0].Layers = ""
	w.expect("cat a; stat -c %a .", "a\n755")
	w.refuses("echo >b", "Read-only file system")
	w.refuses("chmod 777 a", "Read-only file system")
	w.hide(0, ".env")
	w.refuses("cat .env", "Permission denied")
	w.refuses("chmod 600 .env", "Read-only file system")
}

func TestHiddenEntries(t *testing.T) {
	const odd = "odd \xff\n:,\\name"
	w := newWorld(t, "sub/.env", "secret", "keys/id", "secret", odd, "secret", "sub/open", "open", "state/x", "secret")
	w.onHost("chmod 755 sub/.env; chmod 750 sub; ln -s secret link; touch -d 2020-01-02 sub/.env keys sub")
	w.hide(0, "sub/.env", "keys", "keys/id", odd, "link")
	w.spec.Roots[0].Absent = []string{"state", "sub/never", "no/such/folder"}
	w.refuses("cat sub/.env", "Permission denied")
	w.refuses("cat odd*", "Permission denied")
	w.refuses("cat keys/id", "Permission denied")
	w.refuses("ls keys", "Permission denied")
	w.refuses("chmod 700 keys", "Read-only file system")
	w.refuses("chmod 600 sub/.env", "Read-only file system")
	w.refuses("rm -f sub/.env", "busy")
	w.refuses("rm -f link", "busy")
	w.refuses("ln sub/.env copy", "Invalid cross-device link")
	w.refuses("cat state/x", "No such file")
	w.expect("readlink link; ls -A sub; ls | grep -ac -e state -e ^no; cat sub/open", "/?????\n.env\nopen\n0\nopen")
	const looks = "stat -c '%s %Y' sub/.env; stat -c '%a %u %g %Y' . sub; stat -c %Y keys; test -x sub/.env"
	w.expect(looks, w.onHost(looks))
}

func TestManyHiddenEntries(t *testing.T) {
	w := newWorld(t, "d0/f0", "secret")
	w.onHost("for d in $(seq 0 99); do mkdir -p d$d; done; ln d0/f0 d99/f9999")
	for i := range 10_000 {
		root := &w.spec.Roots[0]
		root.Hidden = append(root.Hidden, Hidden{Path: fmt.Sprintf("d%d/f%d", i%100, i), Size: 6})
	}
	w.refuses("cat d0/f0 || cat d99/f9999 || chmod 600 d99/f9999", "Read-only file system")
}

func TestGitLeavesAHiddenFileAlone(t *testing.T) {
	needs(t, "git")
	w := newWorld(t, ".env", "secret", "a", "a")
	const git = "git -c user.name=n -c user.email=e -c core.checkStat=minimal -c core.trustctime=false "
	w.onHost("touch -d 2020-01-02 .env; git init -q; git add -A; " + git + "commit -qm first")
	w.hide(0, ".env")
	w.expect("echo more >>a; "+git+"add -A; "+git+"status --short; "+git+"commit -qm second", "M  a")
}

func TestReadOnlyEntries(t *testing.T) {
	w := newWorld(t, "config", "c\n", "hooks/a", "a", "hooks/key", "secret", "free", "f")
	w.onHost("ln -s free link")
	w.hide(0, "hooks/key")
	w.spec.Roots[0].ReadOnly = []string{"config", "hooks", "hooks/a", "link", "missing"}
	w.refuses("echo >config", "Read-only file system")
	w.refuses("echo >hooks/new", "Read-only file system")
	w.refuses("cat hooks/key", "Permission denied")
	w.expect("cat config; echo >free; echo >missing; rm link", "c")
}

func TestNestedRoots(t *testing.T) {
	for _, innerFirst := range []bool{false, true} {
		w := newWorld(t, "private/other", "secret", "private/way/other", "secret", "private/way/in/a", "a\n", "private/way/in/.env", "secret", "lib/docs/b", "b\n")
		w.hide(0, "private")
		w.hide(w.addRoot(w.root+"/private/way/in", true), ".env")
		w.addRoot(w.root+"/lib/docs", false)
		if innerFirst {
			slices.Reverse(w.spec.Roots)
		}
		w.expect("cat private/way/in/a lib/docs/b; echo new >private/way/in/new; echo >lib/new", "a\nb")
		if got := w.onHost("cat " + w.spec.Roots[1].Layers + "/upper/new"); got != "new" {
			t.Errorf("the inner root's upper folder has %q", got)
		}
		w.refuses("ls private", "Permission denied")
		w.refuses("ls private/way", "Permission denied")
		w.refuses("cat private/other", "No such file")
		w.refuses("cat private/way/other", "No such file")
		w.refuses("chmod 700 private/way", "Read-only file system")
		w.refuses("cat private/way/in/.env", "Permission denied")
		w.refuses("echo >lib/docs/b", "Read-only file system")
	}
}

func TestARootKeepsItsRulesUnderAndOverGrants(t *testing.T) {
	w := newWorld(t, ".env", "secret", "keys/id", "secret")
	w.hide(0, ".env", "keys")
	w.spec.Read = append(w.spec.Read, w.dir, w.root+"/.env")
	w.spec.Write = []string{w.root + "/keys"}
	w.refuses("cat .env", "Permission denied")
	w.refuses("cat keys/id", "Permission denied")
	w.expect("echo >new; ls ../root/new", "../root/new")
}

func TestLayersMayLieInTheRoot(t *testing.T) {
	w := newWorld(t, "state:,/x", "")
	w.spec.Roots[0].Layers = newLayers(t, w.root+"/state:,")
	w.spec.Roots[0].Absent = []string{"state:,"}
	w.expect("echo >new; ls -A; grep -c state /proc/self/mountinfo || true", "new\n0")
}

func TestTwoNamesThatDifferInCaseAreNoError(t *testing.T) {
	w := newWorld(t, "sub/.env", "secret", "sub/.Env", "open", "sub/.ENV", "open", "Sub/x", "", "State", "")
	w.hide(0, "sub/.env")
	w.spec.Roots[0].Absent = []string{"state"}
	w.expect("cat sub/.Env sub/.ENV", "openopen")
}

// expectSetupError rehearses the spec, and wants it refused for a root.
func (w *world) expectSetupError(root int, text string) (remedy string) {
	w.t.Helper()
	w.spec.Program = ""
	_, _, err := w.runSpec(w.t.Context())
	failure, ok := errors.AsType[*SetupError](err)
	if !ok || failure.Root != root || !strings.Contains(failure.Error(), text) {
		w.t.Fatalf("got %#v (%v), want a SetupError for root %d with %q", err, err, root, text)
	}
	if strings.Contains(failure.Error()+failure.Remedy, w.dir) {
		w.t.Errorf("%q shows a host path", failure)
	}
	return failure.Remedy
}

func TestAReplacedRootIsRefused(t *testing.T) {
	w := newWorld(t)
	must(t, os.Rename(w.root, w.root+"-old"))
	w.expectSetupError(0, "no such file")
	must(t, os.Symlink("root-old", w.root))
	w.expectSetupError(0, "symbolic links")
	must(t, os.Remove(w.root))
	must(t, os.Mkdir(w.root, 0o755))
	w.expectSetupError(0, "another folder")
}

func TestBadSpecsAreRefused(t *testing.T) {
	for _, entry := range []string{"", ".", "../x", "/x", "a//b", "a/"} {
		w := newWorld(t)
		w.spec.Roots[0].Hidden = []Hidden{{Path: entry}}
		w.expectSetupError(0, "not a clean path")
	}
	w := newWorld(t)
	w.addRoot(w.root, false)
	w.expectSetupError(1, "same folder")
	w.spec.Read = []string{"usr"}
	w.expectSetupError(-1, "not absolute")
}

func TestLinksTo(t *testing.T) {
	dir := tempFolder(t)
	must(t, os.MkdirAll(dir+"/real/sub", 0o755))
	links := []Link{{Path: dir + "/a", Target: dir + "/b/../last"}, {Path: dir + "/b", Target: "real/sub"}, {Path: dir + "/real/last", Target: "sub"}}
	loop := Link{Path: dir + "/loop", Target: "loop"}
	for _, link := range append(links, loop) {
		must(t, os.Symlink(link.Target, link.Path))
	}
	if got := LinksTo(filepath.Join(dir, "a", "missing")); !slices.Equal(got, links) {
		t.Errorf("got %v, want %v", got, links)
	}
	if got := LinksTo(loop.Path); !slices.Equal(got, []Link{loop}) {
		t.Errorf("got %v for a loop", got)
	}
}

func TestAWrittenRootInAReadOnlyOne(t *testing.T) {
	w := newWorld(t, "private/out/a", "a\n", "private/key", "secret")
	w.spec.Roots[0].Layers = ""
	w.hide(0, "private")
	w.addRoot(w.root+"/private/out", true)
	w.expect("echo b >>private/out/a; cat private/out/a", "a\nb")
	w.refuses("cat private/key", "No such file")
	w.refuses("echo >new", "Read-only file system")
}

func TestTheWorkingFolderIsNotEnteredThroughALink(t *testing.T) {
	w := newWorld(t, "real/a", "a")
	must(t, os.Symlink("real", filepath.Join(w.root, "link")))
	w.spec.Dir = filepath.Join(w.root, "real")
	w.expect("cat a", "a")

	w.spec.Dir = filepath.Join(w.root, "link")
	if output, _, err := w.runSpec(t.Context()); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %q and %v", output, err)
	}
}
