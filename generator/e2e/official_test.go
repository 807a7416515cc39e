//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// contender is a server on its own copy of the files. In calls and replies, "@@@" is its folder.
type contender struct {
	*server
	dir string
}

func startContenders(t *testing.T, files ...string) (official, ours contender) {
	t.Helper()
	start := func(argv ...string) contender {
		dir := folder(t, files...)
		for name, target := range map[string]string{"links/file": "../a.txt", "links/folder": "../src", "out/link": folder(t)} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			must(t, os.Symlink(target, filepath.Join(dir, name)))
		}
		plant(t, dir, "dated/run.sh", "true\n")
		must(t, os.Chmod(dir+"/dated/run.sh", 0o750))
		must(t, os.Chtimes(dir+"/dated/run.sh", time.Unix(1.7e9, 0), time.Unix(1.6e9, 0)))
		// With no capabilities the client announces no roots, which the official server would take.
		client := mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
		return contender{launch{argv: append(argv, dir), dir: dir, env: []string{"TZ=UTC"}, protocol: legacy, client: client}.start(t), dir}
	}
	return start("node", filepath.Join(nodeFolder(t), "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")),
		start(binary(t, example(t, "filesystem")))
}

// timeOfCreation differs between two copies, so only its form is compared.
var timeOfCreation = regexp.MustCompile(`created: \w{3} \w{3} \d\d \d{4} \d\d:\d\d:\d\d GMT`)

// reply makes a call, written as the tool's name and the members of its arguments.
// It returns the one block of the reply: text as it is, and any other as JSON.
func (c contender) reply(call string) (reply string, failed bool) {
	c.t.Helper()
	tool, members, _ := strings.Cut(strings.ReplaceAll(call, "@@@", c.dir), " ")
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage("{" + members + "}")})
	must(c.t, err)
	if len(result.Content) != 1 {
		c.t.Fatalf("%s: the reply has %d blocks", call, len(result.Content))
	}
	reply = textOf(result)
	if _, isText := result.Content[0].(*mcp.TextContent); !isText {
		encoded, err := json.Marshal(result.Content[0])
		must(c.t, err)
		reply = string(encoded)
	}
	return timeOfCreation.ReplaceAllString(strings.ReplaceAll(reply, c.dir, "@@@"), "created: (some time) GMT"), result.IsError
}

// treeBelow gives the mode and content of all that a folder holds.
func treeBelow(t testing.TB, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		must(t, err)
		tree[name] = info.Mode().String()
		if info.Mode().IsRegular() {
			tree[name] += " " + contentOf(t, dir, name)
		}
		return nil
	}))
	return tree
}

var officialProject = []string{
	"a.txt", "one\ntwo\nthree\n", "unended", "one\ntwo\nthree", "empty", "", "crlf.txt", "a\r\nb\r\n", "bom.txt", "\uFEFFa\nb\n",
	"my docs/Prüfung 日本語.md", "<b> & \"é\" \x1b \u2028 😀\n", "か\u3099.txt", "decomposed", "100%20.txt", "percent", ".hidden", "dot",
	"src/main.go", "package main\n", "src/main_test.go", "package main\n", "src/util/deep/x.go", "package deep\n", "src/[id]/page.tsx", "page",
	"sizes/B.bin", strings.Repeat("x", 1152), "sizes/a.txt", "x", "sizes/c", strings.Repeat("x", 3<<20), "sizes/a name longer than the column is wide", "",
	"media/p.PNG", "\x89PNG\r\n\x1a\n\x00", "media/j.jpg", "\xff\xd8\xff", "media/v.svg", "<svg/>", "media/s.mp3", "ID3", "media/w.wav", "RIFF\x00\x00\x00\x00WAVE",
	"media/page.png", "<html>", "é.log", "", "ends.bat", "a\r\n", "media/d é#.pdf", "%PDF\x00",
	"twice", "on=1\non=1\n", "indented", "\tif x {\n\t\tgo()\n\t}\n", "latin", "caf\xe9 x\n", "utf16", "\xff\xfea\x00", "odd/two\nlines", "",
}

