//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// pressurePolicy has a long description, which makes each tools/list large.
var pressurePolicy = `
server "pressure" { default_mode = mode.write }
root "work" { path = "." }
mode "write" {
  write = [root.work]
  exec  = "opt_in"
}
tool "read_media_file" { timeout = "80s" }
tool "write_file" {}
tool "run_command" {}
tool "read_file" { description = "` + strings.Repeat("A long description. ", 15_000) + `" }
http {}
`

const (
	imageSize = 5_000_000
	// replyPeak and requestPeak are the most MiB that a server may have resident.
	replyPeak, requestPeak = 256, 128
)

func image() string { return "\x89PNG\r\n\x1a\n" + strings.Repeat("x", imageSize-8) }

func readImage(id int) string { return rawCall(id, "read_media_file", `{"path":"a.png"}`) }

func isWholeImage(reply string) bool {
	return strings.Contains(reply, `"type":"image"`) && len(reply) > imageSize*4/3
}

func startPressured(t *testing.T) *rawServer {
	return startRaw(t, launch{argv: []string{binary(t, pressurePolicy)}, dir: folder(t, "a.png", image())}, nil)
}

func startPressuredService(t *testing.T) *service {
	s := spawnService(t, binary(t, pressurePolicy)).ready()
	plant(t, s.dir, "a.png", image())
	return s
}

func peakStaysUnder(t *testing.T, process *os.Process, mostMiB int) {
	t.Helper()
	peak := (&server{t: t, process: process}).status("VmHWM") >> 10
	t.Logf("%d MiB", peak)
	if peak >= mostMiB {
		t.Errorf("%d MiB were resident, want under %d", peak, mostMiB)
	}
}

func TestLargeRepliesAtOnceTakeBoundedMemory(t *testing.T) {
	const calls = 32
	t.Run("stdio", func(t *testing.T) {
		s := startPressured(t)
		s.send(calls, readImage)
		for range calls {
			if reply := s.read(); !isWholeImage(reply) {
				t.Fatalf("got %.200s", reply)
			}
		}
		peakStaysUnder(t, s.command.Process, replyPeak)
	})
	t.Run("HTTP", func(t *testing.T) {
		s := startPressuredService(t)
		var clients sync.WaitGroup
		for id := range calls {
			conn := s.postUnread("read_media_file", readImage(id))
			clients.Go(func() {
				if reply := readReply(conn); !isWholeImage(reply) {
					t.Errorf("got %.200s", reply)
				}
			})
		}
		clients.Wait()
		peakStaysUnder(t, s.command.Process, replyPeak)
	})
}

func TestAClientThatNeverReadsStdoutTakesBoundedMemory(t *testing.T) {
	echoed := strings.Repeat(`\u0001`, 150_000)
	for name, tt := range map[string]struct {
		count int
		line  func(id int) string
	}{
		"images": {count: 64, line: readImage},
		"lists": {count: 2000, line: func(id int) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/list","params":{%s}}`, id, rawMeta)
		}},
		"errors that echo": {count: 200, line: func(id int) string { return strings.Replace(rawCall(id, "?", "{}"), "?", echoed, 1) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := startPressured(t)
			s.send(tt.count, tt.line)
			_, err := s.stdout.Peek(1)
			must(t, err)
			awaitIdle(t, s.command.Process)
			peakStaysUnder(t, s.command.Process, replyPeak)
			must(t, s.command.Process.Signal(syscall.SIGTERM))
			must(t, s.command.Wait())
		})
	}
}

func TestAClientThatNeverReadsOverHTTPStarvesNobody(t *testing.T) {
	s := startPressuredService(t)
	for id := range 32 {
		conn := s.postUnread("read_media_file", readImage(id))
		must(t, conn.(*net.TCPConn).SetReadBuffer(4096))
	}
	awaitIdle(t, s.command.Process)
	if reply := readReply(s.postUnread("read_media_file", readImage(0))); !isWholeImage(reply) {
		t.Errorf("another client got %.200s", reply)
	}
	peakStaysUnder(t, s.command.Process, replyPeak)
	must(t, s.command.Process.Signal(syscall.SIGTERM))
	if code := s.exitCode(); code != 0 {
		t.Errorf("it exited with %d", code)
	}
}

func TestLargeRequestsTakeBoundedMemory(t *testing.T) {
	const size = 16_000_000
	ones := "[" + strings.Repeat("1,", size/2) + "1]"
	content := `{"path":"big","content":"` + strings.Repeat("x", size) + `"}`
	for name, tt := range map[string]struct {
		line func(id int) string
		want string
		// more is the number of further requests that are sent at once.
		more int
	}{
		"a batch": {want: "a batch holds", line: func(int) string { return ones }},
		"params": {want: "Refused (limit)", line: func(id int) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`, id, ones)
		}},
		"_meta": {want: "Refused (limit)", line: func(id int) string {
			return strings.Replace(rawCall(id, "write_file", "{}"), `"_meta":{`, `"_meta":{"x":`+ones+",", 1)
		}},
		"an id":     {want: "an id is", line: func(int) string { return `{"jsonrpc":"2.0","method":"ping","id":` + ones + "}" }},
		"a result":  {want: "Refused (limit)", line: func(int) string { return `{"jsonrpc":"2.0","id":1,"result":` + ones + "}" }},
		"arguments": {want: "Refused (argument)", more: 1, line: func(id int) string { return rawCall(id, "write_file", `{"path":`+ones+"}") }},
		"a write":   {want: "Successfully", more: 11, line: func(id int) string { return rawCall(id, "write_file", content) }},
	} {
		t.Run(name+" on stdio", func(t *testing.T) {
			s := startPressured(t)
			s.send(1+tt.more, tt.line)
			for range 1 + tt.more {
				expect(t, s.read(), "", tt.want)
			}
			peakStaysUnder(t, s.command.Process, requestPeak)
		})
		t.Run(name+" over HTTP", func(t *testing.T) {
			s := startPressuredService(t)
			var conns []net.Conn
			for id := range 1 + tt.more {
				conns = append(conns, s.postUnread("write_file", tt.line(id)))
			}
			for _, conn := range conns {
				expect(t, readReply(conn), "", tt.want)
			}
			peakStaysUnder(t, s.command.Process, requestPeak)
		})
	}
}
