//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAResourceIsReadAsTextOrAsABlob(t *testing.T) {
	t.Parallel()
	largest := strings.Repeat("a", 5<<20)
	files := []struct{ name, stored, mimeType, text string }{
		{name: "plain.md", stored: "é\r\n", mimeType: "text/markdown", text: "é\r\n"},
		{name: "UPPER.JSON", stored: "{}", mimeType: "application/json", text: "{}"},
		{name: "Makefile", stored: "all:", mimeType: "text/plain", text: "all:"},
		{name: "bom.md", stored: "\uFEFFé", mimeType: "text/markdown", text: "é"},
		{name: "little.txt", stored: "\xff\xfe\xe9\x00", mimeType: "text/plain", text: "é"},
		{name: "big.txt", stored: "\xfe\xff\x00\xe9", mimeType: "text/plain", text: "é"},
		{name: "false.png", stored: "no image", mimeType: "text/plain", text: "no image"},
		{name: "largest", stored: largest, mimeType: "text/plain", text: largest},
		{name: "image", stored: pixel, mimeType: "image/png"},
		{name: "latin1.txt", stored: "caf\xe9", mimeType: "application/octet-stream"},
		{name: "nul.md", stored: "a\x00b", mimeType: "application/octet-stream"},
		{name: "ascii.pdf", stored: "%PDF-1.4", mimeType: "application/pdf"},
	}
	l := offersLaunch(t, "")
	for _, file := range files {
		plant(t, l.dir, "docs/"+file.name, file.stored)
	}
	inBothEras(t, func(t *testing.T, protocol string) {
		l := l
		l.protocol = protocol
		s := l.start(t)
		for _, file := range files {
			want := &mcp.ResourceContents{URI: "all:///" + file.name, MIMEType: file.mimeType, Text: file.text}
			if file.text == "" {
				want.Blob = []byte(file.stored)
			}
			result, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: want.URI})
			must(t, err)
			expectSame(t, file.name, result.Contents, []*mcp.ResourceContents{want})
		}
	})
}

