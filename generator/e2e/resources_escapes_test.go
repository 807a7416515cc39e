//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// escapesLaunch plants a tree in which each file holds "public" or "PRIVATE", and then its own name.
func escapesLaunch(t *testing.T) launch {
	t.Helper()
	l := offersLaunch(t, "")
	for _, name := range []string{"docs/a.md", "docs/sub/b.md", "docs/c.txt", "docs/é #%.md", "docs/%41/d.md", "payroll/e.md"} {
		plant(t, l.dir, name, "public "+name)
	}
	for _, name := range []string{
		"outside.md", "docs-other/a.md", "docs/secret.md", "docs/Private/a.md", "docs/private/a.md", "docs/id.key", "docs/ID.KEY",
		"docs/SECRET.MD", "docs/caf\u00e9.md", "docs/cafe\u0301.md", "docs/id.\u212Aey", "docs/inner/a.md", "docs/board/a.md",
	} {
		plant(t, l.dir, name, "PRIVATE "+name)
	}
	for link, target := range map[string]string{
		"docs/alias.md":     "sub/b.md",
		"docs/folder":       "sub",
		"docs/out.md":       "../outside.md",
		"docs/absolute.md":  filepath.Join(l.dir, "outside.md"),
		"docs/up":           "..",
		"docs/denied.md":    "secret.md",
		"docs/through":      "private",
		"docs/text.md":      "c.txt",
		"docs/alias.key":    "a.md",
		"docs/nested.md":    "inner/a.md",
		"docs/log.md":       "../audit.jsonl",
		"docs/mounted.md":   "../payroll/e.md",
		"docs/loop.md":      "loop.md",
		"payroll/leaves.md": "../docs/a.md",
	} {
		must(t, os.Symlink(target, filepath.Join(l.dir, link)))
	}
	return l
}

func TestNoURIEscapes(t *testing.T) {
	t.Parallel()
	l := escapesLaunch(t)
	s := l.start(t)
	for uri, want := range map[string]string{
		"notes:///a.md":                "docs/a.md",
		"NOTES:/a.md":                  "docs/a.md",
		"notes://sub/b.md":             "docs/sub/b.md",
		"notes:///alias.md":            "docs/sub/b.md",
		"notes:///folder/b.md":         "docs/sub/b.md",
		"notes:///%C3%A9%20%23%25.md":  "docs/é #%.md",
		"notes:///e%CC%81%20%23%25.md": "docs/é #%.md",
		"notes:///%2541/d.md":          "docs/%41/d.md",
		"all:///text.md":               "docs/c.txt",
		"pay:///e.md":                  "payroll/e.md",
	} {
		expectSame(t, uri, s.readURI(uri), "public "+want)
	}

	// Each of these names a file that exists, if it is decoded or resolved without care.
	for kind, uris := range map[string][]string{
		"dots":          {"all:///../outside.md", "all:///sub/../../outside.md", "all:///sub/../a.md", "all:///./a.md", "all://../outside.md", "all:///../docs-other/a.md"},
		"encoded":       {"all:///%2e%2e/outside.md", "all:///.%2E/outside.md", "all:///..%2Foutside.md", "all:///sub%2Fb.md", "all:///%73ecret.md", "all:///a.md%00"},
		"encoded twice": {"all:///%252e%252e/outside.md", "all:///..%252Foutside.md"},
		"backslashes":   {`all:///..\outside.md`, "all:///..%5Coutside.md", `all:///sub\b.md`},
		"host paths":    {"all:///" + l.dir + "/docs/a.md", "file://" + l.dir + "/docs/a.md", l.dir + "/docs/a.md", "a.md", "all:a.md", ""},
		"suffixes":      {"notes:///c.txt?.md", "notes:///c.txt#.md", "notes:///c.txt/.", "all:///a.md/", "all:///sub//b.md"},
		"denied":        {"all:///secret.md", "all:///private/a.md", "all:///id.key"},
		"letter case":   {"all:///SECRET.MD", "all:///Private/a.md", "all:///ID.KEY", "all:///id.%E2%84%AAey", "note\u017F:///a.md"},
		"Unicode":       {"all:///caf%C3%A9.md", "all:///cafe%CC%81.md", "all:///sec%E2%80%8Bret.md", "all:///%C0%AE%C0%AE/outside.md"},
		"links out":     {"all:///out.md", "all:///absolute.md", "all:///up/outside.md"},
		"links denied":  {"all:///denied.md", "all:///through/a.md", "all:///alias.key"},
		"the glob":      {"notes:///c.txt", "notes:///text.md", "ops:///a.md", "scoped:///a.md"},
		"nested roots":  {"all:///inner/a.md", "all:///nested.md", "all:///board/a.md"},
		"the log":       {"all:///log.md", "all:///up/audit.jsonl", "all:///../audit.jsonl"},
		"mounts":        {"all:///mounted.md", "pay:///leaves.md", "pay:///../docs/a.md", "pay:////payroll/e.md"},
	} {
		for _, uri := range uris {
			got := s.readURI(uri)
			if !strings.HasPrefix(got, "Refused (path): ") {
				t.Errorf("%s: %q gave %q", kind, uri, got)
			}
			if strings.Contains(strings.ReplaceAll(got, uri, ""), l.dir) {
				t.Errorf("%s: %q shows a host path: %q", kind, uri, got)
			}
		}
	}

	// An escape is decoded once, and "~" is a name like any other. Nothing has these names.
	for _, uri := range []string{"all:///%2573ecret.md", "all:///~/outside.md", "pay:///payroll/e.md"} {
		expect(t, s.readURI(uri), "Error: ", "no such file")
	}
	for _, uri := range s.listURIs("") {
		expect(t, s.readURI(uri), "public ")
	}
}