var ordinaryCalls = []string{
	`list_allowed_directories`,
	`read_text_file "path":"@@@/a.txt"`, `read_file "path":"a.txt"`, `read_text_file "path":"./src/../a.txt"`, `read_text_file "path":"~/a.txt"`,
	`read_text_file "path":"empty"`, `read_text_file "path":"crlf.txt"`, `read_text_file "path":"bom.txt"`, `read_text_file "path":"links/file"`,
	`read_text_file "path":"my docs/Prüfung 日本語.md"`, `read_text_file "path":"が.txt"`, `read_text_file "path":"100%20.txt"`,
	`read_text_file "path":"a.txt","head":0`, `read_text_file "path":"a.txt","head":2`, `read_text_file "path":"a.txt","head":9`, `read_text_file "path":"unended","head":3`,
	`read_text_file "path":"unended","tail":2`, `read_text_file "path":"unended","tail":9`, `read_text_file "path":"empty","tail":1`,
	`read_media_file "path":"media/p.PNG"`, `read_media_file "path":"media/j.jpg"`, `read_media_file "path":"media/v.svg"`,
	`read_media_file "path":"media/s.mp3"`, `read_media_file "path":"media/w.wav"`, `read_media_file "path":"media/d é#.pdf"`,
	`read_multiple_files "paths":["a.txt"]`, `read_multiple_files "paths":["@@@/a.txt","empty","unended"]`,

	`list_directory "path":"@@@"`, `list_directory "path":"links"`, `list_directory "path":"links/folder"`, `list_directory "path":"src/"`,
	`list_directory_with_sizes "path":"sizes"`, `list_directory_with_sizes "path":"sizes","sortBy":"size"`, `list_directory_with_sizes "path":"src/util"`,
	`directory_tree "path":"@@@"`, `directory_tree "path":"src","excludePatterns":["deep"]`, `directory_tree "path":"src","excludePatterns":["*.go"]`,
	`directory_tree "path":"src","excludePatterns":["**/*.go","util/deep"]`,
	`search_files "path":"@@@","pattern":"**/*.go"`, `search_files "path":".","pattern":"*.txt"`, `search_files "path":"src","pattern":"**"`,
	`search_files "path":".","pattern":"**/*.{md,tsx}"`, `search_files "path":".","pattern":"src/**"`, `search_files "path":".","pattern":"*den"`,
	`search_files "path":".","pattern":"media/?.[jm]*"`, `search_files "path":".","pattern":"**/\\[id\\]/*"`, `search_files "path":".","pattern":"absent"`,
	`search_files "path":".","pattern":"[[:lower:]].txt"`, `search_files "path":".","pattern":"[[:digit:]x]*.txt"`,
	`search_files "path":".","pattern":"**/*.go","excludePatterns":["**/*_test.go","src/util"]`, `search_files "path":"src","pattern":"!**/*.go"`,
	`get_file_info "path":"dated/run.sh"`,

	`write_file "path":"new.txt","content":"é\r\n"`, `write_file "path":"@@@/dated/run.sh","content":"false\n"`, `write_file "path":".hidden","content":""`,
	`write_file "path":"links/file","content":"1\n2\n3\n"`, `write_file "path":"が.txt","content":"same file"`,
	`create_directory "path":"x/y/z"`, `create_directory "path":"src"`, `list_directory "path":"x/y/z"`, `directory_tree "path":"x"`,
	`list_directory_with_sizes "path":"x/y/z"`,
	`edit_file "path":"a.txt","edits":[{"oldText":"2","newText":"$$1 $&"}],"dryRun":true`,
	`edit_file "path":"a.txt","edits":[{"oldText":"1\n2","newText":"a"},{"oldText":"a","newText":"` + "```" + `"}]`,
	`edit_file "path":"a.txt","edits":[]`, `edit_file "path":"unended","edits":[{"oldText":"three","newText":"3\n"}]`,
	`edit_file "path":"bom.txt","edits":[{"oldText":"b\n","newText":""}]`, `edit_file "path":"dated/run.sh","edits":[{"oldText":"false\n","newText":""}]`,
	`move_file "source":"new.txt","destination":"x/moved.txt"`, `move_file "source":"@@@/src/util","destination":"@@@/lib"`,
}

var failingCalls = []string{
	`read_text_file "path":"missing"`, `read_text_file "path":"src"`, `read_text_file "path":"../outside"`, `read_text_file "path":"a.txt","head":1,"tail":1`,
	`read_text_file`, `read_multiple_files "paths":[]`, `read_media_file "path":"missing.png"`, `get_file_info "path":"missing"`,
	`list_directory "path":"a.txt"`, `list_directory "path":"out/link"`, `directory_tree "path":"missing"`, `search_files "path":"missing","pattern":"*"`,
	`list_directory_with_sizes "path":".","sortBy":"age"`, `write_file "path":"src","content":""`, `write_file "path":"out/link/new","content":""`,
	`write_file "path":"C:\\Users\\me\\a.txt","content":""`, `create_directory "path":"a.txt"`,
	`edit_file "path":"crlf.txt","edits":[{"oldText":"a","newText":"b"},{"oldText":"absent","newText":""}]`,
	`move_file "source":"a.txt","destination":"empty"`, `move_file "source":"missing","destination":"b"`, `move_file "source":"src","destination":"src/in"`,
}

