package memory_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	note    = "/memories/note.md"
	content = "Here's the content of " + note + " with line numbers:"
	listing = "Here're the files and directories up to 2 levels deep in /memories, excluding hidden items and node_modules:\n"
)

func TestReplies(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		c.expect(view("/memories"), listing+"0B\t/memories")
		c.expect(create(note, "one\ntwo\nthree\n"), "File created successfully at: "+note)
		c.expect(create(note, "other"), "Error: File "+note+" already exists")
		c.expect(view(note), content+"\n     1\tone\n     2\ttwo\n     3\tthree")
		c.expect(view(note, 2, 2), content+"\n     2\ttwo")
		c.expect(view(note, 3, -1), content+"\n     3\tthree")
		c.expect(view(note, 3, 99), content+"\n     3\tthree")
		for _, lines := range [][]int{{4, 5}, {2, 1}, {1}, {1, 2, 3}, {1, -2}} {
			c.expect(view(note, lines...), "Error: Invalid `view_range` parameter…")
		}
		c.expect(replace(note, "two\nth", "2\nTh"),
			"The memory file has been edited. Here is the snippet showing the change (with line numbers):\n     1\tone\n     2\t2\n     3\tThree")
		c.expect(replace(note, "four", ""), "Error: No replacement was performed, old_str `four` did not appear verbatim in "+note+".")
		c.expect(replace(note, "e", ""), "Error: No replacement was performed. Multiple occurrences of old_str `e` in lines: 1, 3. Please ensure it is unique")
		c.expect(replace(note, "", "x"), "Error: No replacement was performed, old_str is empty…")
		c.do(call{"command": "str_replace", "path": note, "old_str": "2\n"})
		c.expect(insert(note, 0, "zero"), "The file "+note+" has been edited.")
		c.expect(insert(note, 4, "x"), "Error: Invalid `insert_line` parameter: 4. It should be within the range of lines of the file: [0, 3]")
		c.expect(view(note), content+"\n     1\tzero\n     2\tone\n     3\tThree")

		c.expect(rename(note, "/memories/a/b/c.md"), "Successfully renamed "+note+" to /memories/a/b/c.md")
		c.expect(view(note), "Error: The path "+note+" does not exist. Please provide a valid path.")
		c.expect(replace(note, "a", "b"), "Error: The path "+note+" does not exist. Please provide a valid path.")
		for _, arguments := range []call{insert(note, 0, "x"), remove(note), rename(note, "/memories/x")} {
			c.expect(arguments, "Error: The path "+note+" does not exist")
		}
		c.do(create("/memories/a.md", strings.Repeat("x", 1536)), create("/memories/.hidden/x", "x"), create("/memories/node_modules/x", "x"))
		quotedEntry := ""
		// Windows allows no line break in the name of a file.
		if w.kind != "folder" || runtime.GOOS != "windows" {
			c.do(create("/memories/a\nb", ""))
			quotedEntry = "0B\t\"/memories/a\\nb\"\n"
		}
		c.expect(view("/memories/"), listing+"1.5K\t/memories\n15B\t/memories/a/\n15B\t/memories/a/b/\n"+quotedEntry+"1.5K\t/memories/a.md")
		c.expect(rename("/memories/a", "/memories/a.md"), "Error: The destination /memories/a.md already exists")
		c.expect(rename("/memories/a", "/memories/a/b/d"), "Error: The path /memories/a cannot be moved inside itself")
		c.expect(insert("/memories/a", 0, "x"), "Error: The path /memories/a is a directory, not a file")
		for _, arguments := range []call{
			create("/memories/a.md/x", ""), create("/memories/a.md/x/y", ""), create("/memories/new/", ""), create("/memories", ""), create("/memories/a", ""),
			view("/memories/a.md/"), view("/memories/a.md/x"), remove("/memories/a.md/"), create("/memories/"+strings.Repeat("n", 256), ""),
			rename("/memories/a.md", "/memories/new/"), rename("/memories/a", "/memories/a.md/"), rename("/memories/a", "/memories/a.md/x"),
		} {
			c.expect(arguments, "Error: …")
		}
		c.do(rename("/memories/a/", "/memories/z/"), remove("/memories/z/b/c.md"))
		c.expectNames("a.md", "z/", "z/b/")
		c.expect(remove("/memories/z"), "Successfully deleted /memories/z")
		c.expectNames("a.md")
	})
}

