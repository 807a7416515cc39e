package files

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMisleadingNamesAreEscapedInEveryListing(t *testing.T) {
	const family = "👩\u200D👧 日本"
	s := mounted(t, disk{"caf\xe9": "x", "a\u202Eb": "x", "c\u2028d": "x", family: "x"})
	for _, call := range []string{
		`list_directory "path":"/m"`, `list_directory_with_sizes "path":"/m"`, `directory_tree "path":"/m"`,
		`inspect_workspace "subdir":"/m"`, `search_files "path":"/m","pattern":"*"`, `search_text "path":"/m","pattern":"x"`,
	} {
		got := s.call(call)
		for _, want := range []string{`\xe9`, `a\u202eb`, `c\u2028d`, family} {
			if !strings.Contains(got, want) || !utf8.ValidString(got) {
				t.Errorf("%s: %+q lacks %s", call, got, want)
			}
		}
	}
	var entries []treeEntry
	must(t, json.Unmarshal([]byte(s.call(`directory_tree "path":"/m"`)), &entries))
	same(t, filesIn(entries, ""), []string{"a\u202Eb", `"caf\xe9"`, "c\u2028d", family})
}

func TestAnEscapedNameCanBeSentBack(t *testing.T) {
	s := mounted(t, disk{})
	const name = `"/m/a\u202eb"`
	for _, call := range []string{
		`write_file "content":"x","path":` + name, `append_file "content":"y","path":` + name,
		`edit_file "edits":[{"oldText":"x","newText":"z"}],"path":` + name, `read_multiple_files "paths":[` + name + `]`,
		`search_text "pattern":"z","path":` + name, `copy_file "destination":"/m/copy","source":` + name, `delete_file "path":` + name,
		`move_file "source":"/m/copy","destination":` + name, `delete_file "path":` + name, `create_directory "path":` + name,
	} {
		if got := s.result(call); got.IsError || !strings.Contains(got.Text, name) || strings.Contains(got.Text, "\u202E") {
			t.Errorf("%s: %+q", call, got.Text)
		}
	}
}

func TestAChangeNamesTheLookAlikeThatItUsed(t *testing.T) {
	s := mounted(t, disk{"a – b.txt": "old", "c - d.txt": "old", "e\u0301.txt": "old"})
	const notice = "\n[The name on disk is spelled a – b.txt.]"
	same(t, s.call(`write_file "path":"/m/c - d.txt","content":"new"`), "Successfully wrote to /m/c - d.txt")
	same(t, s.call(`write_file "path":"/m/\u00e9.txt","content":"new"`), "Successfully wrote to /m/\u00e9.txt")
	same(t, s.call(`write_file "path":"/m/a - b.txt","content":"new"`), "Successfully wrote to /m/a - b.txt"+notice)
	same(t, s.call(`delete_file "path":"/m/a - b.txt"`), "Successfully deleted /m/a - b.txt"+notice)
}
