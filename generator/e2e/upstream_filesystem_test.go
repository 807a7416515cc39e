//go:build linux

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The tools in this file declare no path parameter, so only the sandbox holds server-filesystem to the root's rules.

// startBareFilesystem starts server-filesystem on the folder "work" in dir, with no guard.
func startBareFilesystem(t *testing.T, dir string) *server {
	t.Helper()
	script := filepath.Join(nodeModules(t), "@modelcontextprotocol/server-filesystem/dist/index.js")
	return launch{argv: []string{"node", script, "."}, dir: filepath.Join(dir, "work"), protocol: legacy}.start(t)
}

func TestServerFilesystemCannotReadADeniedFile(t *testing.T) {
	t.Parallel()
	for name, upstream := range map[string]string{"per call": "fs", "lasting, named sandbox": "named", "lasting, basic sandbox": "basic"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := widerGateway(t, "work/.env", "hunter2", "work/a.txt", "open", "work/sub/b.txt", "open", "work/other/soon.txt", "hunter2")
			must(t, os.Symlink(".env", l.dir+"/work/link"))
			guarded := l.start(t)
			bare := startBareFilesystem(t, l.dir)
			expectHidden := func(tool, arguments string) {
				t.Helper()
				expect(t, textOf(bare.result(tool, arguments)), "", "hunter2")
				result := guarded.result(upstream+"_"+tool, arguments)
				expect(t, textOf(result), "", "EACCES")
				expectNone(t, asJSON(t, result), "hunter2")
			}

			expect(t, guarded.call(upstream+"_read_text_file", `{"path":"other/soon.txt"}`), "hunter2")
			expectHidden("read_text_file", `{"path":".env"}`)
			expectHidden("read_text_file", `{"path":"link"}`)
			expectHidden("read_multiple_files", `{"paths":["a.txt",".env","link"]}`)

			plant(t, l.dir, "work/sub/.env", "hunter2")
			expectHidden("read_text_file", `{"path":"sub/.env"}`)
			must(t, os.Rename(l.dir+"/work/other/soon.txt", l.dir+"/work/other/.env"))
			expectHidden("read_text_file", `{"path":"other/.env"}`)
			saveByRename(t, l.dir+"/work/.env", "hunter2, rotated")
			expectHidden("read_text_file", `{"path":".env"}`)

			saveByRename(t, l.dir+"/work/a.txt", "saved")
			expect(t, guarded.call(upstream+"_read_text_file", `{"path":"a.txt"}`), "saved")
		})
	}
}

// saveByRename replaces a file as most editors do.
func saveByRename(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path+"~", []byte(content), 0o644))
	must(t, os.Rename(path+"~", path))
}

func TestServerFilesystemCannotChangeAProtectedFileOrMoveADeniedOne(t *testing.T) {
	t.Parallel()
	files := []string{
		"work/.mcp.json", "{}", "work/.env", "hunter2", "work/a.txt", "a", "work/b.txt", "b",
		"work/free/c.txt", "c", "work/holds/.mcp.json", "{}", "work/hides/.env", "hunter2",
	}
	l := widerGateway(t, files...)
	bareDir := folder(t, files...)
	for _, dir := range []string{l.dir, bareDir} {
		must(t, os.Symlink(".mcp.json", dir+"/work/link"))
	}
	guarded := l.start(t)
	bare := startBareFilesystem(t, bareDir)
	before := treeBelow(t, l.dir+"/work")
	for _, tt := range []struct{ tool, arguments, cause string }{
		{"edit_file", `{"path":".mcp.json","edits":[{"oldText":"{}","newText":"edited"}]}`, "EBUSY"},
		{"write_file", `{"path":".mcp.json","content":"written"}`, "EBUSY"},
		{"write_file", `{"path":"link","content":"through a link"}`, "EBUSY"},
		{"move_file", `{"source":".mcp.json","destination":"moved.json"}`, "EBUSY"},
		{"move_file", `{"source":"holds","destination":"moved"}`, "EXDEV"},
		{"write_file", `{"path":"free/.mcp.json","content":"new"}`, "Refused (path)"},
		{"move_file", `{"source":"a.txt","destination":"free/.bashrc"}`, "Refused (path)"},
		{"edit_file", `{"path":".env","edits":[{"oldText":"2","newText":"3"}],"dryRun":false}`, "EACCES"},
		{"move_file", `{"source":".env","destination":"env.txt"}`, "EBUSY"},
		{"move_file", `{"source":"hides","destination":"shows"}`, "EXDEV"},
	} {
		bareBefore := treeBelow(t, bareDir+"/work")
		control := bare.result(tt.tool, tt.arguments)
		if control.IsError || cmp.Equal(bareBefore, treeBelow(t, bareDir+"/work")) {
			t.Errorf("%s %s changes nothing without the guard: %s", tt.tool, tt.arguments, textOf(control))
		}

		result := guarded.result("fs_"+tt.tool, tt.arguments)
		expect(t, textOf(result), "", tt.cause, "Changed: nothing")
		expectNone(t, asJSON(t, result), "hunter")
		if diff := cmp.Diff(before, treeBelow(t, l.dir+"/work")); diff != "" || !result.IsError {
			t.Fatalf("%s %s: isError is %t, and the root differs by:\n%s", tt.tool, tt.arguments, result.IsError, diff)
		}
	}
}

