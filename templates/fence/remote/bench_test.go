package remote_test

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkCalls reads a 4 KiB file through the whole server, with an OIDC token
// on every call. The clients are in this process, so the figures include them.
// Heap is what is live afterwards with all of them still connected: compare two
// values of -benchtime to see whether it grows with the number of calls.
func BenchmarkCalls(b *testing.B) {
	for _, era := range eras {
		for _, clients := range []int{10, 100} {
			b.Run(era+"/clients="+strconv.Itoa(clients), func(b *testing.B) { benchmarkCalls(b, era, clients) })
		}
	}
}

func benchmarkCalls(b *testing.B, era string, clients int) {
	i := newIssuer(b)
	s := newService(b, i.config())
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, MaxConnsPerHost: clients}}
	content := strings.Repeat("x", 4<<10)
	if err := os.WriteFile(filepath.Join(s.dir, "note"), []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
	s.start(b)
	body := callOf("read", `{"path":"note"}`)
	if era == modern {
		body = callOf("read", `{"path":"note"},`+modernMeta)
	}
	users := make([]headers, clients)
	for n := range users {
		token := i.token(b, claims{"sub": strconv.Itoa(n)})
		users[n] = bearer(token)
		if era == legacy {
			users[n] = s.open(b, token)
		}
		users[n]["Mcp-Protocol-Version"] = era
		users[n]["Mcp-Method"] = "tools/call"
		users[n]["Mcp-Name"] = "read"
	}

	times := make([]time.Duration, b.N)
	var next atomic.Int64
	var running sync.WaitGroup
	b.ResetTimer()
	for _, user := range users {
		running.Go(func() {
			for n := next.Add(1) - 1; n < int64(b.N); n = next.Add(1) - 1 {
				began := time.Now()
				if got := s.post(b, body, user); !strings.Contains(got.body, content) {
					b.Errorf("%+v", got)
					return
				}
				times[n] = time.Since(began)
			}
		})
	}
	running.Wait()
	b.StopTimer()

	slices.Sort(times)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	b.ReportMetric(times[b.N*99/100].Seconds()*1000, "p99-ms")
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
}
