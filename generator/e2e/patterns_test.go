//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// onlyMarkdown uses gitignore's way of matching all but one type of file, in each list.
const onlyMarkdown = `
server "markdown" { default_mode = mode.write }
root "work" {
  path = "~/work"
  deny = ["*", "!*.md", "!*.txt", "!*/"]
}
root "kept" {
  path    = "~/kept"
  protect = ["*", "!*.md", "!*/"]
  ignore  = ["*", "!*.md", "!*/"]
}
root "notes" {
  path  = "~/notes"
  mount = "/notes"
  deny  = ["*", "!*.md", "!*/"]
}
mode "write" {
  write = [root.work, root.kept, root.notes]
  exec  = "on"
}
tool "read_text_file" {}
tool "get_file_info" {}
tool "list_directory" {}
tool "search_files" {}
tool "search_text" {}
tool "write_file" {}
tool "edit_file" {}
tool "create_directory" {}
tool "move_file" {}
tool "copy_file" {}
tool "delete_file" {}
tool "memory" { roots = [root.notes] }
tool "grep" {
  description = "d"
  roots       = [root.work]
  param "folder" { type = path }
  exec {
    argv    = ["grep", "-rs", "text", param.folder]
    ok_exit = [0, 1, 2]
  }
}
test "a folder is listed" {
  tool   = tool.list_directory
  args   = { path = "sub" }
  expect = "allowed"
}
test "a file in it is not read" {
  tool   = tool.read_text_file
  args   = { path = "sub/pay.csv" }
  expect = "refused"
}
`

func startOnlyMarkdown(t *testing.T) (s *server, home string) {
	home = folder(t)
	for _, root := range []string{"work", "kept", "notes"} {
		plant(t, filepath.Join(home, root), ".env", "secret text", "sub/pay.csv", "secret text", "sub/a.md", "open text", "clean/deep/b.md", "open text")
		must(t, os.Symlink("sub", filepath.Join(home, root, "link")))
	}
	return launch{argv: []string{binary(t, onlyMarkdown)}, dir: home}.start(t), home
}

func expectNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q holds %q", text, part)
		}
	}
}

func TestAFolderExceptionInDenyOpensNoFile(t *testing.T) {
	s, _ := startOnlyMarkdown(t)
	expect(t, s.call("read_text_file", `{"path":"sub/a.md"}`), "open text")
	for _, path := range []string{"sub/pay.csv", ".env", "link"} {
		for _, tool := range []string{"read_text_file", "get_file_info", "list_directory", "delete_file", "create_directory"} {
			expect(t, s.call(tool, `{"path":%q}`, path), "Refused (path)")
		}
		expect(t, s.call("copy_file", `{"source":%q,"destination":"copy.md"}`, path), "Refused (path)")
		expect(t, s.call("memory", `{"command":"view","path":"/notes/%s"}`, path), "Refused (path)")
	}
	for _, listing := range []string{
		s.call("list_directory", `{"path":"sub"}`),
		s.call("search_files", `{"path":".","pattern":"**"}`),
		s.call("search_text", `{"path":"sub","pattern":"text"}`),
		s.call("memory", `{"command":"view","path":"/notes"}`),
		s.call("memory", `{"command":"view","path":"/notes/sub"}`),
	} {
		expect(t, listing, "", "a.md")
		expectNone(t, listing, "pay.csv", ".env", "link")
	}
}

func TestAFolderExceptionInDenyBindsACommand(t *testing.T) {
	s, _ := startOnlyMarkdown(t)
	found := s.call("grep", `{"folder":"."}`)
	if strings.HasPrefix(found, "Refused (exec)") {
		lacking(t, "the sandbox: "+found)
	}
	expect(t, found, "", "sub/a.md:open text", "deep/b.md:open text")
	expectNone(t, found, "secret")
}

func TestAFolderExceptionLetsOnlyFoldersChange(t *testing.T) {
	s, home := startOnlyMarkdown(t)
	for _, root := range []string{"~/work", "~/kept"} {
		transfer := func(tool, source, destination string) string {
			return s.call(tool, `{"destination":"%s/%s","source":"%[1]s/%[3]s"}`, root, destination, source)
		}
		expect(t, s.call("create_directory", `{"path":"%s/new"}`, root), "Success")
		expect(t, s.call("write_file", `{"path":"%s/newer/c.md","content":""}`, root), "Success")
		expect(t, transfer("copy_file", "clean", "copy"), "Success")
		expect(t, transfer("move_file", "copy", "moved"), "Success")
		expect(t, s.call("delete_file", `{"path":"%s/moved","recursive":true}`, root), "Success")

		expect(t, s.call("write_file", `{"path":"%s/c.csv","content":""}`, root), "Refused (path)")
		expect(t, transfer("move_file", "sub/a.md", "plain"), "Refused (path)")
		expect(t, transfer("copy_file", "sub/a.md", "plain"), "Refused (path)")
		expect(t, transfer("move_file", "sub", "other"), "Refused (path)")
		expect(t, s.call("delete_file", `{"path":"%s/sub","recursive":true}`, root), "Refused (path)")
		expect(t, s.call("delete_file", `{"path":"%s/link"}`, root), "Refused (path)")
		expectNone(t, transfer("move_file", "sub/a.md", "plain/"), "Success")
		expectNone(t, transfer("move_file", "link/", "other/"), "Success")
	}
	expect(t, s.call("memory", `{"command":"rename","old_path":"/notes/clean","new_path":"/notes/tidy"}`), "Success")
	expect(t, contentOf(t, home, "notes/tidy/deep/b.md"), "open text")
}

