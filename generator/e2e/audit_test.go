//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const auditedPolicy = `
server "audited" { default_mode = mode.write }
root "work" { path = "." }
mode "write" { write = [root.work] }
audit {}
tool "write_file" {}
tool "list_directory" {}
`

func TestNothingChangesWhileStderrTakesNoAuditLine(t *testing.T) {
	for name, closed := range map[string]bool{"closed": true, "never read": false} {
		t.Run(name, func(t *testing.T) {
			reader, stderr, err := os.Pipe()
			must(t, err)
			defer reader.Close()
			defer stderr.Close()
			dir := folder(t)
			s := startRaw(t, launch{argv: []string{binary(t, auditedPolicy)}, dir: dir}, stderr)
			expect(t, s.call("write_file", `{"path":"before","content":""}`), "", "Successfully wrote")
			if closed {
				must(t, reader.Close())
			}
			// The lines of these calls are more than a pipe holds.
			longPath := strings.Repeat("./", 2000)
			for range 40 {
				expect(t, s.call("list_directory", `{"path":"`+longPath+`"}`), "", "before")
			}

			expect(t, s.call("write_file", `{"path":"after","content":""}`), "", "Refused (limit): the audit log cannot be written")
			if _, err := os.Stat(filepath.Join(dir, "after")); err == nil {
				t.Error("a change was made that is not logged")
			}
			must(t, s.command.Process.Signal(syscall.SIGTERM))
			must(t, s.command.Wait())
		})
	}
}
