package dsl

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The accent is a combining mark, which HCL would join to its letter.
const promptPolicy = `server "s" {}
locals { team = "cafe` + "\u0301" + `" }
root "work" { path = "/work" }
resource "docs" {
  root = root.work
  glob = "*.md"
}
prompt "triage" {
  description = "d"
  text        = <<-END
    For ${local.team}: ${param.service}
      costs $${5}
  END
  attach = ["docs:///${param.service}.md", param.more]
  param "service" { type = string }
  param "more" {
    type     = string
    optional = true
  }
}
`

func TestAPromptsTextIsCompiledIntoPieces(t *testing.T) {
	saved := map[string]string{
		"plain":        promptPolicy,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(promptPolicy, "\n", "\r\n"),
	}
	for name, text := range saved {
		config, err := parseText(text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		prompt := config.Builds[0].Policy.Prompt("triage")
		wantText := policy.Word{{Text: "For cafe\u0301: "}, {Param: "service"}, {Text: "\n  costs ${5}\n"}}
		if diff := cmp.Diff(wantText, prompt.Text); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		wantAttach := []policy.Word{{{Text: "docs:///"}, {Param: "service"}, {Text: ".md"}}, {{Param: "more"}}}
		if diff := cmp.Diff(wantAttach, prompt.Attach); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