func TestEditsKeepOtherBytes(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		for _, tt := range []struct {
			before string
			edit   call
			after  string
		}{
			{"\uFEFFa\r\nb\r\nc", replace(note, "a\nb", "1\n2\n3"), "\uFEFF1\r\n2\r\n3\r\nc"},
			{"a\r\nb\r\nc", replace(note, "\nb\n", "-"), "a-c"},
			{"a\r\nb\nc\r\n", replace(note, "b", "x\ny"), "a\r\nx\ny\nc\r\n"},
			{"a\r\nb", replace(note, "b", "x\ny"), "a\r\nx\r\ny"},
			{"a\nb\n", replace(note, "a\r\nb", "x\r\ny"), "x\ny\n"},
			{"a\r\nb", replace(note, "\r\n", "\n"), "a\nb"},
			{"a\x00日本$1", replace(note, "日", "$0\\1"), "a\x00$0\\1本$1"},
			{"all", replace(note, "all", ""), ""},
			{"\uFEFFa\r\n", insert(note, 0, "x\ny"), "\uFEFFx\r\ny\r\na\r\n"},
			{"a\r\nb", insert(note, 2, "x"), "a\r\nb\r\nx"},
			{"a\nb", insert(note, 1, "x\n"), "a\nx\nb"},
			{"", insert(note, 0, "x"), "x\n"},
		} {
			c.do(create(note, tt.before), tt.edit)
			if got := w.storedNote(); got != tt.after {
				w.Errorf("%q, %v: got %q, want %q", tt.before, tt.edit, got, tt.after)
			}
			c.do(remove(note))
		}
		c.do(create(note, "\uFEFFaaa\r\n"))
		c.expect(view(note), content+"\n     1\taaa")
		c.expect(replace(note, "aa", "b"), "Error: No replacement was performed. Multiple…")
	})
}

func TestPaths(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		c.do(create(note, "x"))
		for _, path := range []string{
			"/memories/../../secrets.env", "/memories/%2e%2e%2fsecrets.env", `/memories/..\..\secrets.env`,
			note + "\x00", "/elsewhere/note.md", "memories/note.md", "/memoriesX/note.md",
		} {
			for _, arguments := range []call{
				view(path), create(path, ""), replace(path, "x", ""), insert(path, 0, ""), remove(path), rename(path, "/memories/b"), rename(note, path),
			} {
				c.expect(arguments, "Refused (path)…")
			}
		}
		for _, root := range []string{"/memories", "/memories/", "/memories/."} {
			c.expect(remove(root), "Refused (path)…")
			c.expect(rename(root, "/memories/b"), "Refused (path)…")
		}
		dotted := "a."
		if runtime.GOOS == "windows" {
			c.expect(create("/memories/a./f", ""), "Refused (path)…")
			dotted = "a.-"
		}
		for _, folder := range []string{"%", "_", "a", dotted, "a0", "a..b", "it's"} {
			c.do(create("/memories/"+folder+"/f", folder))
		}
		c.do(remove("/memories/%"), rename("/memories/_", "/memories/%41"), remove("/memories/a"))
		c.expectNames("%41/", "%41/f", dotted+"/", dotted+"/f", "a..b/", "a..b/f", "a0/", "a0/f", "it's/", "it's/f", "note.md")

		c.do(create("/memories/cafe\u0301/日本", "x"), view("/memories/caf\u00e9/日本"))
		c.expect(create("/memories/caf\u00e9/日本", ""), "Error: File …")
		c.do(rename("/memories/caf\u00e9", "/memories/ü"), view("/memories/ü/日本"))
	})
}

func TestDenyAndProtect(t *testing.T) {
	onStores(t, func(w *world) {
		w.start("write", policy.Root{}).do(
			create("/memories/a/private.key", "k"), create("/memories/b/RULES.md", "r"), create("/memories/c/x.md", "x"), create("/memories/team/y.md", ""))
		c := w.start("write", policy.Root{Deny: []string{"*.key"}, Protect: []string{"rules.md", "d/x.md"}})
		for _, arguments := range []call{
			view("/memories/a/private.key"), remove("/memories/a"), rename("/memories/a", "/memories/z"),
			insert("/memories/b/RULES.md", 0, "x"), remove("/memories/b"), rename("/memories/b", "/memories/z"),
			rename("/memories/c", "/memories/d"), rename("/memories/c/x.md", "/memories/x.key"),
		} {
			c.expect(arguments, "Refused (path)…")
		}
		c.expect(view("/memories"), listing+"2B\t/memories\n0B\t/memories/a/\n1B\t/memories/b/\n1B\t/memories/b/RULES.md\n"+
			"1B\t/memories/c/\n1B\t/memories/c/x.md\n0B\t/memories/team/\n0B\t/memories/team/y.md")
		frozen := w.start("readonly", policy.Root{})
		frozen.do(view("/memories/c/x.md"))
		frozen.expect(remove("/memories/c"), "Refused (mode)…")
	})
}

func TestLimits(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{Quota: 100, MaxFileSize: 60, RejectSecrets: true})
		c.expect(create(note, strings.Repeat("x", 61)), "Refused (limit)…")
		c.do(create(note, "AKIA-"+strings.Repeat("Z", 16)+"\n"))
		c.expect(replace(note, "-", ""), "Refused (secret)…")
		c.expect(insert(note, 0, strings.Repeat("x", 40)), "Refused (limit)…")
		c.do(create("/memories/b", strings.Repeat("x", 60)), create("/memories/c", strings.Repeat("x", 18)))
		c.expect(create("/memories/new/d", "x"), "Refused (limit): /memories would hold 101 bytes, and its quota is 100B…")
		c.expect(replace(note, "-", "--"), "Refused (limit)…")
		c.expectNames("b", "c", "note.md")

		over := w.start("write", policy.Root{Quota: 10})
		over.do(replace(note, "AKIA", "A"), rename(note, "/memories/n"), remove("/memories/b"))
		over.expect(insert("/memories/c", 0, ""), "Refused (limit)…")

		deep := "/memories/" + strings.Repeat("d/", 61)
		c.do(create(deep+"empty", ""))
		c.expect(create("/memories/empty", ""), "Refused (limit): /memories would hold 65 files and folders…")
		c.expect(rename("/memories/c", "/memories/e/c"), "Refused (limit)…")
	})
}

