package lock_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/upstream/drift"
)

// plainLock is a lock as encoding/json reads it.
type plainLock struct {
	Upstreams []struct {
		Name     string
		Protocol string
		Source   struct {
			Argv []string
			URL  string
		}
		Tools map[string]struct {
			Title        string
			Description  []string
			InputSchema  json.RawMessage
			OutputSchema json.RawMessage
		}
	}
}

// respelled returns JSON as encoding/json writes it, with its numbers unchanged.
func respelled(t *testing.T, text []byte) string {
	if len(text) == 0 {
		return ""
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	written, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(written)
}

// wantSameAsJSON requires that the file has just what encoding/json finds in the text.
func wantSameAsJSON(t *testing.T, file *lock.File, text []byte) {
	var want plainLock
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &want)
	if err != nil || len(want.Upstreams) != len(file.Upstreams) {
		t.Fatalf("got %d upstreams, want %d: %v", len(file.Upstreams), len(want.Upstreams), err)
	}
	for _, upstream := range want.Upstreams {
		entry := file.Find(upstream.Name, upstream.Source.Argv, upstream.Source.URL)
		if entry == nil || entry.Protocol != upstream.Protocol || len(entry.Tools) != len(upstream.Tools) {
			t.Fatalf("got %+v, want %+v", entry, upstream)
		}
		for name, tool := range upstream.Tools {
			got := entry.Tool(name)
			if got == nil {
				t.Fatalf("the tool %q is missing", name)
			}
			diff := cmp.Diff(
				[]string{tool.Title, strings.Join(tool.Description, "\n"), respelled(t, tool.InputSchema), respelled(t, tool.OutputSchema)},
				[]string{got.Title, got.Description, respelled(t, []byte(got.InputSchema)), respelled(t, []byte(got.OutputSchema))},
			)
			if diff != "" {
				t.Errorf("the tool %q differs:\n%s", name, diff)
			}
		}
	}
}

func isHidden(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }

// FuzzLockMeansWhatItsJSONSays requires that a lock which is accepted, and the text that it is written as, mean the
// same to encoding/json. Neither an error nor the written text may hold a character that a reviewer would not see.
func FuzzLockMeansWhatItsJSONSays(f *testing.F) {
	gateway, err := os.ReadFile("../../examples/gateway/policy.lock.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(gateway)
	f.Add(version1(f))
	f.Add([]byte("{\"version\":1,\"\u202e\":[]}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := lock.Decode(text)
		if err != nil {
			if strings.ContainsFunc(err.Error(), isHidden) {
				t.Errorf("the error is %q", err)
			}
			return
		}
		wantSameAsJSON(t, file, text)
		written := file.Encode()
		wantSameAsJSON(t, file, written)
		if bytes.ContainsFunc(written, isHidden) {
			t.Errorf("the lock is written as %q", written)
		}
	})
}

// FuzzListedTool requires that a tool which is accepted survives the lock, and that the
// server, which has its own reader, then finds no change in the entry that was locked.
func FuzzListedTool(f *testing.F) {
	f.Add([]byte(`{"name":"t","title":"T","description":"a\r\n\u202eb\n","inputSchema":{"$schema":"x","type":"object","properties":{"a":{"maximum":1.50}}}}`))
	f.Add([]byte(`{"name":"t","description":null,"annotations":{"title":"\ud83d","readOnlyHint":true},"inputSchema":{"$schema":"x","$ref":"#"},"outputSchema":{}}`))
	f.Fuzz(func(t *testing.T, listed []byte) {
		tool, err := lock.ToolFrom(listed)
		// The client replaces invalid UTF-8 before anything is locked.
		if err != nil || !utf8.Valid(listed) {
			return
		}
		file := &lock.File{Upstreams: []lock.Upstream{{Name: "u", URL: "u", Protocol: "2025-11-25", Tools: []lock.Tool{tool}}}}
		again, err := lock.Decode(file.Encode())
		if diff := cmp.Diff(file, again); diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
		breaking, other := drift.Compare(tool.Definition, nil, listed)
		if len(breaking) > 0 || len(other) > 0 {
			t.Errorf("the server finds %q and %q", breaking, other)
		}
	})
}
