package lock_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// version1 returns a lock in the first format. Every later version must open it, so the file is never changed.
func version1(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/version1.lock.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func version1Content() *lock.File {
	ping := lock.Tool{Definition: policy.Definition{Name: "ping", InputSchema: `{"properties":{},"required":[],"type":"object"}`}}
	read := lock.Tool{
		Definition: policy.Definition{
			Name:        "read",
			Title:       "Read",
			Description: "Read <a> & café.\n\n\tHidden: \u202e\u200b\ufe0e\u00a0\u3164\x7f\U000e0041\r",
			InputSchema: `{"properties":{"line":{"description":"a` + "\u200d" +
				`b","maximum":9007199254740993,"minimum":1.50,"type":"number"}},"type":"object"}`,
			OutputSchema: `{"type":"object"}`,
		},
		Hints: policy.Claims{ReadOnly: policy.Yes, OpenWorld: policy.No},
	}
	return &lock.File{Upstreams: []lock.Upstream{
		{Name: "files", Argv: []string{"node", "/opt/files/index.js"}, Protocol: "2025-11-25", Tools: []lock.Tool{ping, read}},
		{Name: "issues", URL: "https://mcp.example.com/mcp?a=1&b=2", Protocol: "2026-07-28"},
	}}
}

func TestVersion1Opens(t *testing.T) {
	plain := version1(t)
	fromWindows := append([]byte("\ufeff"), bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))...)
	for _, data := range [][]byte{plain, fromWindows} {
		file, err := lock.Decode(data)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(version1Content(), file); diff != "" {
			t.Error(diff)
		}
	}
}

func TestEncodeSortsAndShowsHiddenText(t *testing.T) {
	file := version1Content()
	file.Upstreams[0].Tools[0].InputSchema = `{ "type": "object", "required": [], "properties": {} }`
	slices.Reverse(file.Upstreams[0].Tools)
	slices.Reverse(file.Upstreams)
	if diff := cmp.Diff(string(version1(t)), string(file.Encode())); diff != "" {
		t.Error(diff)
	}
}

