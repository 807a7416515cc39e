//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheGatewayExampleWithItsRealUpstreams(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, protocol string) {
		l := gateway(t, lockedBinary(t, gatewayPolicy(t)), "work/a.txt", "one\ntwo\n", "work/.env", "KEY=hunter2")
		l.protocol = protocol
		s := l.start(t)

		expect(t, s.call("read", `{"path":"a.txt"}`), "one\ntwo\n")
		expect(t, s.call("read", `{"path":".env"}`), "Refused (path)")
		expect(t, s.call("read", `{"path":"a.txt","tail":1}`), "Refused (argument)")
		both := s.call("read_multiple_files", `{"paths":["a.txt",".env"]}`)
		expect(t, both, "a.txt:\none", "EACCES")
		expectNone(t, both, "hunter2")
		expect(t, s.call("write_file", `{"path":"b.txt","content":"new"}`), "Successfully wrote", "\nChanged: 1 added")
		expect(t, contentOf(t, l.dir, "work/b.txt"), "new")

		expect(t, s.call("echo", `{"message":"zwölf 😀"}`), "Echo: zwölf 😀")
		expect(t, s.call("add_ten", `{"a":32}`), "The sum of 32 and 10 is 42.")
		expect(t, s.call("add_ten", `{"a":101}`), "Refused (argument)")
		expect(t, s.call("add_ten", `{"a":1,"b":2}`), "Refused (argument)")
		variables := s.call("get-env", `{}`)
		expect(t, variables, "{", `"TOKEN": "[secret api]"`)
		expectNone(t, variables, apiTokenStart, apiTokenEnd, "API_TOKEN")

		l.env = nil
		readOnly := l.start(t)
		expect(t, readOnly.call("write_file", `{"path":"c.txt","content":""}`), "Refused (mode)", "Show the change as text.")
		expect(t, readOnly.call("echo", `{"message":"hi"}`), "Refused (secret)", "API_TOKEN")
		expect(t, readOnly.call("read", `{"path":"b.txt"}`), "new")
	})
}

func TestRealUpstreamsServeEachKindOfClient(t *testing.T) {
	t.Parallel()
	for transport, start := range map[string]func(launch, *testing.T) *server{
		"stdio": func(l launch, t *testing.T) *server { return l.start(t) },
		"HTTP":  launch.startOverHTTP,
	} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			inBothEras(t, func(t *testing.T, protocol string) {
				l := widerGateway(t, "work/a.txt", "text")
				l.protocol = protocol
				reports := make(chan *mcp.ProgressNotificationParams, 1)
				l.client.ProgressNotificationHandler = func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
					select {
					case reports <- request.Params:
					default:
					}
				}
				s := start(l, t)
				if agreed := s.InitializeResult().ProtocolVersion; agreed != protocol {
					t.Fatalf("the client speaks %s", agreed)
				}
				expect(t, asJSON(t, s.result("named_read_text_file", `{"path":"a.txt"}`).StructuredContent), `{"content":"text"}`)
				expectAnImage(t, s)
				expectProgressAndCancel(t, s, reports)
				expect(t, s.call("add_ten", `{"a":0.5}`), "The sum of 0.5 and 10 is 10.5.")
				expect(t, s.call("create_entities", newEntity), "[", "Ann")
				expect(t, s.call("search_nodes", `{"query":"tea"}`), "{", `"name": "Ann"`)
				expectNone(t, s.stderr.String(), "its state")
			})
		})
	}
}

const newEntity = `{"entities":[{"name":"Ann","entityType":"person","observations":["likes tea"]}]}`

// expectAnImage requires the very bytes that are in the upstream's source.
func expectAnImage(t *testing.T, s *server) {
	t.Helper()
	source := contentOf(t, nodeModules(t), "@modelcontextprotocol/server-everything/dist/tools/get-tiny-image.js")
	result := s.result("get-tiny-image", `{}`)
	for _, block := range result.Content {
		if picture, ok := block.(*mcp.ImageContent); ok && picture.MIMEType == "image/png" {
			expect(t, source, "", `"`+base64.StdEncoding.EncodeToString(picture.Data)+`"`)
			expect(t, string(picture.Data), "\x89PNG")
			return
		}
	}
	t.Errorf("there is no image in %s", asJSON(t, result))
}