func TestAnEmptyResourceHasItsText(t *testing.T) {
	t.Parallel()
	s := startRaw(t, offersLaunch(t, "", "docs/empty.md", ""), nil)
	s.send(1, func(int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"notes:///empty.md",` + rawMeta + `}}`
	})
	expect(t, s.read(), "{", `"text":""`, `"cacheScope":"private"`, `"ttlMs":0`, `"resultType":"complete"`)
}

func TestARefusedResourceHasTheCodeOfItsRevision(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, protocol string) {
		l := offersLaunch(t, "",
			"docs/secret.md", "denied",
			"docs/folder.md/a", "",
			"docs/large", strings.Repeat("a", 5<<20+1),
			// This is under the limit on the disk, and over it as UTF-8.
			"docs/grows", "\xff\xfe"+strings.Repeat("\xac\x20", 2<<20),
			"docs/token.bin", "\x00"+apiToken)
		must(t, syscall.Mkfifo(filepath.Join(l.dir, "docs/fifo.md"), 0o644))
		l.protocol = protocol
		s := l.start(t)
		notFound := map[string]int64{legacy: -32002, modern: -32602}[protocol]
		for _, tt := range []struct {
			uri, start string
			code       int64
		}{
			{uri: "notes:///secret.md", start: "Refused (path): ", code: notFound},
			{uri: "notes:///folder.md", start: "Refused (path): ", code: notFound},
			{uri: "notes:///fifo.md", start: "Refused (path): ", code: notFound},
			{uri: "notes:///missing.md", start: `Error: "notes:///missing.md": no such file`, code: notFound},
			{uri: "notes:///folder.md/a/below.md", start: "Error: ", code: notFound},
			{uri: "other:///a.md", start: "Refused (path): ", code: notFound},
			{uri: "all:///large", start: "Refused (limit): ", code: jsonrpc.CodeInternalError},
			{uri: "all:///grows", start: "Refused (limit): ", code: jsonrpc.CodeInternalError},
			{uri: "all:///token.bin", start: "Refused (secret): ", code: jsonrpc.CodeInternalError},
		} {
			_, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: tt.uri})
			problem := problemOf(t, err)
			expect(t, problem.Message, tt.start)
			expectSame(t, tt.uri, fmt.Sprint(problem.Code, " ", string(problem.Data)), fmt.Sprintf(`%d {"uri":%q}`, tt.code, tt.uri))
			if strings.Contains(problem.Message, l.dir) {
				t.Errorf("%q shows a host path", problem.Message)
			}
		}
	})
}

func TestASecretAppearsInNoResourceOrPrompt(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "", "docs/a.md", "token="+apiToken, "docs/"+apiToken+".md", "named")
	s := l.start(t)
	expectSame(t, "the text", s.readURI("notes:///a.md"), "token=[secret api]")
	expectSame(t, "the list", s.listURIs("notes:"), []string{"notes:///a.md"})
	expectSame(t, "the prompt", s.promptText("greet", "name", apiToken), "Greet [secret api] 2 times.")
	expect(t, s.promptText("compare", "uri", "notes:///a.md", "name", "a.md"), "token=[secret api]")
	expect(t, s.promptText(apiToken), `unknown prompt "[secret api]"`)
	for _, uri := range []string{"other:///" + apiToken, "notes:///" + apiToken, "notes:///missing" + apiToken + ".md"} {
		_, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		problem := problemOf(t, err)
		expect(t, problem.Message, "", "[secret api]")
		expect(t, string(problem.Data), "", "[secret api]")
	}
	if log := contentOf(t, l.dir, "audit.jsonl"); strings.Contains(log, apiToken) {
		t.Errorf("the audit log holds the secret:\n%s", log)
	}
}

func TestOnlyWhatCanBeReadIsListed(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "",
		"docs/a.md", "first", "docs/a/b c#%é.md", "", "docs/a.txt", "", "docs/secret.md", "", "docs/private/a.md", "",
		"docs/vendor/a.md", "ignored", "docs/inner/a.md", "", "docs/back\\slash.md", "", "docs/\xff.md", "",
		"docs/large.md", strings.Repeat("a", 5<<20+1), "outside.md", "")
	for link, target := range map[string]string{"alias": "a.md", "out": "../outside.md", "denied": "secret.md", "text": "a.txt", "dangling": "no.md", "folder": "a"} {
		must(t, os.Symlink(target, filepath.Join(l.dir, "docs", link+".md")))
	}
	must(t, syscall.Mkfifo(filepath.Join(l.dir, "docs/fifo.md"), 0o644))
	s := l.start(t)
	expectSame(t, "the list", s.listURIs("notes:"), []string{"notes:///a/b%20c%23%25%C3%A9.md", "notes:///a.md", "notes:///alias.md"})
	for _, uri := range s.listURIs("") {
		_, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		must(t, err)
	}
	expectSame(t, "an ignored file", s.readURI("notes:///vendor/a.md"), "ignored")

	page, err := s.ListResources(t.Context(), nil)
	must(t, err)
	expectSame(t, "an entry", page.Resources[1], &mcp.Resource{URI: "notes:///a.md", Name: "a.md", MIMEType: "text/markdown", Size: 5, Description: "Notes."})

	must(t, os.RemoveAll(filepath.Join(l.dir, "docs")))
	plant(t, l.dir, "payroll/left", "")
	expectSame(t, "the list without one root", s.listURIs(""), []string{"pay:///left"})
}

func TestResourcesAreListedInPages(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "")
	// A walk takes "a/" before "a-b/", although "/" sorts after "-".
	var names []string
	for _, folder := range []string{"a/deep/", "a/", "a-b/", ""} {
		for i := range 700 {
			name := fmt.Sprintf("%sn%03d.md", folder, i)
			names = append(names, name)
			plant(t, l.dir, "docs/"+name, "")
		}
	}
	var want []string
	for _, scheme := range []string{"notes", "all"} {
		for _, name := range names {
			want = append(want, scheme+":///"+name)
		}
	}
	s := l.start(t)
	expectSame(t, "all pages", s.listURIs(""), want)

	first, err := s.ListResources(t.Context(), nil)
	must(t, err)
	expectSame(t, "the size of a page", len(first.Resources), 1000)
	// The cursor outlasts its server, its own file and the files before it.
	must(t, os.RemoveAll(filepath.Join(l.dir, "docs/a/deep")))
	must(t, os.Remove(filepath.Join(l.dir, "docs", names[999])))
	second, err := l.start(t).ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: first.NextCursor})
	must(t, err)
	expectSame(t, "the start of the second page", second.Resources[0].URI, want[1000])
}

func TestAForgedCursorRevealsNothing(t *testing.T) {
	t.Parallel()
	s := offersLaunch(t, "", "docs/a.md", "", "docs/private/b.md", "", "docs/private/c.md", "", "docs/z.md", "").start(t)
	listAfter := func(position string) (string, error) {
		page, err := s.ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: base64.RawURLEncoding.EncodeToString([]byte(position))})
		if err != nil {
			return "", err
		}
		var names []string
		for _, resource := range page.Resources {
			names = append(names, resource.Name)
		}
		return strings.Join(names, " "), nil
	}
	for position, want := range map[string]string{
		"all:private/b.md": "z.md", "all:private/a.md": "z.md", "all:missing/b.md": "z.md", "all:../": "a.md z.md", "all:/": "a.md z.md",
	} {
		got, err := listAfter(position)
		must(t, err)
		expectSame(t, position, got, want)
	}
	for _, position := range []string{"all", "other:a.md", "all:" + strings.Repeat("a", 5000)} {
		_, err := listAfter(position)
		expectSame(t, "the code", problemOf(t, err).Code, jsonrpc.CodeInvalidParams)
	}
}

func TestOffersAreAuditedAndAreNoTools(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "", "docs/a.md", "first")
	l.protocol = legacy
	s := l.start(t)
	s.readURI("notes:///a.md")
	s.readURI("notes:///secret.md")
	s.readURI("notes:///missing.md")
	s.readURI("file:///a.md")
	must(t, s.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "notes:///a.md"}))
	s.promptText("compare", "uri", "notes:///a.md", "name", "a.key")
	s.promptText("other")
	expect(t, s.callWith(nil, "resource.notes", `{"uri":"notes:///a.md"}`), "", "unknown tool")
	_, err := s.ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: "forged"})
	expect(t, problemOf(t, err).Message, "Refused (argument): ")
	s.listURIs("")
	expectSame(t, "the log", offerLines(t, l), []string{
		"local resource.notes [notes:///a.md] allowed",
		"local resource.notes [notes:///secret.md] refused path",
		"local resource.notes [notes:///missing.md] failed",
		"local resource [file:///a.md] refused path",
		"local resource.notes subscribes [notes:///a.md] allowed",
		"local resource.notes [notes:///a.md] allowed",
		"local resource.all [all:///a.key] refused path",
		"local prompt.compare [] refused path",
		"local prompt.other [] refused mode",
		"local resource.notes [] refused mode",
		"local resource [] refused argument",
		"local resource.notes [] allowed",
		"local resource.all [] allowed",
		"local resource.pay [] allowed",
		"local resource.ops [] allowed",
		"local resource.scoped [] allowed",
	})
	tools, err := s.ListTools(t.Context(), nil)
	must(t, err)
	expectSame(t, "the number of tools", len(tools.Tools), 1)
}

func TestUnreadResourcesWaitForMemory(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "", "docs/large", strings.Repeat("a", 4<<20))
	s := startRaw(t, l, nil)
	const count = 20
	s.send(count, func(id int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"resources/read","params":{"uri":"all:///large",%s}}`, id, rawMeta)
	})
	_, err := s.stdout.Peek(1)
	must(t, err)
	awaitIdle(t, s.command.Process)
	// A read is logged when it ends, and the replies have 16MiB.
	if ended := len(offerLines(t, l)); ended > 4 {
		t.Errorf("%d unread replies are in memory", ended)
	}
	for range count {
		expect(t, s.read(), "{", `"text":"aaaa`)
	}
}

