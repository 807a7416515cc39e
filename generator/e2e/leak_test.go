//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const leaky = `
server "leaky" {}
root "work" {
  path = "."
  deny = [".env"]
}
mode "readonly" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "read_text_file" {}
tool "list_directory" {}
tool "search_text" {}
tool "search_files" {}
tool "write_file" {}
tool "edit_file" {}
tool "run_command" {}
`

func TestManyCallsLeakNothing(t *testing.T) {
	calls := 10_000
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		calls = 100_000
	}
	dir := folder(t, "a/b/c.txt", strings.Repeat("word\n", 200), ".env", "")
	s := launch{argv: []string{binary(t, leaky)}, dir: dir, env: []string{"MCP_MODE=write", "MCP_ALLOW_EXEC=1"}}.start(t)
	common := [][3]string{
		{"read_text_file", `{"path":"a/b/c.txt","tail":2}`, "word"},
		{"read_text_file", `{"path":"a/missing"}`, "Error: "},
		{"read_text_file", `{"path":"a"}`, "Error: "},
		{"read_text_file", `{"path":".env"}`, "Refused (path)"},
		{"read_text_file", `{"path":1}`, "Refused (argument)"},
		{"list_directory", `{"path":"a"}`, "[DIR] b"},
		{"search_files", `{"path":"a","pattern":"**/*.txt"}`, dir},
		{"search_text", `{"path":"a","pattern":"word"}`, ""},
		{"edit_file", `{"path":"a/b/c.txt","edits":[{"oldText":"none","newText":""}]}`, "Error: "},
	}
	slow := [][3]string{{"write_file", `{"path":"d/e.txt","content":"x"}`, "Successfully"}, {"run_command", `{"command":"echo x"}`, "Exit status 0"}}
	drive := func(calls int) (descriptors, residentKiB int) {
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for i := 0; i < calls/4 && !t.Failed(); i++ {
					call := common[i%len(common)]
					if i%100 < len(slow) {
						call = slow[i%100]
					}
					expect(t, s.call(call[0], call[1]), call[2])
				}
			})
		}
		clients.Wait()
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.process.Pid))
		must(t, err)
		return len(open), s.status("VmRSS")
	}
	descriptorsBefore, residentBefore := drive(2000)
	descriptors, resident := drive(calls)

	// On SIGQUIT a Go program prints every goroutine.
	must(t, s.process.Signal(syscall.SIGQUIT))
	_ = s.Wait()
	s.Close()
	goroutines := strings.Count(s.stderr.String(), "\ngoroutine ") - strings.Count(s.stderr.String(), "\ncreated by runtime.")
	t.Logf("descriptors %d to %d, resident %d to %d KiB, %d goroutines", descriptorsBefore, descriptors, residentBefore, resident, goroutines)
	if descriptors > descriptorsBefore || resident > residentBefore+8<<10 || goroutines == 0 || goroutines > 16 {
		t.Error("something leaks")
	}
}
