//go:build unix

package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestChangesKeepTheMode(t *testing.T) {
	dir := disk{"run": ""}.create(t)
	must(t, os.Chmod(filepath.Join(dir, "run"), 0o755))
	s := serve(t, dir, roomy)
	for _, call := range []string{
		`write_file "path":"run","content":"a"`, `append_file "path":"run","content":"b"`,
		`edit_file "path":"run","edits":[{"oldText":"a","newText":"c"}]`,
	} {
		s.call(call)
		like(t, s.call(`get_file_info "path":"run"`), "…permissions: 755")
	}
	same(t, snapshot(t, dir), disk{"run": "cb"})
}

func TestNoToolWaitsOnAFIFO(t *testing.T) {
	dir := disk{"a": "x"}.create(t)
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	s := serve(t, dir, roomy)
	for _, call := range []string{
		`read_file "path":"pipe"`, `read_media_file "path":"pipe"`, `read_multiple_files "paths":["pipe"]`,
		`search_text "path":"pipe","pattern":"x"`, `append_file "path":"pipe","content":"x"`, `write_file "path":"pipe","content":"x"`,
		`edit_file "path":"pipe","edits":[]`, `copy_file "source":"pipe","destination":"b"`, `list_directory "path":"pipe"`,
	} {
		like(t, s.call(call), "Refused (path)…")
	}
	like(t, s.call(`search_text "path":".","pattern":"x"`), "a:1:x\n[Links and special files skipped: 1.]")
	like(t, s.call(`list_directory_with_sizes "path":"."`), "…Total: 2 files…")
}

func TestEitherNormalFormIsFound(t *testing.T) {
	dir := disk{"か\u3099.txt": "か\u3099っこう"}.create(t)
	s := serve(t, dir, roomy)
	like(t, s.call(`read_file "path":"が.txt"`), "か\u3099っこう")
	like(t, s.call(`search_files "path":".","pattern":"が.*"`), dir+"/か\u3099.txt")
	like(t, s.call(`search_text "path":".","pattern":"がっ","glob":"が*"`), "か\u3099.txt:1:か\u3099っこう")
	s.call(`append_file "path":"が.txt","content":"!"`)
	same(t, snapshot(t, dir), disk{"か\u3099.txt": "か\u3099っこう!"})
}

func TestSpellingsOfARoot(t *testing.T) {
	home := disk{"real/f": "x", "link": "->real", "w/f": "x", "my docs/Prüfung/f": "x", "x/~old/f": "x"}.create(t)
	for root, folders := range map[string][]string{
		"link": {"@/link", "@/real"}, "/": {"@/w"}, "~/w": {"~/w", "@/w"}, "my docs/Prüfung": {"@/my docs/Prüfung"}, "x/~old": {"@/x/~old"},
	} {
		s := serveRoots(t, confine.Host{Site: policy.Site{Home: home, Dir: home}}, roomy, policy.Root{Name: "work", Path: root})
		for _, folder := range folders {
			folder = strings.ReplaceAll(folder, "@", home)
			like(t, s.call(`search_text "path":"`+folder+`","pattern":"x"`), folder+"/f:1:x")
			like(t, s.call(`read_file "path":"`+s.call(`search_files "path":"`+folder+`","pattern":"f"`)+`"`), "x")
		}
	}
}

func TestAllowedFolders(t *testing.T) {
	dir := disk{"a/": "", "b/": ""}.create(t)
	warning := ""
	s := serveRoots(t, confine.Host{Warn: func(text string) { warning = text }}, roomy,
		policy.Root{Name: "work", Path: dir + "/a"}, policy.Root{Name: "lost", Path: dir + "/no"}, policy.Root{Name: "docs", Path: dir + "/b"})
	like(t, s.call("list_allowed_directories"), "Allowed directories:\n"+dir+"/a\n"+dir+"/b (read-only)")
	like(t, warning, "…"+dir+"/no…")
}

func TestAScreenshotIsFoundByAPlainSpace(t *testing.T) {
	s := serve(t, disk{"9.41\u202FAM": "narrow", "1\u202FPM": "narrow", "1 PM": "plain"}.create(t), roomy)
	like(t, s.call(`read_file "path":"9.41 AM"`), "narrow")
	like(t, s.call(`read_file "path":"1 PM"`), "plain")
}

func TestAForeignPathMakesNoOddName(t *testing.T) {
	dir := disk{"a": "x"}.create(t)
	s := serve(t, dir, roomy)
	for _, path := range []string{`C:\\Users\\b`, "d:/b", "file://" + dir + "/b"} {
		for _, call := range []string{`write_file "content":"","path":`, `create_directory "path":`, `move_file "source":"a","destination":`} {
			like(t, s.call(call+`"`+path+`"`), "Error: …odd name…")
		}
	}
	s.call(`write_file "path":"./C:\\b","content":"meant"`)
	s.call(`write_file "path":"a:b","content":"ordinary"`)
	same(t, snapshot(t, dir), disk{"a": "x", `C:\b`: "meant", "a:b": "ordinary"})
}

func TestAFolderThatHasGoneIsListedAsUnavailable(t *testing.T) {
	dir := disk{}.create(t)
	s := serve(t, dir, policy.KiB)
	must(t, os.Remove(dir))
	same(t, s.call("list_allowed_directories "), "Allowed directories:\n"+dir+" (unavailable)")
}
