package serve

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

var textSizes = []int{4 << 10, 1 << 20}

// sourceText returns about size bytes of text that needs as many escapes as source code does.
func sourceText(size int) string {
	const line = "\tfmt.Println(\"a line of source code\", count)\n"
	return strings.Repeat(line, size/len(line))
}

// BenchmarkDecode compares Decode with the SDK function that it replaces.
func BenchmarkDecode(b *testing.B) {
	for _, size := range textSizes {
		arguments, err := json.Marshal(map[string]string{"path": "a", "content": sourceText(size)})
		must(b, err)
		line := []byte(sessionRequest("1", string(arguments)))

		b.Run(fmt.Sprintf("size=%d/own", size), func(b *testing.B) {
			for b.Loop() {
				if _, rejection := Decode(line); rejection != nil {
					b.Fatal(rejection.problem.Message)
				}
			}
		})
		b.Run(fmt.Sprintf("size=%d/sdk", size), func(b *testing.B) {
			for b.Loop() {
				_, err := jsonrpc.DecodeMessage(line)
				must(b, err)
			}
		})
	}
}

// BenchmarkEncode compares Exchange.Encode with the SDK functions that it replaces.
func BenchmarkEncode(b *testing.B) {
	message, rejection := Decode([]byte(sessionRequest("1", "{}")))
	if rejection != nil {
		b.Fatal(rejection.problem.Message)
	}
	out := bufio.NewWriter(io.Discard)
	for _, size := range textSizes {
		text := sourceText(size)

		b.Run(fmt.Sprintf("size=%d/own", size), func(b *testing.B) {
			exchange := NewExchange(b.Context(), message, guard.Caller{})
			defer exchange.Close()
			exchange.attach(attachment{encode: func(out *bufio.Writer) { writeResult(out, guard.Text(text), legacyProtocol) }})
			for b.Loop() {
				exchange.Encode(out, &jsonrpc.Response{ID: message.Request.ID, Result: json.RawMessage("{}")})
				must(b, out.Flush())
			}
		})
		b.Run(fmt.Sprintf("size=%d/sdk", size), func(b *testing.B) {
			for b.Loop() {
				result, err := json.Marshal(&mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}})
				must(b, err)
				line, err := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: message.Request.ID, Result: result})
				must(b, err)
				out.Write(line)
				must(b, out.Flush())
			}
		})
	}
}

// BenchmarkBallast makes small calls with and without the ballast that pacedOutput holds.
func BenchmarkBallast(b *testing.B) {
	line := request("1", writing(""))
	for _, size := range []int{ballastSize, 0} {
		b.Run(fmt.Sprintf("size=%d", size), func(b *testing.B) {
			ballast := make([]byte, size)
			r := newRig(b).start()
			runtime.GC()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				r.send(line)
				r.expect("done")
			}
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(ballast)
			b.ReportMetric(float64(after.NumGC-before.NumGC)/float64(b.N), "collections/op")
		})
	}
}
