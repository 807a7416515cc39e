//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

const waitingPolicy = `
server "waiting" { default_mode = mode.write }
limits {
  timeout     = "10s"
  concurrency = 4
}
root "work" { path = "work" }
root "other" { path = "other" }
root "notes" {
  path  = "notes"
  mount = "/notes"
}
mode "write" {
  write = [root.work, root.other, root.notes]
  exec  = "on"
}
tool "read_file" {}
tool "write_file" {}
tool "copy_file" {}
tool "move_file" {}
tool "delete_file" {}
tool "search_text" { timeout = "1s" }
tool "memory" { roots = [root.notes] }
tool "pause" {
  description = "Takes a while."
  roots       = [root.work]
  exec { argv = ["sleep", "2"] }
}
`

func startWaiting(t *testing.T) (s *rawServer, dir string) {
	dir = folder(t, "work/a", "the text", "work/held/b", "", "other/c", "", "notes/d", "")
	return startRaw(t, launch{argv: []string{binary(t, waitingPolicy)}, dir: dir}, nil), dir
}

// lockFolder takes a folder's lock as another server would. A change in that folder lasts until unlock is called.
func lockFolder(t *testing.T, dir string) (unlock func()) {
	t.Helper()
	handle, err := os.Open(dir)
	must(t, err)
	unlock = func() { handle.Close() }
	t.Cleanup(unlock)
	must(t, syscall.Flock(int(handle.Fd()), syscall.LOCK_EX))
	return unlock
}

// post sends a line, and does not wait for an answer.
func (s *rawServer) post(line string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.stdin, line)
	must(s.t, err)
}

func TestEveryLongCallSendsProgress(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ tool, arguments, want string }{
		{tool: "pause", arguments: `{}`, want: "Exit status 0."},
		{tool: "copy_file", arguments: `{"source":"a","destination":"held/copy"}`, want: "Successfully"},
		{tool: "move_file", arguments: `{"source":"held/b","destination":"held/moved"}`, want: "Successfully"},
		{tool: "delete_file", arguments: `{"path":"held/b"}`, want: "Successfully"},
	} {
		t.Run(tt.tool, func(t *testing.T) {
			s, dir := startWaiting(t)
			unlock := lockFolder(t, dir+"/work/held")
			s.post(strings.Replace(rawCall(1, tt.tool, tt.arguments), `"_meta":{`, `"_meta":{"progressToken":"p",`, 1))
			line := s.read()
			expect(t, line, "", "notifications/progress", `"progressToken":"p"`)
			unlock()
			for strings.Contains(line, "notifications/progress") {
				line = s.read()
			}
			expect(t, line, "", tt.want)
		})
	}
}

// headStart is time for a call to reach its work. On a machine that needs longer, a test passes without proving much.
const headStart = 300 * time.Millisecond

func TestALongCopyHoldsUpNoOtherWriteAndNoRead(t *testing.T) {
	t.Parallel()
	s, dir := startWaiting(t)
	expect(t, s.call("read_file", `{"path":"a"}`), "", "the text")
	unlock := lockFolder(t, dir+"/work/held")
	s.post(rawCall(1, "copy_file", `{"source":"a","destination":"held/copy"}`))
	time.Sleep(headStart)

	// If these waited, they and the copy would take all four places, and leave none for the read.
	s.post(rawCall(2, "write_file", `{"path":"beside","content":""}`))
	s.post(rawCall(3, "write_file", `{"path":"~/other/new","content":""}`))
	s.post(rawCall(4, "memory", `{"command":"create","path":"/notes/new","file_text":""}`))
	time.Sleep(headStart)
	s.post(rawCall(5, "read_file", `{"path":"a"}`))
	for range 4 {
		if reply := s.read(); strings.Contains(reply, `"id":1,`) || strings.Contains(reply, `"isError":true`) {
			t.Fatalf("want four calls to succeed before the copy ends, got %s", reply)
		}
	}
	unlock()
	expect(t, s.read(), "", `"id":1,`, "Successfully")
}

func TestACostlySearchDoesNotKeepAServerFromStopping(t *testing.T) {
	t.Parallel()
	s, dir := startWaiting(t)
	plant(t, dir, "work/line", strings.Repeat("ab", 30_000))
	expect(t, s.call("read_file", `{"path":"a"}`), "", "the text")
	pattern := strings.Repeat("(?:[ab]?){1000}", 20) + "[c-z]"
	s.post(rawCall(1, "search_text", `{"path":"line","regex":true,"pattern":"`+pattern+`"}`))
	time.Sleep(headStart)

	must(t, s.command.Process.Signal(syscall.SIGTERM))
	const patience = 5 * time.Second
	timer := time.AfterFunc(patience, func() { _ = s.command.Process.Kill() }) // it may have just ended
	defer timer.Stop()
	if err := s.command.Wait(); err != nil {
		t.Errorf("it did not stop by itself within %s: %v", patience, err)
	}
}
