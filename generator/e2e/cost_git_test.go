//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

const gitCostPolicy = `
server "git-cost" {}
root "work" {
  path = "work"
  deny = preset.secrets
}
mode "readonly" { exec = "on" }
tool "git_show" { timeout = "5m" }
`

// The commit's list of changes is just under the 8 MiB that a git tool may hold.
func TestGitCallsOnManyFilesStayInBoundedMemory(t *testing.T) {
	const files, calls = 70_000, 8
	var stream strings.Builder
	stream.WriteString("blob\nmark :1\ndata 2\na\n\ncommit refs/heads/main\ncommitter Ann <ann@example.com> 0 +0000\ndata 0\n")
	for i := range files {
		fmt.Fprintf(&stream, "M 100644 :1 d%03d/f%06d.txt\n", i/500, i)
	}
	dir := folder(t, "stream", stream.String())
	run(t, dir, "sh", "-ec", "git init -q work; git -C work fast-import --quiet <stream")

	s := launch{argv: []string{binary(t, gitCostPolicy)}, dir: dir}.start(t)
	var running sync.WaitGroup
	for range calls {
		running.Go(func() { expect(t, s.call("git_show", `{"revision":"main"}`), "Commit: ", "d000/f000000.txt", "[Cut: ") })
	}
	running.Wait()
	peak := s.status("VmHWM") << 10
	t.Logf("at most %d MiB", peak>>20)
	if peak > costMemory {
		t.Errorf("the server took %d MiB", peak>>20)
	}
}
