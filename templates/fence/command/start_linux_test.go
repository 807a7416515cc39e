package command

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// declareInFolder makes the tool a read-only command that starts in the folder that its parameter names.
func (w *world) declareInFolder(program string, args ...string) *policy.Exec {
	exec := w.declare(program, args...)
	exec.Dir = ""
	exec.DirParam = "folder"
	w.rules.Params = []policy.Param{{Name: "folder", Type: policy.TypePath, Default: `"."`}}
	return exec
}

func (w *world) callIn(folder string) guard.Result {
	w.t.Helper()
	arguments, err := json.Marshal(map[string]string{"folder": folder})
	must(w.t, err)
	return w.tool().Call(w.t.Context(), guard.Request{Arguments: arguments})
}

func TestACommandStartsInTheFolderThatTheCallNames(t *testing.T) {
	for name, unsandboxed := range map[string]bool{"basic sandbox": false, "no sandbox": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.declareInFolder("sh", "-c", "pwd").Unsandboxed = unsandboxed
			must(t, os.Symlink("sub", filepath.Join(w.work, "link")))
			expect(t, w.call(), "Exit status 0.\nstdout:\n"+w.work)
			expect(t, w.callIn("link"), "Exit status 0.\nstdout:\n"+w.work+"/sub")
			expect(t, w.callIn("gone"), `Error: the command cannot start in "gone": no such file or directory`)
			expect(t, w.callIn("notes.txt"), `Error: the command cannot start in "notes.txt": it is not a folder`)
			expect(t, w.callIn("private"), "Refused (path): ")
			expect(t, w.callIn("../outside"), "Refused (path): ")
		})
	}
}

func TestAStartFolderUnderAMountShowsNoHostPath(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].Mount = "/repo"
	w.declareInFolder("sh", "-c", "pwd")
	expect(t, w.callIn("/repo/sub"), "Exit status 0.\nstdout:\n/repo/sub")
	for _, folder := range []string{"/repo/gone", "/repo/notes.txt", "/repo/notes.txt/in"} {
		if reply := w.callIn(folder); !reply.IsError || strings.Contains(reply.Text, w.top) {
			t.Errorf("%s gives %q", folder, reply.Text)
		}
	}
}

func TestALinkSwappedInAfterTheCheckDoesNotMoveTheCommand(t *testing.T) {
	w := newWorld(t)
	w.declareInFolder("sh", "-c", "cat file").Unsandboxed = true
	// The handler is Run, with the swap between its last look at the folder and the program's start.
	w.factory = func(_ context.Context, setup guard.Setup) (guard.Handler, error) {
		c, err := Prepare(setup)
		return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
			launch, err := c.Launch(call, nil)
			if err != nil {
				return guard.Result{}, err
			}
			w.outside("sh", "-c", "mv sub moved && ln -s ../outside sub")
			cmd := &exec.Cmd{Path: launch.Program, Args: launch.Argv, Dir: launch.Dir, Env: launch.Env}
			killGroup, err := c.start(ctx, cmd, launch, "")
			if err != nil {
				return guard.Result{}, err
			}
			defer killGroup()
			return guard.Text("started"), cmd.Wait()
		}, err
	}
	expect(t, w.callIn("sub"), "Refused (path): ", "became a link")
}

func TestAStartFolderIsNoPatternForGit(t *testing.T) {
	w := newRepository(t)
	for _, name := range []string{"app/[id]/page.ts", "app/[id]/notes.md", "app/i/page.ts"} {
		w.write("work/"+name, "")
	}
	// A script's own pattern must go on working, and only below the folder.
	w.write("work/app/[id]/list.sh", "git ls-files --others --full-name -- '*.ts'")
	for _, argv := range [][]string{{"sh", "list.sh"}, {"git", "ls-files", "--others", "--full-name", "--", "*.ts"}} {
		w.declareInFolder(argv[0], argv[1:]...)
		reply := w.callIn("app/[id]")
		if want := "Exit status 0.\nstdout:\napp/[id]/page.ts"; strings.TrimSpace(reply.Text) != want {
			t.Errorf("%q gives %q, want %q", argv, reply.Text, want)
		}
	}

	exec := w.declareInFolder("git", "ls-files", "--others", "--full-name", "--")
	exec.Args = append(exec.Args, policy.Arg{Words: []policy.Word{{{Param: "folder"}}}})
	if reply := w.callIn("app/[id]"); !strings.Contains(reply.Text, "[id]/page.ts") || strings.Contains(reply.Text, "app/i/") {
		t.Errorf("as an argument too, it gives %q", reply.Text)
	}
}

func TestOutsideANamedSandboxNoToolMaySupplyARelativeProgram(t *testing.T) {
	w := newWorld(t)
	w.write("work/sub/run", "#!/bin/sh\necho ran")
	w.write("outside/run", "#!/bin/sh\necho ran")
	must(t, os.Symlink("../outside/run", filepath.Join(w.work, "run")))
	exec := w.declareInFolder("./run")
	if stub := w.tool().Refusal; stub == nil || !strings.Contains(stub.Cause, "where a tool could replace it") {
		t.Errorf("in a mode that writes the root, the refusal is %v", stub)
	}

	w.policy.Modes[0].Write = nil
	expect(t, w.callIn("sub"), "Exit status 0.", "ran")
	expect(t, w.callIn("."), "Error: the command could not start")
	exec.Unsandboxed = true
	expect(t, w.callIn("sub"), "Exit status 0.", "ran")
	expect(t, w.callIn("."), "Refused (path): ")
}
