package named

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestTheLastLineSaysWhatChanged(t *testing.T) {
	for line, want := range map[string]string{
		"true":                              "nothing",
		"printf 'Changed: all'":             "nothing",
		": >>notes.txt; touch x; rm x":      "nothing",
		"chmod u+s notes.txt":               "nothing",
		"echo x >notes.txt; exit 3":         `1 modified: "notes.txt"`,
		"printf 'NOTES\n' >notes.txt":       `1 modified: "notes.txt"`,
		"touch docs/a.txt; echo x >z":       `1 added, 1 touched: "z", "docs/a.txt"`,
		"rm -r docs; mkdir -p a/b; cp x a":  `2 added, 2 deleted: "a/", "docs/"`,
		"touch 1 2 3 4 5 6 7":               `7 added: "1", "2", "3", "4", "5" and 2 more`,
		"touch \"$(printf 'a\\nb')\"":       `1 added: "a\nb"`,
		"chmod 700 docs; yes | head -99999": `1 modified: "docs/"`,
	} {
		w := newWorld(t)
		w.policy.Roots[0].History = nil
		reply := w.shell(line)
		if got := lastLine(reply); got != "Changed: "+want || len(reply.Text) > int(w.rules.MaxResult) {
			t.Errorf("%s: the reply has %d bytes and ends %q, want %q", line, len(reply.Text), got, want)
		}
	}
}

func TestTheLastLineOutlastsATinyResultLimit(t *testing.T) {
	w := newWorld(t)
	w.rules.MaxResult = 64
	if reply := w.shell("seq 1000; touch a.yaml"); lastLine(reply) != "Changed: nothing" {
		t.Errorf("got %q", reply.Text)
	}
}

func TestACommandThatOnlyReadsHasNoLastLine(t *testing.T) {
	w := newWorld(t)
	w.makeReadOnly()
	if got := w.shell("cat notes.txt").Text; got != "Exit status 0.\nstdout:\nnotes\n" {
		t.Errorf("got %q", got)
	}
}

// pause is a point in a command at which it waits for the test.
type pause struct {
	w    *world
	fifo string
}

func (w *world) newPause() pause {
	folder := filepath.Join(w.top, "signals")
	must(w.t, os.Mkdir(folder, 0o755))
	p := pause{w: w, fifo: filepath.Join(folder, "go-on")}
	must(w.t, unix.Mkfifo(p.fifo, 0o600))
	w.exec.WritePaths = []string{folder}
	return p
}

// call runs the line, and then calls meanwhile before it lets the command exit.
func (p pause) call(ctx context.Context, line string, meanwhile func()) guard.Result {
	tool := p.w.tool()
	replies := make(chan guard.Result, 1)
	go func() { replies <- tool.Call(ctx, shellRequest(line+"; cat "+p.fifo)) }()
	// This succeeds once the command has the FIFO open, and the command goes on once it is closed.
	for {
		fifo, err := os.OpenFile(p.fifo, os.O_WRONLY|unix.O_NONBLOCK, 0)
		if err == nil {
			meanwhile()
			fifo.Close()
			return <-replies
		}
		select {
		case reply := <-replies:
			p.w.t.Fatalf("the command ended early: %q", reply.Text)
		case <-time.After(time.Millisecond):
		}
	}
}

func TestAConflictAppliesNothing(t *testing.T) {
	for name, tt := range map[string]struct{ command, other, named string }{
		"edited":                     {command: "echo mine >docs/a.txt", other: "echo theirs >docs/a.txt", named: "docs/a.txt"},
		"edited, time kept":          {command: "echo mine >docs/a.txt", other: "cp -p docs/a.txt t; echo b >docs/a.txt; touch -r t docs/a.txt", named: "docs/a.txt"},
		"deleted":                    {command: "echo mine >docs/a.txt", other: "rm docs/a.txt", named: "docs/a.txt"},
		"created":                    {command: "echo mine >new", other: "echo theirs >new", named: "new"},
		"edited, and deleted":        {command: "rm -r docs", other: "echo theirs >docs/a.txt", named: "docs/a.txt"},
		"added, and deleted":         {command: "rm -r docs", other: "mkdir docs/new", named: "docs/new"},
		"added, and made again":      {command: "rm -r docs; mkdir docs", other: "touch docs/new", named: "docs"},
		"added deep, and made again": {command: "rm -r spare; mkdir -p spare/in; chmod 700 spare/in", other: "touch spare/in/new", named: "spare/in"},
		"folder swapped":             {command: "echo mine >docs/a.txt", other: "mv docs old; mv spare docs", named: "docs/a.txt"},
		"folder now a link":          {command: "echo mine >docs/new", other: "mv docs old; ln -s private docs", named: "docs"},
		"mode of a folder":           {command: "chmod 700 docs", other: "chmod 750 docs", named: "docs"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write("work/spare/a.txt", "spare\n")
			w.write("work/spare/in/a.txt", "spare\n")
			var isUnchanged func()
			reply := w.newPause().call(t.Context(), "echo more >>notes.txt; "+tt.command, func() {
				w.outside(w.work, tt.other)
				isUnchanged = w.unchanged()
			})
			expect(t, reply, "Refused (path): ", tt.named, "nothing was applied")
			isUnchanged()
		})
	}
}

