package files

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var project = disk{
	"a.txt": "one\ntwo\nthree\n", "B.go": strings.Repeat("x", 1152), "pic.PNG": "\x89PNG\n\x00two", "empty/": "", "link": "->a.txt",
	"src/m.go": "two\n", "src/sub/n.go": "Two\n", "node_modules/p.go": "two\n",
	".env": "two\n", "secret/key.go": "two\n", "peek": "->.env", "app/.env": "two\n", "deps/go.lock": "pinned\n",
}

const (
	gone = "(gone)"
	// skipped ends a search of the whole project.
	skipped = "\n[Binary files skipped: 1.]\n[Links and special files skipped: 2.]"
)

// In calls and replies, "@" is the root.
var calls = []struct {
	call, reply string
	changes     disk
}{
	{call: `read_text_file "path":"@/a.txt"`, reply: "one\ntwo\nthree\n"},
	{call: `read_file "path":"@/link","head":2`, reply: "one\ntwo"},
	{call: `read_file "path":"@/a.txt","head":1,"byteOffset":0`, reply: "one"},
	{call: `read_file "path":"@/a.txt","tail":1`, reply: "three"},
	{call: `read_file "path":"@/a.txt","tail":9`, reply: "one\ntwo\nthree"},
	{call: `read_file "path":"@/a.txt","offset":2,"limit":1`, reply: "two"},
	{call: `read_file "path":"@/a.txt","offset":4`, reply: `Error: "@/a.txt" ends before that offset`},
	{call: `read_file "path":"@/a.txt","head":1,"tail":1`, reply: "Error: give one of…"},
	{call: `read_file "path":"@/pic.PNG"`, reply: "Error: …read_media_file…"},
	{call: `read_file "path":"@/pic.PNG","head":1`, reply: "Error: …read_media_file…"},
	{call: `read_file "path":"@/src"`, reply: `Error: "@/src": is a directory`},
	{call: `read_file "path":"@/node_modules/p.go"`, reply: "two\n"},
	{call: `read_file "path":"@/peek"`, reply: "Refused (path)…"},
	{call: `read_media_file "path":"@/.env"`, reply: "Refused (path)…"},
	{call: `read_multiple_files "paths":["@/src/m.go","@/no","@/deps/go.lock"]`, reply: "@/src/m.go:\ntwo\n\n\n---\n@/no: Error - …\n---\n@/deps/go.lock:\npinned\n\n"},
	{call: `read_multiple_files "paths":["@/a.txt","@/.env"]`, reply: "Refused (path)…"},
	{call: `read_multiple_files "paths":[]`, reply: "Error: paths is empty…"},

	{call: `list_directory "path":"@"`, reply: "[FILE] B.go\n[FILE] a.txt\n[DIR] app\n[DIR] deps\n[DIR] empty\n[FILE] link\n[DIR] node_modules\n[FILE] peek\n[FILE] pic.PNG\n[DIR] src"},
	{call: `list_directory "path":"@/app"`, reply: ""},
	{call: `list_directory "path":"@/src","offset":3`, reply: "[Nothing is at that offset: the last entry is number 2.]"},
	{call: `list_directory "path":"@/secret"`, reply: "Refused (path)…"},
	{call: `list_directory_with_sizes "path":"@/src"`, reply: "[FILE] m.go                                  4 B\n[DIR] sub                            \n\nTotal: 1 files, 1 directories\nCombined size: 4 B"},
	{call: `list_directory_with_sizes "path":"@"`, reply: "[FILE] a.txt…app…B.go…link… 14 B\n[DIR] node_modules…peek… 0 B\n…Total: 5 files, 5 directories\nCombined size: 1.16 KB"},
	{call: `list_directory_with_sizes "path":"@","sortBy":"size"`, reply: "[FILE] B.go… 1.13 KB\n[FILE] a.txt…"},
	{call: `inspect_workspace `, reply: "file B.go\nfile a.txt\ndir  app\ndir  deps\nfile deps/go.lock\ndir  empty\nlink link\nlink peek\nfile pic.PNG\ndir  src\nfile src/m.go\ndir  src/sub\nfile src/sub/n.go"},
	{call: `directory_tree "path":"@/app"`, reply: "[]"},
	{call: `directory_tree "path":"@/src","excludePatterns":["n.go"]`, reply: "[\n  {\n    \"name\": \"m.go\",\n    \"type\": \"file\"\n  },\n  {\n    \"name\": \"sub\",\n    \"type\": \"directory\",\n    \"children\": []\n  }\n]"},
	{call: `directory_tree "path":"@/src","depth":1,"excludePatterns":["*.go"]`, reply: "[\n  {\n    \"name\": \"sub\",\n    \"type\": \"directory\"\n  }\n]"},
	{call: `get_file_info "path":"@/link"`, reply: "size: 14\ncreated: …\nmodified: … GMT+0000 (Coordinated Universal Time)\naccessed: …\nisDirectory: false\nisFile: true\npermissions: 6…"},
	{call: `get_file_info "path":"@/no"`, reply: `Error: "@/no": …`},
	{call: `list_allowed_directories `, reply: "Allowed directories:\n@"},

	{call: `search_files "path":"@","pattern":"**/*.go"`, reply: "@/B.go\n@/src/m.go\n@/src/sub/n.go"},
	{call: `search_files "path":"@","pattern":"*.{go,txt}"`, reply: "@/B.go\n@/a.txt"},
	{call: `search_files "path":"@","pattern":"{src/*.go,a.*}"`, reply: "@/a.txt\n@/src/m.go"},
	{call: `search_files "path":"@","pattern":"src/**","excludePatterns":["**/sub"]`, reply: "@/src/m.go"},
	{call: `search_files "path":"@/src","pattern":"!**/*.go"`, reply: "@/src/sub"},
	{call: `search_files "path":"@/node_modules","pattern":"*"`, reply: "@/node_modules/p.go"},
	{call: `search_files "path":"@/src","pattern":"**/"`, reply: "@/src/sub"},
	{call: `search_files "path":"@","pattern":"**/.env"`, reply: noMatches},
	{call: `search_files "path":"@","pattern":"["`, reply: `Error: the glob "[" has an unclosed…`},
	{call: `search_files "path":"@","pattern":"` + strings.Repeat("{,}", 40) + `"`, reply: "Error: …too many alternatives…"},
	{call: `search_text "path":"@","pattern":"two"`, reply: "@/a.txt:2:two\n@/src/m.go:1:two" + skipped},
	{call: `search_text "path":"@","pattern":"TWO","ignoreCase":true,"glob":"*.go"`, reply: "@/src/m.go:1:two\n@/src/sub/n.go:1:Two"},
	{call: `search_text "path":"@","pattern":"wo","glob":"src/*.go"`, reply: "@/src/m.go:1:two"},
	{call: `search_text "path":"@","pattern":"^t.o$","regex":true,"context":1`, reply: "@/a.txt-1-one\n@/a.txt:2:two\n@/a.txt-3-three\n--\n@/src/m.go:1:two" + skipped},
	{call: `search_text "path":"@/a.txt","pattern":"t"`, reply: "@/a.txt:2:two\n@/a.txt:3:three"},
	{call: `search_text "path":"@","pattern":"t.o"`, reply: noMatches + skipped},
	{call: `search_text "path":"@/pic.PNG","pattern":"two"`, reply: "Error: …binary…"},
	{call: `search_text "path":"@","pattern":"(","regex":true`, reply: "Error: pattern is not RE2…"},
	{call: `search_text "path":"@","pattern":"a\nb"`, reply: "Error: pattern holds a line break…"},

	{`write_file "path":"@/x/y","content":"new"`, "Successfully wrote to @/x/y", disk{"x/y": "new"}},
	{`append_file "path":"@/link","content":"four"`, "Successfully appended to @/link", disk{"a.txt": "one\ntwo\nthree\nfour"}},
	{`append_file "path":"@/x","content":"new"`, "Successfully appended to @/x", disk{"x": "new"}},
	{`create_directory "path":"@/x/y"`, "Successfully created directory @/x/y", disk{"x/y/": ""}},
	{`create_directory "path":"@/src"`, "Successfully created directory @/src", nil},
	{`move_file "source":"@/link","destination":"@/x"`, "Successfully moved @/link to @/x", disk{"link": gone, "x": "->a.txt"}},
	{`move_file "source":"@/a.txt","destination":"@/B.go"`, `Error: "@/B.go": file exists`, nil},
	{`move_file "source":"@/a.txt","destination":"@/src/"`, `Error: "@/src/": file exists; the destination is the whole new path…`, nil},
	{`copy_file "source":"@/src","destination":"@/x"`, "Successfully copied @/src to @/x", disk{"x/m.go": "two\n", "x/sub/n.go": "Two\n"}},
	{`copy_file "source":"@/deps/go.lock","destination":"@/x"`, "Successfully copied…", disk{"x": "pinned\n"}},
	{`copy_file "source":"@/a.txt","destination":"@/link"`, `Error: "@/link": file exists`, nil},
	{`delete_file "path":"@/src"`, "Error: …set recursive…", nil},
	{`delete_file "path":"@/src","recursive":true`, "Successfully deleted @/src", disk{"src/m.go": gone, "src/sub/n.go": gone}},
	{
		`edit_file "path":"@/src/m.go","edits":[{"oldText":"two","newText":"2"},{"oldText":"2","newText":"` + "```" + `"}]`,
		"````diff\nIndex: @/src/m.go\n" + strings.Repeat("=", 67) + "\n--- @/src/m.go\toriginal\n+++ @/src/m.go\tmodified\n…-1,1 +1,1…\n-two\n+```\n````\n\n",
		disk{"src/m.go": "```\n"},
	},
	{`edit_file "path":"@/a.txt","edits":[{"oldText":"two","newText":"2"}],"dryRun":true`, "```diff…\n one\n-two\n+2\n three\n```\n\n", nil},
	{`edit_file "path":"@/a.txt","edits":[{"oldText":"two","newText":"2"},{"oldText":"zzz","newText":""}]`, `Error: "@/a.txt" is unchanged: in edits[1], oldText was not found…`, nil},

	{`write_file "path":"@/peek","content":""`, "Refused (path)…", nil},
	{`append_file "path":"@/deps/go.lock","content":"x"`, "Refused (path)…", nil},
	{`edit_file "path":"@/deps/go.lock","edits":[{"oldText":"pinned","newText":""}]`, "Refused (path)…", nil},
	{`edit_file "path":"@/.env","edits":[{"oldText":"two","newText":""}],"dryRun":true`, "Refused (path)…", nil},
	{`create_directory "path":"@/secret/x"`, "Refused (path)…", nil},
	{`move_file "source":"@/app","destination":"@/x"`, "Refused (path)…", nil},
	{`move_file "source":"@/deps","destination":"@/x"`, "Refused (path)…", nil},
	{`move_file "source":"@/a.txt","destination":"@/x.lock"`, "Refused (path)…", nil},
	{`move_file "source":"@","destination":"@/x"`, "Refused (path)…", nil},
	{`copy_file "source":"@/app","destination":"@/x"`, "Refused (path)…", nil},
	{`copy_file "source":"@/deps","destination":"@/x"`, "Refused (path)…", nil},
	{`copy_file "source":"@/peek","destination":"@/x"`, "Refused (path)…", nil},
	{`delete_file "path":"@/app","recursive":true`, "Refused (path)…", nil},
	{`delete_file "path":"@/deps","recursive":true`, "Refused (path)…", nil},
}

