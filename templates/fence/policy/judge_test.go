//go:build unix

package policy

import (
	"encoding/json"
	"net/url"
	"path"
	"strings"
	"testing"
)

func nestedPolicy() *Policy {
	all := []string{"work", "vendor", "notes"}
	modes := []string{"readonly", "write"}
	return &Policy{
		DefaultMode: "readonly",
		Roots: []Root{
			{Name: "work", Path: "~/work", Deny: []string{".env", "private/"}, Protect: []string{"config.yaml"}},
			{Name: "vendor", Path: "~/work/lib/vendor", Deny: []string{"*.key"}},
			{Name: "notes", Path: "/var/notes", Mount: "/notes"},
		},
		Modes: []Mode{{Name: "readonly", Refusal: "Show a diff."}, {Name: "write", Write: []string{"work", "notes"}, Exec: ExecOn}},
		Tools: []Tool{
			{Name: "read", Builtin: "read_file", Roots: all, Modes: modes},
			{Name: "read_work", Builtin: "read_file", Roots: all[:1], Modes: modes},
			{Name: "delete", Builtin: "delete_file", Roots: all, Modes: modes},
			{Name: "run", Builtin: "run_command", Roots: all, Modes: modes},
		},
	}
}

func TestJudgePaths(t *testing.T) {
	p := nestedPolicy()
	grant, err := p.Grant("WRITE", false)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		tool  string
		want  Reason
		paths string
	}{
		{"read", "", "a . a/../b ~/work/a /home/u/work//./a notes..txt ..foo 100%.txt a%20b %252e%252e%252fx ~old a\\b a.key lib/vendor/../x /notes /notes/a"},
		{"read", ReasonPath, ".. ../work/a /etc/passwd /home/u/workshop ~ ..\\a a/%2e%2E/b %zz%2f..%2fa .%2e a\x00 .ENV private/../a missing/../.env"},
		{"read", ReasonPath, "lib/vendor/.env lib/vendor/a.key lib/VENDOR/a /notes/a/../b /notesX /var/notes/a .fencegen-tmp " + strings.Repeat("a", MaxPathLength+1)},
		{"read", "", strings.Repeat("a/", MaxDepth)},
		{"read", ReasonPath, strings.Repeat("a/", MaxDepth+1)},
		{"read_work", ReasonPath, "lib/vendor lib/vendor/a /notes/a"},
		{"delete", "", "a lib/a /notes/a"},
		{"delete", ReasonMode, "lib/vendor/a"},
		{"delete", ReasonPath, ". a/.. ~/work/ lib /notes/. config.yaml a/Config.YAML config.yaml/a"},
	} {
		for path := range strings.FieldsSeq(tt.paths) {
			args, _ := json.Marshal(map[string]string{"path": path})
			refusal, err := p.Judge(Site{Home: "/home/u"}, grant, tt.tool, args)
			if err != nil {
				t.Fatal(err)
			}
			var got Reason
			if refusal != nil {
				got = refusal.Reason
			}
			if got != tt.want {
				t.Errorf("%s %.40q: got %v, want %q", tt.tool, path, refusal, tt.want)
			}
		}
	}
}

func TestLiveness(t *testing.T) {
	p := nestedPolicy()
	readonly := p.Mode("readonly")
	write := p.Mode("write")
	if r := p.Tool("delete").Refused(Grant{Mode: readonly}); r == nil || !strings.HasSuffix(r.Error(), "does not allow. Show a diff.") {
		t.Errorf("delete in readonly: %v", r)
	}
	if r := p.Tool("run").Refused(Grant{Mode: write}); r == nil || r.Reason != ReasonExec {
		t.Errorf(`a shell needs the flag even where exec is "on": %v`, r)
	}
	if r := p.Tool("run").Refused(Grant{Mode: write, AllowExec: true}); r != nil {
		t.Error(r)
	}
	if _, err := p.Grant("wrte", false); err == nil {
		t.Error("an unknown mode was granted")
	}
}

