package main

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

func TestFormatStreamKeepsBOMAndCRLF(t *testing.T) {
	for in, want := range map[string]string{
		"locals {\r\na=1\r\n}\r\n":       "locals {\r\n  a = 1\r\n}\r\n",
		"\uFEFFlocals {\na=1\n}\n":       "\uFEFFlocals {\n  a = 1\n}\n",
		"\uFEFFlocals {\r\na=1\r\n}\r\n": "\uFEFFlocals {\r\n  a = 1\r\n}\r\n",
	} {
		var out strings.Builder
		err := formatStream(strings.NewReader(in), &out, false)
		if err != nil || out.String() != want {
			t.Errorf("%q gives %q and %v, want %q", in, out.String(), err, want)
		}
	}
}

func TestFormatStreamStopsAtTheSizeLimit(t *testing.T) {
	largest := "#" + strings.Repeat("x", int(dsl.MaxSize)-2) + "\n"
	var out strings.Builder
	err := formatStream(strings.NewReader(largest), &out, false)
	if err != nil || out.String() != largest {
		t.Errorf("a file of the largest size gives %d bytes and %v", out.Len(), err)
	}

	const rest = "# the rest\n"
	in := strings.NewReader(largest + "\n" + rest)
	out.Reset()
	err = formatStream(in, &out, false)
	if err == nil || !strings.Contains(err.Error(), "larger than 1MiB") || out.Len() > 0 {
		t.Errorf("a larger file gives %d bytes and %v", out.Len(), err)
	}
	if in.Len() != len(rest) {
		t.Errorf("%d bytes are left unread, want %d", in.Len(), len(rest))
	}
}