// Each list holds the memory of its first resource's files while it waits to list the second.
func TestListsDoNotWaitForEachOthersMemory(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "")
	deep := "docs/" + strings.Repeat(strings.Repeat("a", 250)+"/", 4)
	for i := range 100 {
		plant(t, l.dir, fmt.Sprintf("%s%d.md", deep, i), "")
	}
	s := startRaw(t, l, nil)
	const count = 100
	s.send(count, func(id int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"resources/list","params":{%s}}`, id, rawMeta)
	})
	for range count {
		if reply := s.read(); !strings.Contains(reply, `"uri":"all:///`) {
			t.Fatalf("got %.200q, want the files of both resources", reply)
		}
	}
}

func TestDescribeShowsOffers(t *testing.T) {
	t.Parallel()
	l := offersLaunch(t, "")
	l.argv = append(l.argv, "--describe")
	printed, err := l.command().Output()
	must(t, err)
	words := strings.Join(strings.Fields(string(printed)), " ")
	expect(t, words, "library", `Resources: notes live "**/*.md" in root docs`, "Prompts: greet live", "resource ops, prompt page")
}

func TestAServerWithoutOffersHasNoneOfThem(t *testing.T) {
	t.Parallel()
	program := binary(t, "server \"plain\" {}\nroot \"work\" { path = \".\" }\ntool \"read_text_file\" {}")
	capabilities := launch{argv: []string{program}, dir: folder(t)}.start(t).InitializeResult().Capabilities
	if capabilities.Resources != nil || capabilities.Prompts != nil {
		t.Errorf("it advertises %+v", capabilities)
	}
}