func TestFindNeedsNameAndSource(t *testing.T) {
	file := version1Content()
	argv := []string{"node", "/opt/files/index.js"}
	if file.Find("files", argv, "").Tool("read") == nil || file.Find("issues", nil, "https://mcp.example.com/mcp?a=1&b=2") == nil {
		t.Error("an entry was not found")
	}
	var none *lock.File
	for i, entry := range []*lock.Upstream{
		file.Find("files", argv[:1], ""), file.Find("issues", argv, ""), file.Find("issues", nil, "https://mcp.example.com/mcp"), none.Find("files", argv, ""),
	} {
		if entry != nil || entry.Tool("read") != nil {
			t.Errorf("case %d found %v", i, entry)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	const entry = `{"name":"a","protocol":"2025-11-25","source":{"url":"u"},"tools":{}}`
	withEntries := func(entries string) string { return `{"version":1,"upstreams":[` + entries + `]}` }
	changed := func(old, now string) string { return withEntries(strings.Replace(entry, old, now, 1)) }
	withTool := func(members string) string { return changed(`"tools":{}`, `"tools":{"t":{`+members+`}}`) }
	for _, row := range []struct{ text, want string }{
		{text: " \n", want: "it is empty"},
		{text: "\xff\xfe{\x00", want: "UTF-16"},
		{text: changed(`"a"`, "\"\xe9\""), want: "not valid UTF-8"},
		{text: strings.Repeat(" ", int(lock.MaxSize)+1), want: "larger than 8MiB"},
		{text: strings.Repeat("[", 1<<20), want: "nested too deep"},
		{text: "{\n\"version\": 1,\n", want: "line 3: the JSON ends too early"},
		{text: "{\n\"version\": 1,\n}", want: "line 3: invalid character '}'"},
		{text: withEntries("") + "\n{}", want: "line 2: there is text after"},
		{text: "{\r\n<<<<<<< HEAD\r\n=======\r\n>>>>>>> b\r\n}", want: "line 2: a merge conflict"},
		{text: "[]", want: "a list is given in place of an object"},
		{text: `{"upstreams":[]}`, want: `"version" is missing`},
		{text: `{"version":"1","upstreams":[]}`, want: `"version" must be a number`},
		{text: `{"version":0,"upstreams":[]}`, want: "1 or more"},
		{text: `{"version":1,"Upstreams":[]}`, want: `the key "Upstreams" is unknown`},
		{text: withEntries(entry + "," + entry), want: `upstream "a" is given twice`},
		{text: withEntries(entry + ",null"), want: "upstream number 2: null is given"},
		{text: changed(`"url":"u"`, `"url":"u","argv":["x"]`), want: `either "argv" or "url"`},
		{text: changed(`"url":"u"`, `"argv":[]`), want: `either "argv" or "url"`},
		{text: changed(`"url":"u"`, `"argv":[1]`), want: `"argv" must be a list of strings`},
		{text: changed("2025-11-25", `2025-11-25\r\nX: y`), want: "a revision of MCP"},
		{text: changed(`"tools":{}`, `"tools":{"t":{},"\u0074":{}}`), want: `the key "t" is given twice`},
		{text: withTool(``), want: `upstream "a": tool "t": "inputSchema" is missing`},
		{text: withTool(`"inputSchema":{"type":"object","type":"string"}`), want: `the key "type" is given twice`},
		{text: withTool(`"inputSchema":{},"\u001b[2J":1`), want: `the key "\x1b[2J" is unknown`},
		{text: withTool(`"inputSchema":{},"description":"text"`), want: `"description" must be a list`},
		{text: withTool(`"inputSchema":{},"hints":{"readOnlyHint":1}`), want: "must be true or false"},
	} {
		if _, err := lock.Decode([]byte(row.text)); err == nil || !strings.Contains(err.Error(), row.want) {
			t.Errorf("%.100q: got %v, want %q", row.text, err, row.want)
		}
	}
}

func TestNewerFormatAsksForAnUpgrade(t *testing.T) {
	_, err := lock.Decode([]byte(`{"prompts":[],"version":2}`))
	if !errors.Is(err, lock.ErrNewer) || !strings.Contains(err.Error(), "upgrade fencegen") {
		t.Errorf("got %v", err)
	}
}

func toolFrom(t *testing.T, listed string) *lock.Tool {
	t.Helper()
	tool, err := lock.ToolFrom([]byte(listed))
	if err != nil {
		t.Fatal(err)
	}
	return &tool
}

func TestToolFromKeepsWhatAReviewNeeds(t *testing.T) {
	got := toolFrom(t, `{"name":"t","icons":[{"src":"data:"}],"_meta":{},"description":null,"outputSchema":null,
		"annotations":{"title":"T","readOnlyHint":false,"destructiveHint":"yes"},
		"inputSchema":{"type":"object","$schema":"http://json-schema.org/draft-07/schema#","default":"\u003c\/","x":1e400}}`)
	want := &lock.Tool{
		Definition: policy.Definition{Name: "t", Title: "T", InputSchema: `{"default":"</","type":"object","x":1e400}`},
		Hints:      policy.Claims{ReadOnly: policy.No},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, listed := range []string{``, `[]`, `{"name":"t"}`, `{"name":"t","inputSchema":true}`, `{"name":"t","inputSchema":{},"title":1}`} {
		if _, err := lock.ToolFrom([]byte(listed)); err == nil {
			t.Errorf("%s was taken", listed)
		}
	}
}

func TestDraftIsKeptWhereItMatters(t *testing.T) {
	for _, property := range []string{`{"items":[{}]}`, `{"anyOf":[{"$ref":"#/definitions/a"}]}`, `{"dependencies":{}}`, `{"exclusiveMinimum":true}`} {
		tool := toolFrom(t, `{"name":"t","inputSchema":{"$schema":"draft","properties":{"a":`+property+`}}}`)
		if !strings.Contains(string(tool.InputSchema), `"$schema":"draft"`) {
			t.Errorf("got %s", tool.InputSchema)
		}
	}
}

func TestChanges(t *testing.T) {
	const listed = `{"name":"t","title":"a","description":"b","annotations":{"readOnlyHint":true},
		"inputSchema":{"$schema":"x","additionalProperties":false,"properties":{"p":{"$ref":"#","type":"object"}}},"outputSchema":{"type":"object"}}`
	for _, row := range []struct{ old, now, want string }{
		{old: `"$schema":"x",`, now: ``},
		{old: `"additionalProperties":false,`, now: ``},
		{old: `"$ref":"#","type":"object"`, now: `"type":"object","$ref":"#"`},
		{old: `"outputSchema":{`, now: `"outputSchema":{"additionalProperties":false,`},
		{old: `"$ref":"#"`, now: `"$ref":"#","additionalProperties":false`, want: "input schema"},
		{old: `"outputSchema"`, now: `"other"`, want: "output schema"},
		{old: `"a"`, now: `"A"`, want: "title"},
		{old: `"b"`, now: `"b "`, want: "description"},
		{old: `true`, now: `false`, want: "hints"},
	} {
		got := toolFrom(t, listed).Changes(toolFrom(t, strings.Replace(listed, row.old, row.now, 1)))
		if strings.Join(got, ",") != row.want {
			t.Errorf("%s to %s: got %q, want %q", row.old, row.now, got, row.want)
		}
	}
}

func FuzzDecodedLockSurvivesEncoding(f *testing.F) {
	f.Add(version1(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := lock.Decode(data)
		if err != nil {
			return
		}
		again, err := lock.Decode(file.Encode())
		if err != nil || !cmp.Equal(file, again) {
			t.Errorf("%v\n%s", err, cmp.Diff(file, again))
		}
	})
}
