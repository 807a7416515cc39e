package policy

import (
	"slices"
	"strings"
	"testing"
)

func mustParseHost(t *testing.T, text string) Host {
	t.Helper()
	host, err := ParseHost(text)
	if err != nil {
		t.Fatalf("ParseHost(%q): %v", text, err)
	}
	return host
}

func TestHostSpellings(t *testing.T) {
	tests := []struct {
		text, canonical string
		ports           []uint16
		loopback        bool
	}{
		{text: "Example.COM.", canonical: "example.com", ports: []uint16{80, 443}},
		{text: "*.Example.org.:8443", canonical: "*.example.org:8443", ports: []uint16{8443}},
		{text: "my_db:65535", canonical: "my_db:65535", ports: []uint16{65535}},
		{text: "1.xn--p1ai", canonical: "1.xn--p1ai", ports: []uint16{80, 443}},
		{text: "10.0.0.1:22", canonical: "10.0.0.1:22", ports: []uint16{22}},
		{text: "[2001:DB8:0::1]", canonical: "[2001:db8::1]", ports: []uint16{80, 443}},
		{text: "localhost.example.com", canonical: "localhost.example.com", ports: []uint16{80, 443}},
		{text: "LocalHost.:5432", canonical: "localhost:5432", ports: []uint16{5432}, loopback: true},
		{text: "127.0.0.2", canonical: "127.0.0.2", ports: []uint16{80, 443}, loopback: true},
		{text: "[::1]:81", canonical: "[::1]:81", ports: []uint16{81}, loopback: true},
	}
	for _, test := range tests {
		host := mustParseHost(t, test.text)
		if host.String() != test.canonical || !slices.Equal(host.Ports(), test.ports) || host.IsLoopback() != test.loopback {
			t.Errorf("%q is %q with ports %v, loopback %t", test.text, host, host.Ports(), host.IsLoopback())
		}
		if mustParseHost(t, host.String()) != host {
			t.Errorf("%q does not read back", host)
		}
	}
}

func TestHostErrorsSayWhatToWrite(t *testing.T) {
	textsByAdvice := map[string][]string{
		"not a URL":        {"https://example.com"},
		"no path":          {"example.com/x", "10.0.0.0/8", "example.com?x"},
		"no user name":     {"me:secret@example.com"},
		"network = true":   {"*", "*:443", "0.0.0.0", "[::]:80"},
		"top-level domain": {"*.com", "*.com.", "*.localhost"},
		"whole first part": {"a.*.com", "*a.com", "*.*.a.com", "a.*"},
		"start with a dot": {".example.com"},
		"1 to 65535":       {"a.com:0", "a.com:65536", "a.com:", "a.com:*", "a.com:+1", "a.com:80-90", "[::1]:"},
		"xn--":             {"bücher.example", "\u212a.example", "\xff.example"},
		"four decimal":     {"127.1", "2130706433", "0x7f000001", "0177.0.0.1", "1.2.3.4.", "1.2.3.256", "*.1.2.3.4", "1.0X1"},
		"goes in brackets": {"::1", "2001:db8::1:443", "a.com:1:2"},
		"brackets hold":    {"[1.2.3.4]", "[::1", "[::1]x", "[", "[]", "[a.com]:80"},
		"zone":             {"[fe80::1%eth0]"},
		`write "10.0.0.1"`: {"[::ffff:10.0.0.1]"},
		"multicast":        {"224.0.0.1", "[ff02::1]"},
		"missing":          {"", ".", ":80", "*."},
		"only letters":     {"a.com,b.com", " a.com", "a\n.com", "a\x00.com"},
		"1 to 63":          {"a..com", "a.com..", strings.Repeat("a", 64) + ".com"},
		"at most 253":      {strings.Repeat("a.", 126) + "com"},
	}
	for advice, texts := range textsByAdvice {
		for _, text := range texts {
			_, err := ParseHost(text)
			if err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("ParseHost(%q) = %v, want an error with %q", text, err, advice)
			}
		}
	}
}

func TestHostAllows(t *testing.T) {
	tests := []struct {
		entry            string
		port             uint16
		allowed, refused []string
	}{
		{entry: "a.com", port: 80, allowed: []string{"a.com", "A.Com."}, refused: []string{"x.a.com", "xa.com", "a.com.x", "a.com..", "com", ""}},
		{entry: "a.com", port: 443, allowed: []string{"a.com"}},
		{entry: "a.com", port: 22, refused: []string{"a.com"}},
		{entry: "a.com", port: 0, refused: []string{"a.com"}},
		{entry: "a.com:22", port: 443, refused: []string{"a.com"}},
		{entry: "k.com", port: 80, refused: []string{"\u212a.com"}},
		{
			entry:   "*.a.com:22",
			port:    22,
			allowed: []string{"x.a.com", "x.Y.A.com."},
			refused: []string{"a.com", ".a.com", "xa.com", "*.a.com", "b.com\x00.a.com", "b.com/.a.com", "::1%.a.com"},
		},
		{entry: "10.0.0.1", port: 80, allowed: []string{"10.0.0.1"}, refused: []string{"10.0.0.2", "10.1", "::ffff:10.0.0.1", ""}},
		{entry: "[2001:db8::1]", port: 80, allowed: []string{"2001:DB8:0::1"}, refused: []string{"2001:db8::1%eth0"}},
		{entry: "localhost", port: 80, allowed: []string{"localhost", "127.0.0.1", "::1"}, refused: []string{"127.0.0.2", "x.localhost"}},
	}
	for _, test := range tests {
		host := mustParseHost(t, test.entry)
		for _, name := range slices.Concat(test.allowed, test.refused) {
			want := slices.Contains(test.allowed, name)
			if host.Allows(name, test.port) != want {
				t.Errorf("%q allows %q at port %d: want %t", test.entry, name, test.port, want)
			}
		}
	}
}

// A list covers an entry exactly if no connection is allowed by the entry alone.
func TestHostsCoverAgreesWithAllows(t *testing.T) {
	var entries []string
	for _, name := range []string{"a.com", "x.a.com", "*.a.com", "*.x.a.com", "xa.com", "localhost", "127.0.0.1", "[::1]"} {
		entries = append(entries, name, name+":80", name+":443", name+":22")
	}
	names := []string{"a.com", "x.a.com", "y.a.com", "y.x.a.com", "xa.com", "localhost", "127.0.0.1", "::1"}
	agrees := func(list []string, entry string) bool {
		want := true
		for _, name := range names {
			for _, port := range []uint16{22, 80, 443} {
				allows := func(text string) bool { return mustParseHost(t, text).Allows(name, port) }
				if allows(entry) && !slices.ContainsFunc(list, allows) {
					want = false
				}
			}
		}
		return HostsCover(list, entry) == want
	}
	for i, first := range entries {
		for _, second := range entries[i:] {
			for _, entry := range entries {
				if !agrees([]string{first, second}, entry) {
					t.Fatalf("HostsCover is wrong about %q and %q covering %q", first, second, entry)
				}
			}
		}
	}
	if HostsCover(nil, "a.com") || HostsCover([]string{"*"}, "a.com") || HostsCover([]string{"*"}, "*") {
		t.Error("an empty list or a malformed entry covers something")
	}
}
