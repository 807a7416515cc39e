package namespace

import (
	"os"
	"testing"
)

// describeTree prints all that a rename must keep of the tree in the working folder.
const describeTree = `find . -printf '%p %y %m %U %G %T@ %l\n' | sort; find . -type f -printf '%p %n ' -exec cat {} \; | sort`

func newTreeWorld(t *testing.T) *world {
	needs(t, "python3")
	w := newWorld(t, "old/a", "a\n", "old/sub/deep/b", "b\n", "old/locked/c", "c\n", "old/odd \xff", "odd\n", "other/d", "d\n")
	w.onHost(`cd old; mkdir empty; ln -s a link; ln a sub/twin; ln a locked/twin; mkfifo fifo; chmod 751 sub; chmod 755 a; chmod 555 locked
		find . -exec touch -h -d '2020-01-02 03:04:05.5' {} +`)
	return w
}

func TestRenamingAFolderKeepsItsTree(t *testing.T) {
	w := newTreeWorld(t)
	want := w.onHost("cd old;" + describeTree)
	renames := map[string]string{
		"relative":  python(`import os; os.rename("old", "other/new")`),
		"absolute":  python(`import os; os.rename("` + w.root + `/old/", os.getcwd() + "/other/new/")`),
		"at":        python(`import os; d = os.open("other", 0); os.rename("../old", "new", src_dir_fd=d, dst_dir_fd=d)`),
		"thread":    python(`import os, threading; threading.Thread(target=os.rename, args=("old", "other/new")).start()`),
		"twice":     python(`import os; os.rename("old", "tmp"); os.rename("tmp", "other/new")`),
		"over":      python(`import os; os.mkdir("other/new"); os.rename("old", "other/new")`),
		"in parts":  python(`import os; s = os.stat("old"); os.rename("old/empty", "e"); os.rename("e", "old/empty"); os.utime("old", ns=(0, s.st_mtime_ns)); os.rename("old", "other/new")`),
		"exchanged": python(`import ctypes, os; assert ctypes.CDLL(None).renameat2(-100, b"other", -100, b"old", 2) == 0; os.rename("other", "old/new"); os.rename("old", "other")`),
	}
	for name, rename := range renames {
		t.Run(name, func(t *testing.T) {
			w.t = t
			w.expect(rename+" && ls -A && cd other/new && test a -ef sub/twin && "+describeTree, "other\n"+want)
		})
	}
}

func TestNodeAndGitRenameFolders(t *testing.T) {
	needs(t, "node", "git")
	w := newWorld(t, "old/sub/a", "a\n")
	w.expect(`node -e 'require("fs").renameSync("old", "new")'; ls -A; cat new/sub/a`, "new\na")
	w.onHost("git init -q; git add -A; git -c user.name=n -c user.email=e commit -qm first")
	w.expect("git mv old new && git status --short", "R  old/sub/a -> new/sub/a")
}

func TestAFolderWithAMaskOrAMountStaysPut(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t, "hidden/sub/.env", "secret", "absent/state/x", "secret", "protected/config", "", "nested/in/x", "", "free/x", "")
	w.hide(0, "hidden/sub/.env")
	w.spec.Roots[0].Absent = []string{"absent/state", "free/state"}
	w.spec.Roots[0].ReadOnly = []string{"protected/config"}
	w.addRoot(w.root+"/nested/in", true)
	for _, folder := range []string{"hidden", "hidden/sub", "absent", "protected", "nested"} {
		w.refuses(python(`import os; os.rename("`+folder+`", "new")`), "Invalid cross-device link")
		if got := w.onHost("ls -A " + w.spec.Roots[0].Layers + "/upper"); got != "" {
			t.Errorf("after trying %s, the upper folder has %q", folder, got)
		}
	}
	w.expect(python(`import os; os.rename("free", "new")`), "")
}

func TestARenameThatMustFailCopiesNothing(t *testing.T) {
	w := newTreeWorld(t)
	for target, message := range map[string]string{"other": "Error", "other/d": "Not a directory", "/tmp/new": "cross-device", "no/new": "No such file"} {
		w.refuses(python(`import os; os.rename("old", "`+target+`")`), message)
		if got := w.onHost("ls -A " + w.spec.Roots[0].Layers + "/upper"); got != "" {
			t.Errorf("after a rename to %s, the upper folder has %q", target, got)
		}
	}
}

func TestARebuildThatFailsChangesNothing(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	w := newTreeWorld(t)
	w.onHost("mkdir ../small; mount -t tmpfs -o size=1m tmpfs ../small; head -c 2000000 /dev/zero | tr '\\0' x >old/sub/deep/large; echo >>old/sub/deep/large")
	defer w.onHost("umount -l ../small")
	w.spec.Roots[0].Layers = newLayers(t, w.dir+"/small")
	const digest = "(" + describeTree + ") | cksum"
	w.expect(python(`import os; os.rename("old", "new")`)+" 2>&1 | grep -c cross-device;"+digest, "1\n"+w.onHost(digest))
}

func TestAsRootAnotherUsersFolderIsNotRebuilt(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	w := newTreeWorld(t)
	w.onHost("chown 1234 old/sub/deep")
	w.expect(python(`import os; os.rename("old", "new")`)+" 2>&1 | grep -c cross-device;"+describeTree, "1\n"+w.onHost(describeTree))
}

func TestACommandThatEndsDuringARebuildLeavesOneWholeFolder(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t, "old/0", "")
	w.onHost("cd old; seq 3000 | xargs touch")
	w.expect(python(`import os; os.rename("old", "new")`)+` & until ls -A | grep -q -e rename -e new; do :; done`, "")
	got := w.onHost("cd " + w.spec.Roots[0].Layers + "/upper; ls -A | grep -c rename || true; find old -mindepth 1 -type c | wc -l")
	if got != "0\n0" {
		t.Errorf("the counts of spare folders and of deleted files are %q", got)
	}
}

func TestARenameKeepsWhatTheCommandWroteToAHardLink(t *testing.T) {
	w := newTreeWorld(t)
	w.expect("echo more >>old/a; ln old/a old/second; "+python(`import os; os.rename("old", "new")`)+
		"; cd new; cat a sub/twin; test a -ef second && test sub/twin -ef locked/twin", "a\nmore\na")
}