func TestLongViewsGoOn(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		c.do(create(note, strings.Repeat("日本語 wanted\n", 300)))
		for i := range 20 {
			c.do(create(fmt.Sprintf("/memories/wanted%d%s", i, strings.Repeat("x", 200)), ""))
		}
		for path, want := range map[string]int{note: 300, "/memories": 20} {
			seen := 0
			pages := 0
			for next, more := 1, true; more && pages < 50; pages++ {
				var shown, notice string
				shown, notice, more = strings.Cut(c.send(view(path, next, -1)).Text, "[Cut: go on with view_range [")
				seen += strings.Count(shown, "wanted")
				_, _ = fmt.Sscan(strings.TrimSuffix(notice, ", -1].]"), &next)
			}
			if seen != want || pages < 2 {
				w.Errorf("%s: %d lines in %d pages", path, seen, pages)
			}
		}
		c.do(create("/memories/wide", strings.Repeat("語", 2000)+"\nlast"))
		if got := c.send(view("/memories/wide")).Text; !strings.Contains(got, "語\n[Cut: line 1 ") || !strings.HasSuffix(got, "[2, -1].]") {
			w.Error(got)
		}
	})
}

func TestPerUser(t *testing.T) {
	onStores(t, func(w *world) {
		local := w.start("write", policy.Root{PerUser: true, Quota: 20})
		subjects := []string{"ann", "Ann", "../ann", "%", "local", "shared"}
		local.do(create(note, "on stdio"))
		for _, subject := range subjects {
			c := local.as(subject)
			c.expectNames()
			c.expect(remove(note), "Error: The path …")
			c.do(create(note, subject))
		}
		local.as("bob").do(create(note, strings.Repeat("x", 20)), rename(note, "/memories/b/n"), remove("/memories/b"))
		for _, subject := range subjects {
			local.as(subject).expect(view(note), content+"\n     1\t"+subject)
		}
		local.expect(view(note), content+"\n     1\ton stdio")
	})
}

func TestExpiry(t *testing.T) {
	for _, perUser := range []bool{false, true} {
		onStores(t, func(w *world) {
			c := w.start("write", policy.Root{PerUser: perUser}).as("ann")
			for _, name := range []string{"old/deep/a", "mixed/old", "mixed/viewed", "written", "kept/rules.md", "x.key"} {
				c.do(create("/memories/"+name, "x"))
			}
			w.age()
			root := policy.Root{PerUser: perUser, ExpireAfter: policy.Day, Deny: []string{"*.key"}, Protect: []string{"rules.md"}}
			w.start("readonly", root).as("ann").do(view("/memories/mixed/viewed"))
			c.do(insert("/memories/written", 0, "y"))
			c.expectNames("kept/", "kept/rules.md", "mixed/", "mixed/old", "mixed/viewed", "old/", "old/deep/", "written", "x.key")
			w.start("write", root)
			c.expectNames("kept/", "kept/rules.md", "mixed/", "mixed/viewed", "written", "x.key")
		})
	}
}

func TestServersTakeTurns(t *testing.T) {
	onStores(t, func(w *world) {
		const clients = 24
		root := policy.Root{Quota: 1000}
		servers := []client{w.start("write", root), w.start("write", root)}
		if !w.locksOutOtherServers() {
			servers[1] = servers[0]
		}
		together := func(work func(c client, i int)) {
			var all sync.WaitGroup
			for i := range clients {
				all.Go(func() { work(servers[i%2], i) })
			}
			all.Wait()
		}
		servers[0].do(create(note, "end"))
		together(func(c client, i int) {
			c.do(insert(note, 0, fmt.Sprintf("<%d>", i)), view(note), replace(note, "end", fmt.Sprintf("(%d)end", i)))
		})
		text := w.storedNote()
		for i := range clients {
			if !strings.Contains(text, fmt.Sprintf("<%d>", i)) || !strings.Contains(text, fmt.Sprintf("(%d)", i)) {
				w.Errorf("an edit of client %d is not in %q", i, text)
			}
		}
		servers[1].do(remove(note))
		var landed atomic.Int32
		together(func(c client, i int) {
			if result := c.send(create(fmt.Sprintf("/memories/%d/f", i), strings.Repeat("x", 300))); !result.IsError {
				landed.Add(1)
			} else if !strings.HasPrefix(result.Text, "Refused (limit)") {
				w.Error(result.Text)
			}
		})
		if landed.Load() != 3 {
			w.Errorf("%d files of 300 bytes fit a quota of 1000", landed.Load())
		}
	})
}