// expectProgressAndCancel starts a call that would take an hour, and cancels it at its first report.
func expectProgressAndCancel(t *testing.T, s *server, reports <-chan *mcp.ProgressNotificationParams) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	params := &mcp.CallToolParams{Name: "trigger-long-running-operation", Arguments: json.RawMessage(`{"duration":3600,"steps":36000}`)}
	params.SetProgressToken("the client's")
	ended := make(chan error, 1)
	go func() {
		_, err := s.CallTool(ctx, params)
		ended <- err
	}()
	// A report with no total is the gateway's own sign of life.
	for total := 0.0; total != 36000; {
		select {
		case report := <-reports:
			expect(t, asJSON(t, report.ProgressToken), `"the client's"`)
			total = report.Total
		case err := <-ended:
			t.Fatalf("the call ended with no progress: %v\n%s", err, s.stderr)
		}
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the call ended with %v", err)
	}
}

func TestServerMemoryKeepsItsGraphWhenTheGatewayRestarts(t *testing.T) {
	t.Parallel()
	l := widerGateway(t, "work/a.txt", "")
	first := l.start(t)
	expect(t, first.call("create_entities", newEntity), "[", "Ann")
	expect(t, first.call("create_entities", `{"entities":[{"name":"Bo"}]}`), "Refused (argument)")
	must(t, first.Close())
	expect(t, l.start(t).call("search_nodes", `{"query":"tea"}`), "{", `"name": "Ann"`)
}

// That client throws if a result does not fit the listed output schema, or is a success with no typed result.
func TestTypeScriptClientAcceptsUpstreamsResults(t *testing.T) {
	t.Parallel()
	l := widerGateway(t, "work/a.txt", "text", "work/long.txt", strings.Repeat("a long line\n", 20_000))
	cases := []struct {
		tool, arguments string
		// text is a part of the text, and structured of the typed result.
		text, structured string
		isError          bool
	}{
		{tool: "read", arguments: `{"path":"a.txt"}`, text: "text", structured: `{"content":"text"}`},
		{tool: "read", arguments: `{"path":"long.txt"}`, text: "a long line\na long", structured: "null", isError: true},
		{tool: "named_read_text_file", arguments: `{"path":"long.txt"}`, text: "[Cut: ", structured: "null", isError: true},
		{tool: "read", arguments: `{"path":".env"}`, text: "Refused (path)", structured: "null", isError: true},
		{tool: "write_file", arguments: `{"path":"b.txt","content":""}`, text: "\nChanged: 1 added", structured: `{"content":"Successfully`},
		{tool: "reviewed_write", arguments: `{"path":"c.txt","content":""}`, text: "\nChanged: 1 added", structured: `{"content":"Successfully`},
		{tool: "get-structured-content", arguments: `{"location":"Chicago"}`, text: "humidity", structured: `"humidity":`},
		{tool: "get-tiny-image", arguments: `{}`, text: "image", structured: "null"},
		{tool: "add_ten", arguments: `{"a":1}`, text: "is 11.", structured: "null"},
		{tool: "create_entities", arguments: newEntity, text: "Ann", structured: `"name":"Ann"`},
		{tool: "search_nodes", arguments: `{"query":"tea"}`, text: "Ann", structured: `"relations":[]`},
	}
	yes := &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}
	var calls []typescriptCall
	for _, tt := range cases {
		calls = append(calls, typescriptCall{Name: tt.tool, Arguments: json.RawMessage(tt.arguments), Answer: yes})
	}
	session := l.throughTypeScript(t, calls)
	for i, tt := range cases {
		result := session.Calls[i].Result
		expect(t, textOf(result), "", tt.text)
		expect(t, asJSON(t, result.StructuredContent), "", tt.structured)
		if result.IsError != tt.isError || len(textOf(result)) > 64<<10 {
			t.Errorf("%s %s: isError is %t, with %d bytes", tt.tool, tt.arguments, result.IsError, len(textOf(result)))
		}
	}
}

// throughTypeScript makes the calls through testdata/node/client.js.
func (l launch) throughTypeScript(t *testing.T, calls []typescriptCall) (session typescriptSession) {
	t.Helper()
	l.argv = append([]string{"node", filepath.Join(nodeFolder(t), "client.js")}, l.argv...)
	command := l.command()
	var stderr output
	command.Stdin = strings.NewReader(asJSON(t, calls))
	command.Stderr = &stderr
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	must(t, json.Unmarshal(printed, &session))
	return session
}
