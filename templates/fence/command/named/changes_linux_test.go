package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestEachKindOfChangeIsFound(t *testing.T) {
	const (
		keepTime = "; touch -d @0 a"
		modified = `1 modified: "a"`
	)
	for name, tt := range map[string]struct{ prepare, line, want string }{
		"shorter":             {prepare: "echo text >a" + keepTime, line: "truncate -s 2 a" + keepTime, want: modified},
		"last byte":           {prepare: "seq 100000 >a" + keepTime, line: "truncate -s -1 a; printf x >>a" + keepTime, want: modified},
		"setuid, only opened": {prepare: "touch a; chmod u+s a", line: ": >>a", want: "nothing"},
		"setuid, taken away":  {prepare: "touch a; chmod u+s a", line: "chmod u-s a", want: modified},
		"old FIFO":            {prepare: "mkfifo a", line: "touch a", want: "nothing"},
		"FIFO for a file":     {prepare: "touch a", line: "rm a; mkfifo a", want: `1 deleted: "a"`},
		"shut folder":         {prepare: "mkdir -m 700 a", line: "chmod 200 a", want: "nothing"},
		"moved and back":      {line: "mv docs a; mv a docs", want: "nothing"},
		"long name":           {line: "touch " + strings.Repeat("a", 121), want: `1 added: "` + strings.Repeat("a", 120) + `"…`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.policy.Roots[0].History = nil
			w.outside(w.work, tt.prepare)
			if got := w.shell(tt.line); lastLine(got) != "Changed: "+tt.want {
				t.Errorf("got %q, want %q", got.Text, tt.want)
			}
		})
	}
}

func TestAsRootAFolderThatWasShutKeepsItsMode(t *testing.T) {
	if os.Geteuid() != 0 {
		unavailable(t, "this test needs root")
	}
	w := newWorld(t)
	must(t, os.Chmod(w.work+"/docs", 0o300))
	expect(t, w.shell("touch docs/new"), "Exit status 0.", `Changed: 1 added: "docs/new" (`)
}

func TestScratchThatWasNotReadIsStillDiscarded(t *testing.T) {
	need(t, "perl")
	for _, line := range []string{"kill -9 $$", deepTree} {
		w := newWorld(t)
		w.makeScratch()
		reply := w.shell("touch new; " + line)
		if lastLine(reply) != "Discarded: all that it wrote" || reply.IsError == (line == deepTree) {
			t.Errorf("got %+v", reply)
		}
	}
}

func TestAServersTemporaryFileIsNotSeen(t *testing.T) {
	w := newWorld(t)
	w.write("work/docs/.fencegen-tmp-x", "secret\n")
	expect(t, w.shell("ls -A docs"), "Exit status 0.\nstdout:\na.txt\nChanged: nothing")
}

func TestThePolicysVariablesComeBeforeTheSandboxs(t *testing.T) {
	w := newWorld(t)
	w.exec.Env = []string{"TMPDIR=/dev/shm"}
	expect(t, w.shell("echo $TMPDIR"), "Exit status 0.\nstdout:\n/dev/shm\n")
}

func TestAListOfHostsDoesNotShowTheMachinesResolver(t *testing.T) {
	w := newWorld(t)
	w.exec.Hosts = []string{"listed.test"}
	expect(t, w.shell("test ! -e /etc/resolv.conf"), "Exit status 0.")
}

func TestTheAuditLogNamesTheChangeAndTheRefusal(t *testing.T) {
	w := newWorld(t)
	w.policy.Audit = &policy.Audit{Path: filepath.Join(w.top, "audit.log")}
	id := changeID.FindStringSubmatch(w.shell("touch new").Text)[1]
	w.shell("touch new.key")
	log := w.outside(w.top, "cat audit.log")
	if !strings.Contains(log, `"change":"`+id+`"`) || !strings.Contains(log, `"verdict":"refused","reason":"path"`) {
		t.Errorf("the log is %s", log)
	}
}
