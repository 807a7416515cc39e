//go:build linux

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const nestedPolicy = `server "nested" {
  ignore_arguments = ["toolCallId"]
}
root "work" {
  path    = "~/work"
  protect = ["vendor/"]
}
root "vendor" { path = "~/work/vendor" }
root "out" { path = "~/work/out" }
mode "readonly" {}
mode "build" {
  write = [root.vendor, root.out]
  exec  = "on"
}
tool "touch_vendor" {
  description = "Make a file."
  exec {
    argv   = ["touch", "made"]
    dir    = root.vendor
    writes = [root.vendor]
  }
}
tool "touch_out" {
  description = "Make a file."
  exec {
    argv   = ["touch", "made"]
    dir    = root.out
    writes = [root.out]
  }
}
`

func TestAServerDescribesANestedRootAsTheKernelTreatsIt(t *testing.T) {
	home := folder(t, "work/vendor/a", "", "work/out/a", "")
	started := launch{argv: []string{binary(t, nestedPolicy)}, dir: home, env: []string{"MCP_MODE=build"}}
	s := started.start(t)
	listed, err := s.ListTools(t.Context(), nil)
	must(t, err)
	readOnly := map[string]bool{}
	for _, tool := range listed.Tools {
		readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
	}
	started.argv = append(started.argv, "--describe")
	described, err := started.command().Output()
	must(t, err)

	for root, access := range map[string]string{"vendor": "read-only", "out": "writable"} {
		reply := s.call("touch_"+root, `{"toolCallId": "1"}`)
		_, err := os.Stat(filepath.Join(home, "work", root, "made"))
		if access == "writable" {
			must(t, err)
		} else if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(reply, "Permission denied") {
			t.Errorf("the command was not kept from writing root %s (%v): %s", root, err, reply)
		}
		if got := readOnly["touch_"+root]; got != (access == "read-only") {
			t.Errorf("root %s is %s, but the tool's readOnlyHint is %v", root, access, got)
		}
		if !regexp.MustCompile(`(?m)^ +` + root + ` +` + access + ` `).Match(described) {
			t.Errorf("root %s is %s, but --describe says:\n%s", root, access, described)
		}
	}
	s.Close()
	expect(t, s.stderr.String(), "", "protects it with")
}