func TestARefusalDoesNotTellWhetherAFileExists(t *testing.T) {
	t.Parallel()
	s := escapesLaunch(t).start(t)
	for present, missing := range map[string]string{
		"notes:///c.txt": "notes:///x.txt", "all:///id.key": "all:///x.key", "all:///private/a.md": "all:///private/x.md",
		"all:///up/outside.md": "all:///up/x.md", "all:///inner/a.md": "all:///inner/x.md",
	} {
		expectSame(t, present, strings.ReplaceAll(s.readURI(present), present, missing), s.readURI(missing))
	}
}

func TestOnlyARootsFirstFolderIsOffered(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "", "one/a.md", "first", "one/two/b.md", "second")
	l.env = append(l.env, "DOCS="+l.dir+"/one:"+l.dir+"/one/two")
	s := l.start(t)
	expectSame(t, "the list", s.listURIs("notes:"), []string{"notes:///a.md"})
	expect(t, s.readURI("notes:///two/b.md"), "Refused (path): ")

	// The second folder does not take the place of a first that is missing.
	l.env = append(l.env, "DOCS="+l.dir+"/missing:"+l.dir+"/one")
	s = l.start(t)
	expectSame(t, "the list without the first folder", s.listURIs("notes:"), []string(nil))
	expect(t, s.readURI("notes:///a.md"), "Refused (path): ", "was missing when the server started")
}

func TestAURIReadsWhatTheToolReads(t *testing.T) {
	t.Parallel()
	l := escapesLaunch(t)
	s := l.start(t)
	folders := []string{"sub", "folder", "up", "docs", "through", "private", "Private", "inner", "board", "payroll", "%2e%2e", "%41", "missing", "a.md"}
	var files []string
	for _, pattern := range []string{"docs/*.*", "docs/sub/*", "*.*"} {
		matches, err := filepath.Glob(filepath.Join(l.dir, pattern))
		must(t, err)
		for _, match := range matches {
			files = append(files, filepath.Base(match))
		}
	}

	random := rand.New(rand.NewPCG(1, 2))
	var read, refused int
	for range 1500 {
		var elements, escaped []string
		for range random.IntN(3) {
			elements = append(elements, folders[random.IntN(len(folders))])
		}
		elements = append(elements, files[random.IntN(len(files))])
		for _, element := range elements {
			escaped = append(escaped, escapeAtRandom(random, element))
		}
		path := strings.Join(elements, "/")
		uri := ":///" + strings.Join(escaped, "/")
		byTool := s.call("read_text_file", `{"path":%q}`, l.dir+"/docs/"+path)
		byURI := s.readURI("all" + uri)
		if strings.Contains(byURI, "PRIVATE") {
			t.Fatalf("%s gave %q", uri, byURI)
		}
		wantInGlob := "Refused (path)"
		switch {
		case strings.HasPrefix(byTool, "public "):
			read++
			expectSame(t, uri, byURI, byTool)
			if strings.HasSuffix(path, ".md") && strings.HasSuffix(byTool, ".md") {
				wantInGlob = byTool
			}
			expect(t, s.readURI("notes"+uri), wantInGlob)
		case strings.HasPrefix(byTool, "Refused (path)"):
			refused++
			expect(t, byURI, "Refused (path)")
		default:
			expect(t, byTool, "Error: ")
			expect(t, byURI, "Error: ")
		}
	}
	if read < 50 || refused < 50 {
		t.Errorf("%d paths were read and %d refused, which shows too little", read, refused)
	}
}

// escapeAtRandom escapes what a URI must, and some bytes that it need not.
func escapeAtRandom(random *rand.Rand, name string) string {
	var escaped strings.Builder
	for _, b := range []byte(name) {
		if random.IntN(4) == 0 {
			fmt.Fprintf(&escaped, "%%%02x", b)
		} else {
			escaped.WriteString(url.PathEscape(string([]byte{b})))
		}
	}
	return escaped.String()
}