func TestServerFilesystemsWritesCanBeUndone(t *testing.T) {
	t.Parallel()
	l := widerGateway(t, "work/a.txt", "one\n", "work/b.txt", "two\n")
	before := treeBelow(t, l.dir+"/work")
	s := l.start(t)
	change := func(tool, arguments string) (id string) {
		t.Helper()
		reply := s.call(tool, arguments)
		expect(t, reply, "", "\nChanged: 1 ", "(change ")
		_, id, _ = strings.Cut(strings.TrimSuffix(reply, ")"), "(change ")
		return id
	}
	written := change("fs_write_file", `{"path":"a.txt","content":"written\n"}`)
	edited := change("fs_edit_file", `{"path":"b.txt","edits":[{"oldText":"two","newText":"edited"}]}`)
	moved := change("fs_move_file", `{"source":"b.txt","destination":"c.txt"}`)
	expect(t, contentOf(t, l.dir, "work/a.txt")+contentOf(t, l.dir, "work/c.txt"), "written\nedited\n")
	expect(t, s.call("list_changes", `{}`), moved, "fs_move_file", edited, written)

	expect(t, l.print(t, "--undo", "last"), "Undid "+moved)
	expect(t, s.call("undo_change", `{"id":%q}`, edited), "Successfully undid")
	expect(t, l.print(t, "--undo", written), "Undid "+written)
	if diff := cmp.Diff(before, treeBelow(t, l.dir+"/work")); diff != "" {
		t.Error(diff)
	}
}

func TestTheUserIsAskedAboutAnUpstreamsDiff(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, protocol string) {
		l := widerGateway(t, "work/a.txt", "old\n")
		l.protocol = protocol
		questions := make(chan string, 10)
		l.client.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			questions <- request.Params.Message
			isGood := strings.Contains(request.Params.Message, "+good")
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": isGood}}, nil
		}
		s := l.start(t)
		expect(t, s.call("reviewed_write", `{"path":"a.txt","content":"bad\n"}`), "Refused (approval)", "Changed: nothing")
		expect(t, contentOf(t, l.dir, "work/a.txt"), "old\n")
		expect(t, s.call("reviewed_write", `{"path":"a.txt","content":%q}`, "good "+apiToken+"\n"), "Successfully wrote", "\nChanged: 1 modified")
		expect(t, contentOf(t, l.dir, "work/a.txt"), "good "+apiToken)
		if len(questions) != 2 {
			t.Fatalf("there were %d questions", len(questions))
		}
		expect(t, <-questions, "Apply the changes of reviewed_write?", `Modify "a.txt"`, "  -old\n  +bad\n")
		second := <-questions
		expect(t, second, "Apply", "  +good [secret api]\n")
		expectNone(t, second, apiTokenStart, apiTokenEnd)
	})
}
