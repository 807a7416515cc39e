package named

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// declare makes the tool a command that starts in "work", and writes it.
func (w *world) declare(program string) {
	w.rules.Builtin = ""
	*w.exec = policy.Exec{Program: program, Dir: "work", Writes: []string{"work"}, Sandbox: w.exec.Sandbox}
}

// declareInFolder is declare for a command that starts in the folder that its parameter names.
func (w *world) declareInFolder(program string) {
	w.declare(program)
	w.exec.Dir = ""
	w.exec.DirParam = "folder"
	w.rules.Params = []policy.Param{{Name: "folder", Type: policy.TypePath}}
}

// script writes a program that runs a line.
func (w *world) script(name, line string) {
	must(w.t, os.Chmod(w.write(name, "#!/bin/sh\n"+line+"\n"), 0o755))
}

func (w *world) callWith(tool *guard.Tool, arguments map[string]string) guard.Result {
	encoded, _ := json.Marshal(arguments) // strings can always be encoded
	return tool.Call(w.t.Context(), guard.Request{Arguments: encoded})
}

func (w *world) callIn(tool *guard.Tool, folder string) guard.Result {
	return w.callWith(tool, map[string]string{"folder": folder})
}

func (w *world) call(tool *guard.Tool) guard.Result { return w.callWith(tool, map[string]string{}) }

func TestACommandStartsInTheFolderThatTheCallNames(t *testing.T) {
	w := newWorld(t)
	w.script("bin/tool", "pwd; touch made")
	w.declareInFolder(filepath.Join(w.top, "bin/tool"))
	tool := w.tool()
	expect(t, w.callIn(tool, "docs"), "Exit status 0.\nstdout:\n"+w.work+"/docs\n", `Changed: 1 added: "docs/made"`)
	expect(t, w.callIn(tool, "gone"), `Error: the command cannot start in "gone": no such file or directory`)
	expect(t, w.callIn(tool, "notes.txt"), `Error: the command cannot start in "notes.txt": it is not a folder`)
	expect(t, w.callIn(tool, "private"), "Refused (path): ")

	w.policy.Roots[0].Mount = "/repo"
	expect(t, w.callIn(w.tool(), "/repo/docs"), "Exit status 0.\nstdout:\n/repo/docs\n")
}

func TestAQuestionShowsTheStartFolder(t *testing.T) {
	for _, aboutChanges := range []bool{false, true} {
		w := newWorld(t)
		w.script("bin/tool", "touch made")
		w.declareInFolder(filepath.Join(w.top, "bin/tool"))
		w.policy.Roots[0].Mount = "/repo"
		w.rules.Approval = !aboutChanges
		w.rules.ApprovesChanges = aboutChanges
		link := filepath.Join(w.work, "link")
		must(t, os.Symlink("docs", link))
		tool := w.tool()
		request := guard.Request{Arguments: []byte(`{"folder": "/repo/link"}`), CanAsk: true}
		asked := tool.Call(t.Context(), request)
		if asked.Question == nil || !strings.Contains(asked.Question.Text, `] in "/repo/docs"`) {
			t.Fatalf("got %q and the question %#v", asked.Text, asked.Question)
		}

		must(t, os.Remove(link))
		must(t, os.Symlink("sub", link))
		request.Answer = &guard.Answer{Nonce: asked.Question.Nonce, Approved: true}
		expect(t, tool.Call(t.Context(), request), "Refused (approval): the answer is not for this call")
	}
}

func TestAProgramInARootIsLookedUpAtEachCall(t *testing.T) {
	w := newWorld(t)
	w.declare("./node_modules/.bin/lint")
	tool := w.tool()
	expect(t, w.call(tool), `Error: the program "./node_modules/.bin/lint" does not exist`, "\nChanged: nothing")

	w.write("work/node_modules/lint/cli.js", "")
	must(t, os.Mkdir(filepath.Join(w.work, "node_modules/.bin"), 0o755))
	must(t, os.Symlink("../lint/cli.js", filepath.Join(w.work, "node_modules/.bin/lint")))
	expect(t, w.call(tool), `Error: the program "./node_modules/.bin/lint" is not executable`)
	for _, version := range []string{"first", "second"} {
		w.script("work/node_modules/lint/cli.js", "echo "+version)
		expect(t, w.call(tool), "Exit status 0.", version)
	}
}