func TestChangesBesideTheCommandsOwnAreNoConflict(t *testing.T) {
	w := newWorld(t)
	reply := w.newPause().call(t.Context(), "echo mine >docs/mine; rm docs/a.txt", func() {
		w.outside(w.work, "echo theirs >docs/theirs; echo theirs >notes.txt; chmod 750 docs")
	})
	expect(t, reply, "Exit status 0.", "1 added, 1 deleted")
	if got := w.outside(w.work, "cat notes.txt docs/*; stat -c %a docs"); got != "theirs\nmine\ntheirs\n750\n" {
		t.Errorf("got %q", got)
	}
}

func TestOneCallAfterAnotherIsNoConflict(t *testing.T) {
	w := newWorld(t)
	tool := w.tool()
	for range 30 {
		w.write("work/count", "")
		expect(t, tool.Call(t.Context(), shellRequest("echo x >>count")), "Exit status 0.", "1 modified")
	}
}

func TestACommandThatIsEndedAppliesNothing(t *testing.T) {
	const change = "echo partial | tee notes.txt; "
	for name, tt := range map[string]struct {
		line, want string
		limit      func(*world)
	}{
		"signal":    {line: "kill -9 $$", want: "Error: the command was ended (signal: killed)."},
		"time":      {line: "sleep 60", want: "Error: the command was stopped at its time limit", limit: func(w *world) { w.rules.Timeout = time.Second }},
		"memory":    {line: "head -c 300M /dev/zero | tail | sleep 60", want: "Refused (limit): the command passed its limit of 64MiB of memory", limit: func(w *world) { w.exec.Sandbox.Memory = 64 * policy.MiB }},
		"processes": {line: "for i in $(seq 40); do sleep 60 & done; wait", want: "Refused (limit): the command passed its limit of 20 processes", limit: func(w *world) { w.exec.Sandbox.Processes = 20 }},
		"disk":      {line: "head -c 2M /dev/zero >large", want: "Refused (limit): the command passed its limit of 1MiB of new files", limit: func(w *world) { w.exec.Sandbox.Disk = policy.MiB }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if tt.limit != nil {
				tt.limit(w)
			}
			defer w.unchanged()()
			reply := w.shell(change + tt.line)
			expect(t, reply, tt.want, "\nstdout:\npartial\n")
			if lastLine(reply) != "Changed: nothing" {
				t.Errorf("got %q", reply.Text)
			}
		})
	}
}

func TestACancelledCommandAppliesNothing(t *testing.T) {
	w := newWorld(t)
	defer w.unchanged()()
	ctx, cancel := context.WithCancel(t.Context())
	expect(t, w.newPause().call(ctx, "rm notes.txt", cancel), "Error: the command was cancelled.", "\nChanged: nothing")
}

func TestAMountedRootsHostPathIsNotShown(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].Mount = "/project"
	for line, want := range map[string]string{"pwd; touch a": `"/project/a"`, "touch a.yaml": `"/project/a.yaml"`} {
		if got := w.shell(line).Text; strings.Contains(got, w.top) || !strings.Contains(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestTheSystemWorksAsUsual(t *testing.T) {
	need(t, "python3")
	w := newWorld(t)
	must(t, os.Symlink("work", filepath.Join(w.top, "alias")))
	w.policy.Roots[0].Path = filepath.Join(w.top, "alias")
	for _, line := range []string{
		"awk 'BEGIN { exit }' && id -un && date",
		"cat " + w.top + "/alias/notes.txt",
		"setsid -w true && timeout 5 true && test -r /proc/self/status",
		"echo x >~/a && chmod +x ~/a && echo x >$TMPDIR/a",
		"python3 -c 'import multiprocessing as m; m.Pool(2).map(abs, [1])'",
		`python3 -c 'import socket as s; l = s.create_server(("localhost", 0)); s.create_connection(l.getsockname())'`,
	} {
		expect(t, w.shell(line), "Exit status 0.", "\nChanged: nothing")
	}
}

func TestFailuresThatAreTheSandboxsDoingAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"cat sub/.env":      "the policy denies",
		"echo x >app.yaml":  "the policy protects",
		"rm app.yaml":       "cannot be moved, replaced or deleted",
		"cat /var/lib/none": "outside them",
		"echo dial tcp 127.0.0.1:5432: connection refused; exit 1": "a loopback of its own",
		"installed":                        "is installed, but",
		"cat missing /usr/none":            "",
		"exit 3":                           "",
		"chmod 0 notes.txt; cat notes.txt": "",
	} {
		w := newWorld(t)
		must(t, os.Chmod(w.write("bin/installed", "#!/bin/sh\n"), 0o755))
		w.env["PATH"] += ":" + w.top + "/bin"
		got := w.shell(line).Text
		_, note, found := strings.Cut(got, "\nSandbox: ")
		if found != (want != "") || !strings.Contains(note, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
