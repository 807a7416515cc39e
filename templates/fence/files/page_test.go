package files

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const tight = 1024

// pages follows the advice in each cut reply, and returns the replies.
func pages(t *testing.T, s server, call string) []string {
	t.Helper()
	advice := regexp.MustCompile(`Continue with (\w+)=(\d+)\.]`)
	replies := []string{s.call(call)}
	for {
		last := replies[len(replies)-1]
		if len(last) > tight || !utf8.ValidString(last) || len(replies) > 1000 {
			t.Fatalf("%s: reply %d is %q", call, len(replies), last)
		}
		next := advice.FindStringSubmatch(last)
		if next == nil {
			return replies
		}
		replies = append(replies, s.call(fmt.Sprintf(`%s,%q:%s`, call, next[1], next[2])))
	}
}

func crowded() disk {
	d := disk{"line": strings.Repeat("日本", 2000), "lines": strings.Repeat("some words\r\n", 500)}
	// Windows allows no such name.
	if runtime.GOOS != "windows" {
		d["a\"<\n[FILE] b"] = ""
	}
	for i := range 100 {
		d[fmt.Sprintf("file-%d", i)] = "words"
		d[fmt.Sprintf("d%d/e%d/f%d", i%3, i%7, i)] = "words"
	}
	return d
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	dir := crowded().create(t)
	small := serve(t, dir, tight)
	large := serve(t, dir, policy.MiB)
	for call, between := range map[string]string{
		`read_file "path":"line"`: "", `read_file "path":"lines"`: "",
		`list_directory "path":"."`: "\n", `list_directory_with_sizes "path":".","sortBy":"size"`: "\n",
		`inspect_workspace "subdir":"."`: "\n", `search_files "path":".","pattern":"**"`: "\n",
		`search_text "path":".","pattern":"words"`: "\n", `search_text "path":"lines","pattern":"words"`: "\n",
	} {
		parts := pages(t, small, call)
		for i := range parts {
			parts[i], _, _ = strings.Cut(parts[i], "\n[Cut at")
		}
		same(t, strings.Join(parts, between), large.call(call))
		if len(parts) < 2 {
			t.Errorf("%s was not cut", call)
		}
	}
}

type treeEntry struct {
	Name     string       `json:"name"`
	Type     string       `json:"type"`
	Children *[]treeEntry `json:"children,omitempty"`
}

func filesIn(entries []treeEntry, folder string) (paths []string) {
	for _, entry := range entries {
		if entry.Children != nil {
			paths = append(paths, filesIn(*entry.Children, folder+entry.Name+"/")...)
		} else if entry.Type == "file" {
			paths = append(paths, folder+entry.Name)
		}
	}
	return paths
}

func TestEachPageOfATreeIsJSON(t *testing.T) {
	d := crowded()
	d[strings.Repeat("deep/", 20)+"f"] = ""
	var paths []string
	for _, page := range pages(t, serve(t, d.create(t), tight), `directory_tree "path":"."`) {
		var entries []treeEntry
		must(t, json.Unmarshal([]byte(page), &entries))
		indented, err := json.MarshalIndent(entries, "", "  ")
		must(t, err)
		same(t, page, strings.ReplaceAll(string(indented), `\u003c`, "<"))
		paths = append(paths, filesIn(entries, "")...)
	}
	same(t, len(paths), len(d))
	for name := range d {
		if !slices.Contains(paths, name) {
			t.Errorf("%q is on no page", name)
		}
	}
}

func TestFilesShareOneReply(t *testing.T) {
	s := serve(t, crowded().create(t), tight)
	like(t, s.call(`read_multiple_files "paths":["lines","file-1"]`), "lines:\nsome words…Continue with read_text_file and offset=…\n---\nfile-1:\nwords\n")
	like(t, s.call(`read_multiple_files "paths":["lines","line","lines","line"]`), "lines:\n…\nline:\n日本…Continue with the last 2 of the paths.]")
}

func TestNamesStayOnOneLine(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows no line break in a name")
	}
	like(t, serve(t, disk{"a\n[FILE] b": ""}.create(t), tight).call(`list_directory "path":"."`), `[FILE] "a\n[FILE] b"`)
}

func TestTextThatIsNotUTF8(t *testing.T) {
	s := serve(t, disk{"short": "caf\xe9", "long": strings.Repeat("a\xe9", 2000)}.create(t), tight)
	like(t, s.call(`read_file "path":"short"`), "caf\uFFFD\n[Not UTF-8…")
	whole := ""
	for _, page := range pages(t, s, `read_file "path":"long"`) {
		text, _, _ := strings.Cut(page, "\n[")
		whole += text
	}
	same(t, whole, strings.Repeat("a\uFFFD", 2000))
}

func TestALongFileLeavesRoomForAnError(t *testing.T) {
	s := serve(t, disk{"long": strings.Repeat("x", 9000), "binary": "\x00", "latin": "\xe9"}.create(t), 4096)
	like(t, s.call(`read_multiple_files "paths":["long","binary","latin"]`), "long:\nxxx…\n---\nbinary: Error - …\n---\nlatin:\n\uFFFD\n[Not UTF-8…")
}