func TestARelativeProgramFollowsTheStartFolder(t *testing.T) {
	w := newWorld(t)
	w.script("run", "echo beside the server")
	w.script("work/run", "echo top")
	w.script("work/docs/run", "echo docs")
	w.declareInFolder("./run")
	tool := w.tool()
	expect(t, w.callIn(tool, "."), "Exit status 0.", "top")
	expect(t, w.callIn(tool, "docs"), "Exit status 0.", "docs")
	expect(t, w.callIn(tool, "sub"), `Error: the program "./run" does not exist`)

	w.declareInFolder("../run")
	tool = w.tool()
	expect(t, w.callIn(tool, "docs"), "Exit status 0.", "top")
	expect(t, w.callIn(tool, "."), `Error: the program "../run" is outside the tool's roots`)
}

func TestARelativeProgramThatStartUpFindsStaysThatProgram(t *testing.T) {
	w := newWorld(t)
	w.script("scripts/run", "echo beside the server")
	w.script("work/scripts/run", "echo in the root")
	w.declare("scripts/run")
	expect(t, w.call(w.tool()), "Exit status 0.", "beside the server")

	w.declare("work/scripts/run")
	expect(t, w.call(w.tool()), "Exit status 0.", "in the root")
}

func TestWithToolchainsARelativeProgramStartsAtDir(t *testing.T) {
	w := newWorld(t)
	w.script("scripts/run", "echo beside the server")
	w.script("work/scripts/run", "echo in the root")
	w.declare("scripts/run")
	w.exec.Toolchains = []string{policy.ToolchainNode}
	expect(t, w.call(w.tool()), "Exit status 0.", "in the root")
}

func TestAProgramInARootMayBeNamedByItsHostPath(t *testing.T) {
	w := newWorld(t)
	must(t, os.Symlink("work", filepath.Join(w.top, "link")))
	w.declare(filepath.Join(w.top, "link/run"))
	tool := w.tool()
	w.script("work/run", "echo installed")
	expect(t, w.call(tool), "Exit status 0.", "installed")
}

func TestDenyBindsAProgramInARoot(t *testing.T) {
	w := newWorld(t)
	w.script("work/private/run", "echo secret")
	must(t, os.Symlink("private/run", filepath.Join(w.work, "link")))
	for _, program := range []string{"private/run", "./link", filepath.Join(w.work, "private/run")} {
		w.declare(program)
		expect(t, w.call(w.tool()), "Refused (path): ", "denied")
	}
}

func TestALinkInAWrittenRootLeadsOnlyToWhatIsGranted(t *testing.T) {
	w := newWorld(t)
	w.script("outside/run", "echo secret")
	must(t, os.Symlink("../outside/run", filepath.Join(w.work, "run")))
	for _, program := range []string{"./run", filepath.Join(w.work, "run")} {
		w.declare(program)
		expect(t, w.call(w.tool()), "Error: the command could not start", "\nSandbox: ")
		w.exec.ReadPaths = []string{filepath.Join(w.top, "outside")}
		expect(t, w.call(w.tool()), "Exit status 0.", "secret")
	}
}

func TestABareNameInARootThatTheModeWritesMakesAStub(t *testing.T) {
	w := newWorld(t)
	w.script("work/bin/planted", "echo planted")
	w.env["PATH"] = filepath.Join(w.work, "bin") + ":" + systemPath
	w.declare("planted")
	expect(t, w.call(w.tool()), "Refused (exec): ", "where a tool could replace it")
	w.policy.Modes[0].Write = nil
	w.exec.Writes = nil
	expect(t, w.call(w.tool()), "Exit status 0.", "planted")
}

func TestWithoutNamespacesAProgramInARootRunsOnlyIfNoToolCouldReplaceIt(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	must(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	w := newWorld(t)
	w.script("work/run", "echo ran")
	w.script("work/private/run", "echo secret")
	other := w.addRoot("other", "other", true)
	w.script("other/run", "echo replaced")
	must(t, os.Symlink(filepath.Join(other.Path, "run"), filepath.Join(w.work, "link")))
	call := func(program string) guard.Result {
		w.declare(program)
		w.exec.Writes = nil
		return w.call(w.startAnyway())
	}
	w.exec.Sandbox.Fallback = policy.FallbackReadOnly
	for _, program := range []string{"./run", "./missing", filepath.Join(w.work, "missing")} {
		expect(t, call(program), "Refused (exec): ", "where a tool could replace it")
	}
	w.policy.Modes[0].Write = []string{"other"}
	expect(t, call("./run"), "Exit status 0.", "ran")
	expect(t, call("private/run"), "Refused (path): ")
	expect(t, call("./link"), "Refused (exec): ", `from root "other"`)
}
