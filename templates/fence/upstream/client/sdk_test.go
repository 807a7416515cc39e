package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const sdkChildWord = "sdk-upstream"

const routedSchema = `{"type":"object","properties":{
	"region":{"type":"string","x-mcp-header":"Region"},
	"deep":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"on":{"type":"boolean","x-mcp-header":"On"}}}}}`

// newSDKServer returns a server that the official SDK runs.
func newSDKServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	add := func(name, schema string, run func(context.Context, *mcp.CallToolRequest) string) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}
		server.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, r)}}}, nil
		})
	}
	const anything = `{"type":"object"}`
	var cancelled atomic.Bool
	add("routed", routedSchema, func(_ context.Context, r *mcp.CallToolRequest) string { return string(r.Params.Arguments) })
	add("hang", anything, func(ctx context.Context, r *mcp.CallToolRequest) string {
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1})
		<-ctx.Done()
		cancelled.Store(true)
		return ""
	})
	add("cancelled", anything, func(context.Context, *mcp.CallToolRequest) string { return strconv.FormatBool(cancelled.Load()) })
	add("grow", anything, func(context.Context, *mcp.CallToolRequest) string {
		add("grown", anything, func(context.Context, *mcp.CallToolRequest) string { return "" })
		return ""
	})
	return server
}

func serveSDK() {
	_ = newSDKServer().Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

// startChild returns a connection to a process. At the end of the test, the process must exit when its input is closed.
func startChild(t testing.TB, argv []string, o Options) *Conn {
	childIn, stdin := pipe(t)
	stdout, childOut := pipe(t)
	command := exec.CommandContext(testContext(t), argv[0], argv[1:]...)
	command.Stdin = childIn
	command.Stdout = childOut
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	childIn.Close()
	childOut.Close()
	c := OverPipes(stdin, stdout, o)
	t.Cleanup(func() {
		c.CloseInput()
		if err := command.Wait(); err != nil {
			t.Errorf("the child did not exit by itself: %v", err)
		}
		c.Close()
	})
	return c
}

func connectSDK(t *testing.T, revision string, options *mcp.StreamableHTTPOptions) *Conn {
	o := Options{Name: "test", Version: "1", Revision: revision}
	if options == nil {
		return startChild(t, []string{must(os.Executable()), sdkChildWord}, o)
	}
	server := newSDKServer()
	return connectHTTP(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options), o)
}

func TestAgainstTheSDK(t *testing.T) {
	for _, test := range []struct {
		name     string
		revision string
		http     *mcp.StreamableHTTPOptions
		// streams is set if the server can report progress, see a cancellation and announce a change.
		streams bool
	}{
		{name: "stdio modern", revision: Modern, streams: true},
		{name: "stdio old", revision: LastWithSessions, streams: true},
		{name: "stdio oldest", revision: "2024-11-05", streams: true},
		{name: "stateful", revision: LastWithSessions, http: &mcp.StreamableHTTPOptions{}, streams: true},
		{name: "stateful with event ids", revision: LastWithSessions, http: &mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}, streams: true},
		{name: "stateful JSON", revision: "2025-06-18", http: &mcp.StreamableHTTPOptions{JSONResponse: true}},
		{name: "stateless old", revision: LastWithSessions, http: &mcp.StreamableHTTPOptions{Stateless: true}},
		{name: "stateless modern", revision: Modern, http: &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}, streams: true},
		{name: "stateless modern JSON", revision: Modern, http: &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := open(t, connectSDK(t, test.revision, test.http))
			if tools := must(c.ListTools(testContext(t))); len(tools) != 4 || c.Revision() != test.revision {
				t.Errorf("revision %s lists %s", c.Revision(), tools)
			}
			for _, arguments := range []string{
				`{}`, `{"region":"eu"}`, `{"region":""}`, `{"region":null}`, `{"region":" é\r\nX: y"}`, `{"deep":{"n":-4.0,"on":false}}`,
			} {
				result, err := c.Call(testContext(t), Call{Name: "routed", Arguments: []byte(arguments), InputSchema: []byte(routedSchema)})
				if err != nil || firstText(result) != arguments {
					t.Errorf("%s gave %s and %#v", arguments, result, err)
				}
			}
			_, err := call(t, c, "missing", "")
			if refusal, is := errors.AsType[*RPCError](err); !is || refusal.Code != -32602 {
				t.Errorf("an unknown tool gave %v", err)
			}
			if !test.streams {
				return
			}
			ctx, cancel := context.WithCancel(testContext(t))
			hanging := startUntilProgress(ctx, t, c, "hang", "")
			cancel()
			wantError(t, (<-hanging).err, context.Canceled)
			eventually(t, "the SDK saw the cancellation", func() bool { return textOf(t, c, "cancelled", "") == "true" })
			eventually(t, "a change was announced", func() bool {
				textOf(t, c, "grow", "")
				// The SDK announces a change only after a pause without another.
				time.Sleep(50 * time.Millisecond)
				return c.ToolsChanged()
			})
		})
	}
}

func TestStatefulSDKIsNotModern(t *testing.T) {
	if err := connectSDK(t, Modern, &mcp.StreamableHTTPOptions{}).Open(testContext(t)); err == nil {
		t.Error("a server that needs sessions was taken for a modern one")
	}
}