func TestAmbiguousLayoutsAreErrors(t *testing.T) {
	plain := &Root{Name: "a"}
	mounted := &Root{Name: "m", Mount: "/m"}
	for want, places := range map[string][]Place{
		"same folder": {{Root: plain, Dir: "/a"}, {Root: plain, Dir: "/a"}},
		"mounted":     {{Root: mounted, Dir: "/a/m"}, {Root: plain, Dir: "/"}},
		"letter case": {{Root: plain, Dir: "/a"}, {Root: plain, Dir: "/A/b"}},
	} {
		if _, err := NewLayout("", places); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// With no links, an admitted path leads where its cleaned text does, and no other reader would see a way up in it.
func FuzzSpelling(f *testing.F) {
	for _, seed := range []string{"a/../b%20c", "~/work/./lib//vendor/x", "/notes/a\\b", "%2e%2e%2fa", "/home/u/work/.ENV"} {
		f.Add(seed)
	}
	p := nestedPolicy()
	layout, _ := p.Layout(Site{Home: "/home/u"})
	reach := layout.Reach(p.Tool("read"), Grant{Mode: p.Mode("readonly")})
	f.Fuzz(func(t *testing.T, sent string) {
		resolved, refusal := reach.Resolve(sent, Read, nil)
		if refusal != nil {
			return
		}
		want := path.Join("/home/u/work", sent)
		if rest, ok := strings.CutPrefix(sent, "~/"); ok {
			want = path.Join("/home/u", rest)
		} else if path.IsAbs(sent) {
			want = path.Clean(sent)
		}
		lower := strings.ToLower(want) + "/"
		if got := resolved.Absolute(); got != want || strings.Contains(lower, "/.env/") && !Contains("/notes", want) ||
			!Contains("/home/u/work", want) && !Contains("/notes", want) {
			t.Errorf("%q was admitted as %q, and means %q", sent, got, want)
		}
		if decoded, err := url.PathUnescape(sent); err == nil {
			ups := func(text string) int { return strings.Count("/"+strings.ReplaceAll(text, "/", "//")+"/", "/../") }
			if ups(strings.ReplaceAll(decoded, `\`, "/")) > ups(sent) {
				t.Errorf("%q hides a way up", sent)
			}
		}
	})
}

func TestACommandIsToldWhereItMayWrite(t *testing.T) {
	p := nestedPolicy()
	p.Tools = []Tool{{
		Name: "touch", Roots: []string{"work", "notes"}, Modes: []string{"write"},
		Params: []Param{{Name: "file", Type: TypePath, Access: Write}}, Exec: &Exec{Writes: []string{"notes"}},
	}}
	refusal, _ := p.Judge(Site{Home: "/home/u"}, Grant{Mode: p.Mode("write")}, "touch", []byte(`{"file":"a"}`))
	if refusal == nil || refusal.Rule != "tool.touch.exec.writes" || !strings.Contains(refusal.Next, `inside "/notes",`) {
		t.Errorf("got %+v", refusal)
	}
}

func TestARefusalSaysThatARootWasMissing(t *testing.T) {
	layout, err := NewLayout("/home", []Place{
		{Root: &Root{Name: "work"}, Dir: "/work"},
		{Root: &Root{Name: "inner"}, Dir: "/work/inner", Missing: true},
		{Root: &Root{Name: "apart"}, Dir: "/home/apart", Missing: true},
		{Root: &Root{Name: "notes", Mount: "/notes"}, Dir: "/var/notes", Missing: true},
		{Root: &Root{Name: "foreign"}, Dir: "/foreign", Missing: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	reach := layout.Reach(&Tool{Roots: []string{"work", "inner", "apart", "notes"}}, Grant{Mode: &Mode{}})
	for sent, want := range map[string]string{
		"inner/a": "was missing", "~/apart/a": "was missing", "/notes/a": "was missing", "/var/notes/a": "is outside", "/foreign/a": "is outside",
	} {
		if _, refusal := reach.Resolve(sent, Read, nil); refusal == nil || !strings.Contains(refusal.Cause, want) {
			t.Errorf("%s: got %v, want %q", sent, refusal, want)
		}
	}
}

func TestDotDotStaysInOneRootAndIsOnlyForBuiltins(t *testing.T) {
	listed := &Root{Name: "listed"}
	layout, err := NewLayout("/home", []Place{{Root: listed, Dir: "/a"}, {Root: listed, Dir: "/b"}, {Root: &Root{Name: "other"}, Dir: "/c"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		builtin, sent string
		allowed       bool
	}{{"read_file", "../b/x", true}, {"read_file", "../c/x", false}, {"", "../b/x", false}} {
		reach := layout.Reach(&Tool{Builtin: tt.builtin, Roots: []string{"listed", "other"}}, Grant{Mode: &Mode{}})
		if _, refusal := reach.Resolve(tt.sent, Read, nil); (refusal == nil) != tt.allowed {
			t.Errorf("%+v: got %v", tt, refusal)
		}
	}
}

// The sandbox grants a folder whole unless it may hide something.
func TestAFolderWithNoDenyPatternMayHideANestedRoot(t *testing.T) {
	p := &Policy{Roots: []Root{{Name: "work", Path: "/work"}, {Name: "inner", Path: "/work/lib/inner"}}}
	layout, err := p.Layout(Nowhere)
	if err != nil {
		t.Fatal(err)
	}
	top := layout.Reach(&Tool{Roots: []string{"work"}}, Grant{Mode: &Mode{}}).Roots()[0]
	if !top.MayHide() || !top.Child("lib").MayHide() {
		t.Error("a folder around a root that is out of reach hides nothing")
	}
	if top.Child("src").MayHide() {
		t.Error("a folder with no rule and no nested root may hide something")
	}
}