func TestCalls(t *testing.T) {
	for _, mount := range []string{"", "/mounted"} {
		for _, tt := range calls {
			t.Run(tt.call+mount, func(t *testing.T) {
				t.Parallel()
				root := guarded(project.create(t))
				top := filepath.ToSlash(root.Path)
				root.Mount = mount
				if mount != "" {
					top = mount
				}
				got := serveRoots(t, confine.Host{}, roomy, root).call(strings.ReplaceAll(tt.call, "@", top))
				like(t, filepath.ToSlash(got), strings.ReplaceAll(tt.reply, "@", top))
				if mount != "" && strings.Contains(filepath.ToSlash(got), filepath.ToSlash(root.Path)) {
					t.Errorf("a host path is in %q", got)
				}
				want := maps.Clone(project)
				maps.Copy(want, tt.changes)
				maps.DeleteFunc(want, func(_, content string) bool { return content == gone })
				same(t, snapshot(t, root.Path), want)
			})
		}
	}
}

func TestMedia(t *testing.T) {
	root := guarded(disk{"a.PNG": png, "b.mp3": "ID3", "c d#.bin": "", "big.png": strings.Repeat("x", int(guard.MaxWhole)+1)}.create(t))
	root.Mount = "/m"
	s := serveRoots(t, confine.Host{}, roomy, root)
	for name, want := range map[string]guard.Media{
		"a.PNG":    {MIMEType: "image/png", URI: "file:///m/a.PNG", Data: []byte(png)},
		"b.mp3":    {MIMEType: "audio/mpeg", URI: "file:///m/b.mp3", Data: []byte("ID3")},
		"c d#.bin": {MIMEType: "application/octet-stream", URI: "file:///m/c%20d%23.bin", Data: []byte{}},
	} {
		same(t, s.result(`read_media_file "path":"/m/`+name+`"`), guard.Result{Media: &want})
	}
	like(t, s.call(`read_media_file "path":"/m/big.png"`), "Refused (limit)…")
}

func TestMaxFileSize(t *testing.T) {
	before := disk{"a": "1234", "big": "123456"}
	dir := before.create(t)
	s := serveRoots(t, confine.Host{}, roomy, policy.Root{Name: "work", Path: dir, MaxFileSize: 5})
	for _, call := range []string{
		`append_file "path":"a","content":"56"`,
		`edit_file "path":"a","edits":[{"oldText":"4","newText":"456"}]`,
		`edit_file "path":"a","edits":[{"oldText":"4","newText":"456"}],"dryRun":true`,
		`copy_file "source":"big","destination":"b"`,
	} {
		like(t, s.call(call), "Refused (limit)…")
	}
	same(t, snapshot(t, dir), before)
}
