//go:build linux

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// echoPolicy takes the folder of Node's packages, and the server's script. The secret makes the server search each result.
const echoPolicy = `
server "echo" {}
secret "api" { env = "API_TOKEN" }
mode "readonly" { exec = "on" }

sandbox "node" {
  toolchains = ["node"]
  read_paths = [%q]
}

upstream "demo" {
  exec {
    argv    = ["node", %q]
    env     = { TOKEN = secret.api }
    sandbox = sandbox.node
  }
}

tool "echo" {
  upstream   = upstream.demo
  max_result = "1MiB"
  param "message" { max_length = 100000 }
  annotations { read_only = true }
}`

// route is one way to reach server-everything.
type route struct {
	name string
	argv []string
}

// echoClient connects to a server, and returns a function that times one call of its echo and checks the reply.
type echoClient func(*testing.B, launch) func(message string) time.Duration

// BenchmarkUpstream calls a lasting child directly, through a generated server, and through two cats, which is
// the least that any gateway can add. FENCEGEN_BENCH_GATEWAY may hold the command line of another gateway,
// to which that of the child is appended. The routes take turns. Each figure is a median.
//
// With one call in a turn, each call finds the processor's caches filled by the other routes. With twenty, most find them warm.
func BenchmarkUpstream(b *testing.B) {
	modules := nodeModules(b)
	script := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	routes := []route{
		{name: "direct", argv: []string{"node", script}},
		{name: "guarded", argv: []string{lockedBinary(b, fmt.Sprintf(echoPolicy, modules, script))}},
		{name: "cats", argv: []string{"sh", "-c", `cat | node "$0" | cat`, script}},
	}
	if gateway := strings.Fields(os.Getenv("FENCEGEN_BENCH_GATEWAY")); len(gateway) > 0 {
		routes = append(routes, route{name: "gateway", argv: append(gateway, "node", script)})
	}
	for _, client := range []struct {
		name    string
		connect echoClient
	}{{name: "sdk", connect: sdkEchoClient}, {name: "bare", connect: bareEchoClient}} {
		for _, size := range []int{5, 64 << 10} {
			for _, callsInTurn := range []int{20, 1} {
				b.Run(fmt.Sprintf("%s/bytes=%d/turn=%d", client.name, size, callsInTurn), func(b *testing.B) {
					compareRoutes(b, routes, client.connect, strings.Repeat("x", size), callsInTurn)
				})
			}
		}
	}
}

func compareRoutes(b *testing.B, routes []route, connect echoClient, message string, callsInTurn int) {
	var echoes []func(string) time.Duration
	for _, r := range routes {
		echo := connect(b, launch{argv: r.argv, dir: folder(b), env: []string{"API_TOKEN=a-token-that-is-never-echoed"}, protocol: legacy})
		// The first call starts the guarded child.
		echo(message)
		echoes = append(echoes, echo)
	}
	times := make([][]time.Duration, len(routes))
	order := rand.New(rand.NewPCG(1, 1))
	for round := 0; b.Loop(); round++ {
		// An iteration stands for one call on each route, so a longer turn comes less often.
		if round%callsInTurn != 0 {
			continue
		}
		// A route is still busy after its reply, so none may always follow the same one.
		for _, i := range order.Perm(len(routes)) {
			for range callsInTurn {
				times[i] = append(times[i], echoes[i](message))
			}
		}
	}
	medians := make([]float64, len(routes))
	for i := range routes {
		slices.Sort(times[i])
		medians[i] = float64(times[i][len(times[i])/2].Microseconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medians[0], "direct-µs")
	for i := 1; i < len(routes); i++ {
		b.ReportMetric(medians[i]/medians[0], routes[i].name+"/direct")
	}
}

func sdkEchoClient(b *testing.B, l launch) func(string) time.Duration {
	l.client.Capabilities = &mcp.ClientCapabilities{}
	s := l.start(b)
	return func(message string) time.Duration {
		began := time.Now()
		result, err := s.CallTool(b.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]string{"message": message}})
		took := time.Since(began)
		must(b, err)
		if text := textOf(result); text != "Echo: "+message {
			b.Fatalf("got %.200q", text)
		}
		return took
	}
}

// bareEchoClient times only from the first byte that is sent to the last of the reply.
func bareEchoClient(b *testing.B, l launch) func(string) time.Duration {
	s := startRaw(b, l, nil)
	sent := 0
	request := func(method, params string) (reply string, took time.Duration) {
		sent++
		line := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", sent, method, params)
		began := time.Now()
		_, err := io.WriteString(s.stdin, line)
		must(b, err)
		// A notification has no result.
		for !strings.Contains(reply, `"result"`) && !strings.Contains(reply, `"error"`) {
			reply = s.read()
			took = time.Since(began)
		}
		return reply, took
	}
	request("initialize", `{"protocolVersion":"`+legacy+`","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}`)
	_, err := io.WriteString(s.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	must(b, err)
	return func(message string) time.Duration {
		reply, took := request("tools/call", `{"name":"echo","arguments":{"message":"`+message+`"}}`)
		if !strings.Contains(reply, `"Echo: `+message+`"`) {
			b.Fatalf("got %.200q", reply)
		}
		return took
	}
}
