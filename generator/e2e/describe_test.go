//go:build linux

package e2e

import (
	"os"
	"testing"
)

const describedPolicy = `
server "described" { default_mode = mode.write }
root "work" {
  path   = "work"
  create = true
}
root "rows" {
  mount = "/rows"
  store "sqlite" { path = "state/rows.db" }
}
mode "write" {
  write = [root.work, root.rows]
  exec  = "on"
}
audit { path = "logs/audit.jsonl" }
tool "memory" { roots = [root.rows] }
tool "build" {
  description = "Builds."
  roots       = [root.work]
  modes       = [mode.write]
  annotations { read_only = false }
  exec {
    argv        = ["true"]
    write_paths = ["~/cache"]
  }
}
`

func TestDescribeMakesNothingThatAStartMakes(t *testing.T) {
	t.Parallel()
	program := binary(t, describedPolicy)
	dir := folder(t)
	described, err := launch{argv: []string{program, "--describe"}, dir: dir}.command().CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, described)
	}
	made, err := os.ReadDir(dir)
	must(t, err)
	if len(made) > 0 {
		t.Errorf("--describe made %v", made)
	}

	launch{argv: []string{program}, dir: dir}.start(t)
	for _, name := range []string{"work", "state/rows.db", "logs/audit.jsonl", "cache"} {
		if _, err := os.Stat(dir + "/" + name); err != nil {
			t.Errorf("after a real start: %v", err)
		}
	}
}
