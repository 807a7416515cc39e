package waiver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

func parsePolicy(t *testing.T, sources ...dsl.Source) *dsl.Config {
	t.Helper()
	config, err := dsl.Parse(sources)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestRead(t *testing.T) {
	const policy = `server "s" {}
import "acme" { source = "../acme" }
# lint:allow one, TWO: both   are fine
# Another comment.
root "work" {
  path = "/work" // lint:allow three - it is ours
  /* lint:allow four over
     two lines */
  deny = ["a # lint:allow five in a string"]
}
# lint:allow six

tool "read" { builtin = "read_file" }
`
	const imported = "# lint:allow seven for every team\nlocals { deny = [] }\n"
	config := parsePolicy(t,
		dsl.Source{Name: "team/fence.hcl", Data: []byte(policy)},
		dsl.Source{Name: "acme/deny.hcl", Data: []byte(imported), Import: "acme"},
	)
	var got []string
	for _, w := range Read(config) {
		got = append(got, fmt.Sprintf("%s:%d for %d: %s %q", w.At.Filename, w.At.Start.Line, w.CodeLine, w.Rule, w.Reason))
	}
	want := []string{
		`team/fence.hcl:3 for 5: one "both are fine"`,
		`team/fence.hcl:3 for 5: two "both are fine"`,
		`team/fence.hcl:6 for 6: three "it is ours"`,
		`team/fence.hcl:7 for 9: four "over two lines"`,
		`team/fence.hcl:11 for 0: six ""`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