func TestAFolderExceptionInIgnoreSkipsFiles(t *testing.T) {
	s, _ := startOnlyMarkdown(t)
	found := s.call("search_files", `{"path":"~/kept","pattern":"**"}`)
	expect(t, found, "", "sub/a.md", "deep/b.md")
	expectNone(t, found, "pay.csv", ".env", "link")
}

func TestAFolderExceptionDoesNotTellWhetherADeniedFileExists(t *testing.T) {
	s, home := startOnlyMarkdown(t)
	replies := func() (all []string) {
		for _, name := range []string{"sub/pay.csv", "link"} {
			for _, suffix := range []string{"", "/", "/.", "/a.md", "/..", "/../a.md"} {
				path := name + suffix
				for _, tool := range []string{"read_text_file", "get_file_info", "list_directory", "delete_file"} {
					all = append(all, s.call(tool, `{"path":%q}`, path))
				}
				all = append(all,
					s.call("search_text", `{"path":%q,"pattern":"text"}`, path),
					s.call("edit_file", `{"path":%q,"edits":[{"oldText":"a","newText":"b"}],"dryRun":true}`, path),
					s.call("copy_file", `{"source":%q,"destination":"copy.md"}`, path),
					s.call("memory", `{"command":"view","path":"/notes/%s"}`, path))
			}
		}
		return all
	}
	present := replies()
	for _, name := range []string{"work/sub/pay.csv", "work/link", "notes/sub/pay.csv", "notes/link"} {
		must(t, os.Remove(filepath.Join(home, name)))
	}
	for i, absent := range replies() {
		if absent != present[i] {
			t.Errorf("with the file: %s\nwithout: %s", present[i], absent)
		}
	}
}

func TestExplainAgreesOnAFolderException(t *testing.T) {
	s, home := startOnlyMarkdown(t)
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(onlyMarkdown)}})
	must(t, err)
	for _, tt := range []struct {
		tool, path string
		want       dsl.Verdict
	}{
		{"read_text_file", "sub/a.md", dsl.Allowed},
		{"read_text_file", "sub/pay.csv", dsl.Refused},
		{"read_text_file", "sub/pay.csv/", dsl.Refused},
		{"list_directory", "sub", dsl.Allowed},
		{"create_directory", "new", dsl.Allowed},
		{"get_file_info", "sub/", dsl.Allowed},
		{"get_file_info", ".env", dsl.Refused},
	} {
		args := fmt.Sprintf(`{"path":%q}`, tt.path)
		explained, err := config.Explain(config.Builds[0], policy.Site{Home: home, Dir: home}, dsl.Test{Tool: tt.tool, Args: policy.JSON(args)})
		must(t, err)
		reply := s.call(tt.tool, args)
		if explained.Verdict != tt.want || strings.HasPrefix(reply, "Refused") != (tt.want == dsl.Refused) {
			t.Errorf("%s %s: want %s; explain says %s, and the server %s", tt.tool, tt.path, tt.want, explained.Verdict, reply)
		}
	}
}

func TestTheGeneratedSuiteChecksAFolderException(t *testing.T) {
	dir := filepath.Join(scratch, "markdown")
	_, err := generate(onlyMarkdown, dir)
	must(t, err)
	// The variable BREAK makes the exception match files too.
	const sound = `return p.Negated && strings.HasSuffix(p.Text, "/")`
	runtime := filepath.Join(dir, "internal/fence/policy")
	plant(t, runtime,
		"pattern.go", strings.Replace(contentOf(t, runtime, "pattern.go"), sound, sound+" && !broken", 1),
		"break.go", "package policy\nimport \"os\"\nvar broken = os.Getenv(\"BREAK\") != \"\"\n")
	suite := filepath.Join(dir, "suite")
	run(t, dir, "go", "test", "-c", "-o", suite, "./cmd/markdown")
	expect(t, run(t, dir, suite, "-test.v"), "", "a_folder_is_listed", "a_file_in_it_is_not_read")
	printed, _ := launch{argv: []string{suite}, dir: dir, env: []string{"BREAK=1"}}.command().CombinedOutput()
	if !strings.Contains(string(printed), "--- FAIL: TestPatterns/") {
		t.Errorf("with the exception broken, no row of TestPatterns fails:\n%.2000s", printed)
	}
}

func TestDotDotLeadsToAnotherFolderOfTheSameRoot(t *testing.T) {
	home := folder(t, "A/a.txt", "a", "B/b.txt", "b", "B/.env", "secret", "C/c.txt", "secret")
	s := launch{argv: []string{binary(t, example(t, "filesystem")), "A", "B"}, dir: home}.start(t)
	for _, path := range []string{"../B/b.txt", "../../" + filepath.Base(home) + "/B/b.txt", home + "/A/../B/b.txt"} {
		expect(t, s.call("read_text_file", `{"path":%q}`, path), "b")
	}
	for _, path := range []string{"..", "../B/.env", "../C/c.txt", "../C/../B/b.txt", "../B/../C/c.txt"} {
		expect(t, s.call("read_text_file", `{"path":%q}`, path), "Refused (path)")
	}
}

func TestFootprintOfManyDeepPaths(t *testing.T) {
	const mostKiB = 128 << 10
	paths := make([]string, 10_000)
	for i := range paths {
		paths[i] = fmt.Sprint(i) + strings.Repeat("/Folder", policy.MaxDepth-1)
	}
	list, err := json.Marshal(paths)
	must(t, err)
	s := launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: folder(t, paths[0], "first")}.start(t)
	expect(t, s.call("read_multiple_files", `{"paths":%s}`, list), paths[0]+":\nfirst")
	peak := s.status("VmHWM")
	t.Logf("%d KiB were resident", peak)
	if peak >= mostKiB {
		t.Errorf("want less than %d KiB", mostKiB)
	}
}
