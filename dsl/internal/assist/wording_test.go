package assist

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// attributesWhere returns the sorted names, such as "root.path", of the attributes of which a fact holds.
func attributesWhere(blocks []dsl.Block, holds func(*dsl.Block, dsl.Attribute) bool) []string {
	var names []string
	for _, b := range blocks {
		for _, a := range b.Attributes {
			if holds(&b, a) {
				names = append(names, b.Name+"."+a.Name)
			}
		}
		names = append(names, attributesWhere(b.Blocks, holds)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestTheWordingOfHelpStillGivesTheFacts(t *testing.T) {
	unfitFor := func(label string) func(*dsl.Block, dsl.Attribute) bool {
		return func(b *dsl.Block, a dsl.Attribute) bool { return !fitsLabel(b, label, a) }
	}
	for _, test := range []struct {
		fact  string
		holds func(*dsl.Block, dsl.Attribute) bool
		want  string
	}{
		{
			fact:  "is required",
			holds: isRequired,
			want: "exec.argv http.url import.source oidc.audience oidc.issuer output.type param.type " +
				"prompt.description prompt.text resource.glob resource.root root.path secret.env " +
				"state.dsn_env store.bucket store.dsn_env store.path test.expect test.tool",
		},
		{
			fact:  "takes patterns",
			holds: func(_ *dsl.Block, a dsl.Attribute) bool { return takesPatterns(&a) },
			want:  "ceiling.deny ceiling.protect root.deny root.ignore root.protect",
		},
		{fact: "is not for sqlite", holds: unfitFor("sqlite"), want: "store.bucket store.dsn_env store.prefix"},
		{fact: "is not for postgres", holds: unfitFor("postgres"), want: "store.bucket store.path store.prefix"},
		{fact: "is not for s3", holds: unfitFor("s3"), want: "store.dsn_env store.path"},
	} {
		if got := strings.Join(attributesWhere(anyFile().Blocks, test.holds), " "); got != test.want {
			t.Errorf("language.go reads %q from the help of each attribute:\n got %s\nwant %s", test.fact, got, test.want)
		}
	}
}
