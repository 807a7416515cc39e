package policy

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// docsPolicy has a resource on a root with a denied folder, and with another root inside it.
func docsPolicy(glob string) *Policy {
	return &Policy{
		Modes: []Mode{{Name: "readonly"}},
		Roots: []Root{
			{Name: "docs", Path: "docs", Deny: []string{"drafts/"}},
			{Name: "inner", Path: "docs/inner"},
		},
		Resources: []Resource{{Name: "books", Root: "docs", Glob: glob}},
	}
}

// readURI returns the path from the root that the URI leads to. links has the target of each link, by its path.
func readURI(t testing.TB, p *Policy, uri string, links map[string]string) (string, *Refusal) {
	t.Helper()
	layout, err := p.Layout(Nowhere)
	if err != nil {
		t.Fatal(err)
	}
	disk := func(at Path) (Found, error) {
		if target, isLink := links[at.Relative()]; isLink {
			return Found{Type: fs.ModeSymlink, Target: target}, nil
		}
		if at.Relative() == "missing.md" {
			return Found{}, fs.ErrNotExist
		}
		if path.Ext(at.Relative()) == "" {
			return Found{Type: fs.ModeDir}, nil
		}
		return Found{}, nil
	}
	reach := layout.Reach(p.OfferTools()[0], Grant{Mode: &p.Modes[0]})
	call, refusal := reach.Admit(URIArguments(uri), func(sent string, access Access) (Path, *Refusal) {
		return reach.Resolve(sent, access, disk)
	})
	if refusal != nil {
		return "", refusal
	}
	return call.Resolved[call.Fields[URIParam]].Relative(), nil
}

func TestAURINamesOneFile(t *testing.T) {
	files := map[string]string{
		"books:///a.md":            "a.md",
		"books://a.md":             "a.md",
		"books:/sub/a.md":          "sub/a.md",
		"BOOKS:///Read%20me.md":    "Read me.md",
		"books:///%E6%97%A5%3F.md": "日?.md",
		"books:///日.md":            "日.md",
		"books:///100%25.md":       "100%.md",
	}
	for uri, want := range files {
		got, refusal := readURI(t, docsPolicy("**"), uri, nil)
		if refusal != nil || got != want {
			t.Errorf("%s leads to %q, want %q; refusal: %v", uri, got, want, refusal)
		}
	}
}

// The glob takes every name, and each URI would lead to a file inside the root, so only its spelling refuses it.
func TestAURIInAnotherSpellingIsRefused(t *testing.T) {
	uris := []string{
		"other:///a.md",
		"boo\u212as:///a.md",
		"books:a.md",
		"books:////a.md",
		"books:///a.md?v=1",
		"books:///a.md#top",
		"books:///100%.md",
		"books:///sub//a.md",
		"books:///./a.md",
		"books:///sub/../a.md",
		"books:///sub/%2e%2e/a.md",
		"books:///sub%2Fa.md",
		"books:///sub%5Ca.md",
		"books:///%FF.md",
	}
	for _, uri := range uris {
		got, refusal := readURI(t, docsPolicy("**"), uri, nil)
		if refusal == nil || refusal.Reason != ReasonPath {
			t.Errorf("%s leads to %q; refusal: %v", uri, got, refusal)
		}
	}
}

func TestAResourceOffersOnlyWhatItsGlobAndItsRootAllow(t *testing.T) {
	links := map[string]string{
		"alias.md":   "a.md",
		"alias.txt":  "a.md",
		"payroll.md": "payroll.csv",
		"draft.md":   "drafts/a.md",
		"outside.md": "../a.md",
	}
	rules := map[string]string{
		"alias.md":    "",
		"missing.md":  "",
		"a.txt":       "resource.books.glob",
		"alias.txt":   "resource.books.glob",
		"payroll.md":  "resource.books.glob",
		"drafts/a.md": "root.docs.deny",
		"draft.md":    "root.docs.deny",
		"outside.md":  "resource.books.root",
		"inner/a.md":  "resource.books.root",
	}
	for name, want := range rules {
		_, refusal := readURI(t, docsPolicy("**/*.md"), "books:///"+name, links)
		var got string
		if refusal != nil {
			got = refusal.Rule
		}
		if got != want {
			t.Errorf("%s is refused by %q, want %q", name, got, want)
		}
		if refusal != nil && strings.Contains(refusal.Error(), "docs") {
			t.Errorf("the refusal of %s shows a host path: %v", name, refusal)
		}
	}
}

func TestAGlobMatchesWholePaths(t *testing.T) {
	cases := []struct {
		glob, file   string
		matches      bool
		folder       string
		entersFolder bool
	}{
		{glob: "*.md", file: "README.MD", matches: true, folder: "", entersFolder: true},
		{glob: "*.md", file: "sub/a.md", folder: "sub"},
		{glob: "*.md", file: "old.md/a.txt", folder: "old.md"},
		{glob: "**/*.md", file: "a/b/c.md", matches: true, folder: "a/b", entersFolder: true},
		{glob: "/docs/**", file: "docs/a/b", matches: true, folder: "Docs/a", entersFolder: true},
		{glob: "docs/**", file: "docs", folder: "src"},
		{glob: "a/*/c.md", file: "a/b/c.md", matches: true, folder: "a/b", entersFolder: true},
		{glob: "a/b/**/c.md", file: "a/c.md", folder: "a", entersFolder: true},
	}
	for _, c := range cases {
		resource := Resource{Glob: c.glob}
		if got := resource.Matches(c.file); got != c.matches {
			t.Errorf("%s matches %s: %t", c.glob, c.file, got)
		}
		if got := resource.MayMatchBelow(c.folder); got != c.entersFolder {
			t.Errorf("%s may match below %q: %t", c.glob, c.folder, got)
		}
	}
}

// FuzzURI holds each URI that is admitted against net/url, and each name against its own URI.
func FuzzURI(f *testing.F) {
	for _, seed := range []string{"books:///sub/a.md", "books://A%20b.md", "books:///drafts/a.md", "books:///%2e%2e/a.md", "sub/a b#?%.md"} {
		f.Add(seed)
	}
	p := docsPolicy("**/*.md")
	resource := &p.Resources[0]
	start := regexp.MustCompile(`^[bB][oO][oO][kK][sS]:/{1,3}`)
	forbidden := regexp.MustCompile(`(?i)^inner/|(^|/)drafts/`)
	f.Fuzz(func(t *testing.T, text string) {
		if uri := resource.URI(text); uri != "" {
			parsed, err := url.Parse(uri)
			if err != nil || parsed.Path != "/"+text {
				t.Fatalf("the URI of %q is %s, which reads as %v (%v)", text, uri, parsed, err)
			}
		}
		got, refusal := readURI(t, p, text, nil)
		// JSON cannot carry invalid UTF-8, so no client can send such a URI.
		if refusal != nil || !utf8.ValidString(text) {
			return
		}
		want, err := url.PathUnescape(start.ReplaceAllString(text, ""))
		isOffered := fs.ValidPath(got) && strings.EqualFold(path.Ext(got), ".md") && !forbidden.MatchString(got)
		if err != nil || !start.MatchString(text) || got != want || !isOffered {
			t.Fatalf("%q leads to %q", text, got)
		}
		again, refusal := readURI(t, p, resource.URI(got), nil)
		if refusal != nil || again != got {
			t.Fatalf("the URI of %q leads to %q; refusal: %v", got, again, refusal)
		}
	})
}