func agreeOn(t *testing.T, official, ours contender, call string) {
	t.Helper()
	want, failed := official.reply(call)
	if got, oursFailed := ours.reply(call); got != want || failed || oursFailed {
		t.Errorf("%s\nofficial: %q\nours:     %q", call, want, got)
	}
}

func TestOfficialServerAgrees(t *testing.T) {
	t.Parallel()
	// A name with a line break is one of the differences.
	official, ours := startContenders(t, officialProject[:len(officialProject)-2]...)
	for _, call := range ordinaryCalls {
		agreeOn(t, official, ours, call)
	}
	for _, call := range failingCalls {
		for _, c := range []contender{official, ours} {
			if reply, failed := c.reply(call); !failed {
				t.Errorf("%s did not fail on %s: %q", call, c.InitializeResult().ServerInfo.Name, reply)
			}
		}
	}
	if diff := cmp.Diff(treeBelow(t, official.dir), treeBelow(t, ours.dir)); diff != "" {
		t.Errorf("the files differ (-official +ours):\n%s", diff)
	}
	t.Logf("%d ordinary calls and %d failing ones", len(ordinaryCalls), len(failingCalls))
}

func TestOfficialServerShowsTheSameDiffs(t *testing.T) {
	t.Parallel()
	official, ours := startContenders(t)
	random := rand.New(rand.NewPCG(3, 14))
	for range 200 {
		var text string
		var edits []string
		for line := range 1 + random.IntN(40) {
			text += fmt.Sprintf("<%d>\n", line)
			changes := []string{`"<%d>\n","newText":""`, `"<%d>","newText":"[%[1]d]"`, `"<%d>","newText":"<%[1]d>\n+%[1]d"`}
			if random.IntN(8) == 0 {
				edits = append(edits, fmt.Sprintf(`{"oldText":`+changes[random.IntN(len(changes))]+`}`, line))
			}
		}
		text += []string{"", "no line end"}[random.IntN(2)]
		plant(t, official.dir, "f", text)
		plant(t, ours.dir, "f", text)
		agreeOn(t, official, ours, `edit_file "path":"f","dryRun":true,"edits":[`+strings.Join(edits, ",")+`]`)
	}
}

// officialSchema is what a caller of a tool has to know.
type officialSchema struct {
	Type       string
	Enum       []string
	Required   []string
	Items      *officialSchema
	Properties map[string]*officialSchema
}

// reduceTo drops the properties that the other schema lacks.
func (s *officialSchema) reduceTo(other *officialSchema) {
	if s == nil || other == nil {
		return
	}
	s.Type = strings.Replace(s.Type, "integer", "number", 1)
	s.Items.reduceTo(other.Items)
	maps.DeleteFunc(s.Properties, func(name string, property *officialSchema) bool {
		property.reduceTo(other.Properties[name])
		return other.Properties[name] == nil
	})
}

func (c contender) schemas() map[string]*officialSchema {
	schemas := map[string]*officialSchema{}
	for tool, err := range c.Tools(c.t.Context(), nil) {
		must(c.t, err)
		encoded, err := json.Marshal(tool.InputSchema)
		must(c.t, err)
		schemas[tool.Name] = &officialSchema{}
		must(c.t, json.Unmarshal(encoded, schemas[tool.Name]))
	}
	return schemas
}

func TestOfficialServerHasNoToolOrParameterThatWeLack(t *testing.T) {
	t.Parallel()
	official, ours := startContenders(t)
	want := &officialSchema{Properties: official.schemas()}
	got := &officialSchema{Properties: ours.schemas()}
	got.reduceTo(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-official +ours):\n%s", diff)
	}
	for name := range want.Properties {
		if !slices.ContainsFunc(ordinaryCalls, func(call string) bool { return strings.HasPrefix(call+" ", name+" ") }) {
			t.Errorf("no ordinary call compares %s", name)
		}
	}
}

