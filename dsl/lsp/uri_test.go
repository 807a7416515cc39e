package lsp

import "testing"

func TestThePathOfAURI(t *testing.T) {
	// An empty path stands for a URI that names no file on that system.
	for _, test := range []struct{ uri, unix, windows string }{
		{uri: "file:///a%20b/%E6%94%BF+.hcl", unix: "/a b/政+.hcl"},
		{uri: "FILE://localhost/a b/100%.hcl", unix: "/a b/100%.hcl"},
		{uri: "file:/a/b.hcl", unix: "/a/b.hcl"},
		{uri: "file:///c%3A/a%20b/p.hcl", unix: "/c:/a b/p.hcl", windows: "c:/a b/p.hcl"},
		{uri: "file:///C:/p.hcl", unix: "/C:/p.hcl", windows: "C:/p.hcl"},
		{uri: "file://wsl.localhost/Debian/p.hcl", windows: "//wsl.localhost/Debian/p.hcl"},
		{uri: "file://"},
		{uri: "file:p.hcl"},
		{uri: "git:/c%3A/p.hcl?ref"},
		{uri: "/a/p.hcl"},
	} {
		for onWindows, want := range map[bool]string{false: test.unix, true: test.windows} {
			if got, isFile := slashPathOf(test.uri, onWindows); isFile != (want != "") || isFile && got != want {
				t.Errorf("%s, on Windows %t: got %q, %t", test.uri, onWindows, got, isFile)
			}
		}
	}
}

func TestTheURIOfAPath(t *testing.T) {
	for path, want := range map[string]string{
		"/a b/政?#%.hcl":     "file:///a%20b/%E6%94%BF%3F%23%25.hcl",
		"C:/a/p.hcl":        "file:///C:/a/p.hcl",
		"//host/team/p.hcl": "file://host/team/p.hcl",
	} {
		if got := uriOfSlashPath(path); got != want {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
