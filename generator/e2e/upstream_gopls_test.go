//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"testing"
)

// goplsPolicy is filled in with the path of gopls.
const goplsPolicy = `
server "go-tools" { default_mode = mode.write }
root "work" {
  path = "work"
  deny = preset.secrets
}
sandbox "go" { toolchains = ["go"] }
mode "write" { exec = "on" }

upstream "gopls" {
  exec {
    argv    = [%q, "mcp"]
    dir     = root.work
    sandbox = sandbox.go
  }
}
tool "go_search" {
  upstream = upstream.gopls
  annotations { read_only = true }
}
tool "go_diagnostics" {
  upstream = upstream.gopls
  param "files" { type = list(path) }
  annotations { read_only = true }
}
`

func TestGoplsSeesAFileThatWasSavedBetweenCalls(t *testing.T) {
	t.Parallel()
	gopls, err := exec.LookPath("gopls")
	if err != nil {
		lacking(t, "gopls: go install golang.org/x/tools/gopls@v0.23.0")
	}
	inBothEras(t, func(t *testing.T, protocol string) {
		l := gateway(t, lockedBinary(t, fmt.Sprintf(goplsPolicy, gopls)),
			"work/go.mod", "module sum\n\ngo 1.24\n", "work/sum.go", "package sum\n\nfunc Needle() int { return 1 }\n", "work/.env", "hunter2")
		l.protocol = protocol
		s := l.start(t)
		const file = `{"files":["sum.go"]}`
		expect(t, s.call("go_search", `{"query":"Needle"}`), "", "Needle", l.dir+"/work/sum.go")
		expect(t, s.call("go_diagnostics", file), "No diagnostics")
		expect(t, s.call("go_diagnostics", `{"files":[".env"]}`), "Refused (path)")

		plant(t, l.dir, "work/sum.go", "package sum\n\nfunc Needle() int { return inPlace }\n")
		expect(t, s.call("go_diagnostics", file), "", "undefined: inPlace")
		saveByRename(t, l.dir+"/work/sum.go", "package sum\n\nfunc Needle() int { return renamed }\n")
		expect(t, s.call("go_diagnostics", file), "", "undefined: renamed")
		plant(t, l.dir, "work/new.go", "package sum\n\nconst renamed = 2\n")
		expect(t, s.call("go_diagnostics", file), "No diagnostics")
	})
}