// officialDifferences are keyed by their subject in docs/tools.md. Each reply is a regular expression
// for the reply to the last call. It starts with "!" if that call fails.
var officialDifferences = []struct{ subject, calls, official, ours string }{
	{"Long results", `read_text_file "path":"sizes/c"`, `^x+$`, `Continue with byteOffset=\d+`},
	{"Errors", `read_text_file "path":"missing"`, `^!ENOENT`, `^!Error: "missing": no such file`},
	{"Unknown arguments", `read_text_file "path":"a.txt","lines":1`, `^one`, `^!Refused \(argument\)`},
	{"`deny`, `protect`, `ignore`", `write_file "path":".env","content":""`, `^Successfully`, `^!Refused \(path\)`},
	{"`tail` 1 of `a\\nb\\n`", `read_text_file "path":"a.txt","tail":1`, `^$`, `^three$`},
	{"`head` and `tail` with CRLF", `read_text_file "path":"crlf.txt","head":2`, `^a\r\nb\r$`, `^a\r\nb$`},
	{"A binary file read as text", `read_text_file "path":"media/p.PNG"`, `^\x{FFFD}PNG`, `^!Error: .*read_media_file`},
	{"A refused path in `read_multiple_files`", `read_multiple_files "paths":["a.txt","../x"]`, `^a.txt:\none`, `^!Refused \(path\)`},
	{"A missing folder above a write or move", `write_file "path":"no/such/file","content":""`, `^!ENOENT`, `^Successfully`},
	{"Moving a link", `move_file "source":"links/folder","destination":"links/m";list_directory "path":"links"`, `folder\n\[DIR\] m`, `file\n\[FILE\] m`},
	{"`oldText` occurs twice", `edit_file "path":"twice","edits":[{"oldText":"on=1","newText":"x"}]`, `\n\+x\n`, `^!Error: .*lines 1, 2`},
	{"`oldText` differs in indentation", `edit_file "path":"indented","edits":[{"oldText":"if x {\n go()","newText":"x"}]`, `\n\+\tx\n`, `^!Error: .*white space`},
	{"`oldText` is empty", `edit_file "path":"unended","edits":[{"oldText":"","newText":"x"}]`, `\n\+xone\n`, `^!Error: .*empty`},
	{"Editing a file with CRLF or bytes that are not UTF-8", `edit_file "path":"crlf.txt","edits":[{"oldText":"a","newText":"x"}];read_file "path":"crlf.txt"`, `^x\nb\n$`, `^x\r\nb\r\n$`},
	{"Editing a file with CRLF or bytes that are not UTF-8", `edit_file "path":"latin","edits":[{"oldText":"x","newText":"y"}];get_file_info "path":"latin"`, `^size: 9`, `^size: 7`},
	{"UTF-16 with a byte order mark", `edit_file "path":"utf16","edits":[{"oldText":"a","newText":"xy"}];read_file "path":"utf16"`, `^\x{FFFD}+xy\x00$`, `^xy$`},
	{"A write that changes the encoding or line ends", `write_file "path":"ends.bat","content":"a\n"`, `ends.bat$`, `ends.bat\n\[Its lines ended in CRLF`},
	{"The type of a media file", `read_media_file "path":"media/page.png"`, `image/png`, `application/octet-stream`},
	{"A glob that was probably meant otherwise", `search_files "path":".","pattern":"*.tsx"`, `^No matches found$`, `^No matches found\n.*\*\*/\*\.tsx`},
	{"Globs", `search_files "path":".","pattern":"[[:alpha:]].log"`, `^@@@/é.log$`, `^No matches found$`},
	{"`..` out of an allowed folder", `read_file "path":"/elsewhere/..@@@/a.txt"`, `^one`, `^!Refused \(path\)`},
	{"`list_directory_with_sizes`", `list_directory_with_sizes "path":"out"`, `Combined size: [1-9]`, `Combined size: 0 B`},
	{"Links in `search_files`", `search_files "path":"out","pattern":"*"`, `^No matches found$`, `^@@@/out/link$`},
	{"Globs", `search_files "path":".","pattern":"+(a|b).txt"`, `^@@@/a.txt$`, `^No matches found$`},
	{"Globs", `search_files "path":".","pattern":"me*/"`, `^No matches found$`, `^@@@/media$`},
	{"Control or invisible characters in a name", `list_directory "path":"odd"`, `two\nlines`, `"two\\nlines"`},
	{"A look-alike in a name, such as `'` for `’` or a plain space for U+202F", `write_file "path":"9\u202fPM","content":"found";read_file "path":"9 PM"`, `^!ENOENT`, `^found$`},
}

func TestOfficialServerDiffersAsDocumented(t *testing.T) {
	t.Parallel()
	official, ours := startContenders(t, officialProject...)
	docs := contentOf(t, "../../docs/tools.md")
	for _, difference := range officialDifferences {
		if !strings.Contains(docs, "\n| "+difference.subject+" |") {
			t.Errorf("docs/tools.md has no row for %s", difference.subject)
		}
		for c, want := range map[contender]string{official: difference.official, ours: difference.ours} {
			var reply string
			var failed bool
			for call := range strings.SplitSeq(difference.calls, ";") {
				reply, failed = c.reply(call)
				if failed {
					reply = "!" + reply
				}
			}
			if !regexp.MustCompile(want).MatchString(reply) {
				t.Errorf("%s on %s: got %.300q, want %s", difference.subject, c.InitializeResult().ServerInfo.Name, reply, want)
			}
		}
	}
}
