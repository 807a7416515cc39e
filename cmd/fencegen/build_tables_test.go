package main

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

func TestBuildListsOnlyTheTablesThatHaveARow(t *testing.T) {
	const (
		tools = `
tool "read_file" {}
tool "write_file" {}
`
		offers = `
resource "runbooks" {
  root = root.docs
  glob = "on\tcall/*.md"
}
prompt "triage" {
  description = "d"
  text        = "${param.service}: ${param.alert}"
  param "service" { type = string }
  param "alert" { type = string }
}
prompt "hand_over" {
  description = "d"
  text        = "Sum up the shift."
}
`
		toolLines = `
  TOOL         readonly (default)   write
  read_file    reads                reads
  write_file   stub                 writes
`
		offerLines = `
  RESOURCE   files
  runbooks   "on\tcall/*.md" in root docs

  PROMPT      parameters
  triage      service, alert
  hand_over   none
`
		start = `
server "oncall" {}
root "docs" { path = "." }
mode "readonly" {}
mode "write" { write = [root.docs] }
`
	)
	for blocks, want := range map[string]string{
		"":             "",
		tools:          toolLines,
		offers:         offerLines,
		tools + offers: toolLines + offerLines,
	} {
		config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(start + blocks)}})
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := printTables(&got, config.Builds[0].Policy); err != nil {
			t.Fatal(err)
		}
		if got.String() != want {
			t.Errorf("got:\n%s\nwant:\n%s", &got, want)
		}
	}
}
