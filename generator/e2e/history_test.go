//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const historyPolicy = `
server "keeper" {}

root "work" {
  path = "work"
  deny = [".env"]

  history {
    keep     = "2d"
    max_size = "10MiB"
  }
}

mode "readonly" {}

mode "write" {
  write = [root.work]
}

audit {
  path = "audit.jsonl"
}

tool "write_file" {}
tool "delete_file" {}
tool "list_changes" {}
tool "undo_change" {}

tool "stamp" {
  description = "Write two files in a folder."
  modes       = [mode.write]

  param "folder" {
    type   = path
    access = "write"
  }

  handler {}

  annotations {
    read_only = false
  }
}
`

// stampHandler uses a context of its own, which must not keep its changes out of the history.
const stampHandler = `package handlers

import "context"

func (h *Handlers) Stamp(_ context.Context, in StampArgs) (Result, error) {
	for _, name := range []string{"a.txt", "new/b.txt"} {
		file, err := in.Folder.Join(name)
		if err != nil {
			return Result{}, err
		}
		if err := file.Write(context.Background(), []byte("stamped")); err != nil {
			return Result{}, err
		}
	}
	return Text("Stamped"), nil
}
`

func keeper(t *testing.T) string {
	return binary(t, historyPolicy, "handlers/stamp_tool.go", stampHandler)
}

// operate runs the server's binary in its default mode, requires the exit status, and returns what it prints.
func operate(t *testing.T, l launch, status int, args ...string) string {
	t.Helper()
	l.argv = append([]string{l.argv[0]}, args...)
	command := l.command()
	printed, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != status {
		t.Fatalf("%q exits %d, want %d:\n%s", args, got, status, printed)
	}
	return string(printed)
}

func TestTheOperatorUndoesWhileTheServerRuns(t *testing.T) {
	dir := folder(t, "work/a.txt", "one", "work/config/app.yaml", "precious")
	operator := launch{argv: []string{keeper(t)}, dir: dir}
	s := launch{argv: operator.argv, dir: dir, env: []string{"MCP_MODE=write"}}.start(t)

	expect(t, s.call("delete_file", `{"path": "config", "recursive": true}`), "Successfully deleted config")
	expect(t, s.call("stamp", `{"folder": "."}`), "Stamped")
	lines := strings.Split(operate(t, operator, 0, "--history"), "\n")
	if len(lines) != 4 {
		t.Fatalf("--history prints %q", lines)
	}
	stamped := strings.Fields(lines[1])[0]
	deleted := strings.Fields(lines[2])[0]
	expect(t, lines[1], stamped, " local ", " stamp ", dir+`/work/a.txt"`, dir+`/work/new/b.txt"`)
	expect(t, operate(t, operator, 0, "--history="+deleted), "ID ", `deleted "`+dir+`/work/config"`)

	expect(t, operate(t, operator, 0, "--undo", deleted), "Undid "+deleted)
	expect(t, contentOf(t, dir, "work/config/app.yaml"), "precious")
	expect(t, s.call("list_changes", `{}`), stamped, deleted, "(undone)")
	expect(t, operate(t, operator, 1, "--undo", deleted), "keeper: "+deleted+" was not undone", "undone already")

	plant(t, dir, "work/a.txt", "by hand")
	expect(t, s.call("undo_change", `{"id": %q}`, stamped), "Refused (path): ", "a.txt", "changed since")
	expect(t, operate(t, operator, 1, "--undo", stamped), "keeper: ", "a.txt", "--force")
	operate(t, operator, 0, "--undo="+stamped, "--force")
	expect(t, contentOf(t, dir, "work/a.txt"), "one")
	if _, err := os.Stat(filepath.Join(dir, "work/new")); err == nil {
		t.Error("the folder that the call made is still there")
	}
	operate(t, operator, 0, "--undo", "last")
	expect(t, contentOf(t, dir, "work/a.txt"), "by hand")

	s.call("write_file", `{"path": "a.txt", "content": "by the model"}`)
	written := strings.Fields(s.call("list_changes", `{}`))[0]
	expect(t, s.call("undo_change", `{"id": %q}`, written), "Successfully undid "+written)
	expect(t, contentOf(t, dir, "work/a.txt"), "by hand")
	expect(t, contentOf(t, dir, "audit.jsonl"), "{", `"change":"`+stamped+`"`, `"caller":"operator","tool":"--undo"`, `"undoes":"`+deleted+`"`)
}

func TestLookingAtTheHistoryCreatesNothing(t *testing.T) {
	dir := folder(t, "work/a.txt", "one")
	operator := launch{argv: []string{keeper(t)}, dir: dir}
	expect(t, operate(t, operator, 0, "--describe"), "keeper", "/work (history: 2d, 10MiB)\n", "\nState folder: "+dir+"/.local/state/fencegen\n")
	expect(t, operate(t, operator, 0, "--history"), "The history is empty.")
	expect(t, operate(t, operator, 0, "--help"), "Usage: ", "--history", "--undo ID|last", "--force", "XDG_STATE_HOME")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the home folder now holds %v", entries)
	}
}

func TestTheHistorysFlagsAreChecked(t *testing.T) {
	operator := launch{argv: []string{keeper(t)}, dir: folder(t, "work/a.txt", "one")}
	mistakes := map[string]string{
		"--undo":                "takes the id",
		"--undo --force":        "takes the id",
		"--history=":            "takes the id",
		"--undo a --undo b":     "one change at a time",
		"--force":               "only with --undo",
		"--history --undo last": "either",
		"--undo a --describe":   "do not go with",
	}
	for args, part := range mistakes {
		expect(t, operate(t, operator, 2, strings.Fields(args)...), "keeper: ", part)
	}
	expect(t, operate(t, operator, 1, "--undo", "last"), "keeper: the history is empty")

	operator.env = []string{"XDG_STATE_HOME=" + operator.dir + "/work/state"}
	for _, args := range [][]string{nil, {"--describe"}, {"--history"}} {
		expect(t, operate(t, operator, 2, args...), "keeper: ", `is inside root "work"`, "set XDG_STATE_HOME")
	}
}

func TestAServerWithoutHistoryHasNoneOfIt(t *testing.T) {
	dir := folder(t, "work/a.txt", "one")
	plain := binary(t, `
server "plain" {}
root "work" { path = "work" }
mode "readonly" {}
mode "write" { write = [root.work] }
tool "write_file" {}
`)
	operator := launch{argv: []string{plain}, dir: dir}
	expect(t, operate(t, operator, 2, "--history"), "plain: --history needs a root with a history block")
	if help := operate(t, operator, 0, "--help"); strings.Contains(help, "--undo") {
		t.Errorf("--help prints:\n%s", help)
	}
	linked := regexp.MustCompile(`/fence/(state|history)\.\S*`)
	if symbol := linked.FindString(run(t, dir, "go", "tool", "nm", plain)); symbol != "" {
		t.Errorf("%s is linked", symbol)
	}
	if !linked.MatchString(run(t, dir, "go", "tool", "nm", keeper(t))) {
		t.Error("the search finds nothing in a server with history either")
	}
}
