package generator

import (
	"go/constant"
	"go/token"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestALongSchemaHasALineForEachMember(t *testing.T) {
	t.Parallel()
	const schema = policy.JSON(`{"properties":{"head":{"description":"How many lines, from the top.","type":"number"},` +
		`"path":{"type":"string"}},"required":["path"],"type":"object"}`)
	want := strings.Join([]string{
		`""`,
		`"{"`,
		"`" + `"properties":{` + "`",
		"`" + `"head":{"description":"How many lines, from the top.","type":"number"},` + "`",
		"`" + `"path":{"type":"string"}` + "`",
		`"},"`,
		"`" + `"required":["path"],` + "`",
		"`" + `"type":"object"` + "`",
		`"}"`,
	}, " +\n")
	if got := lockedText(reflect.ValueOf(schema)); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// The compiler's own evaluation says what the code means.
func FuzzLockedTextKeepsItsBytes(f *testing.F) {
	long := strings.Repeat("a word ", 30)
	f.Add("")
	f.Add("a\\\ufe0e\U000e0100\u3164")
	f.Add("One.\r\n\nTwo `and` \"three\" \u202e\xff\n" + long)
	f.Add(`{"a":["` + long + `",{},[]],"b":{"c":"` + long + `"}}`)
	f.Add("{ \"a\" : [ 1 , \"" + long + "\" ] ,\n\"b\" : null } ")
	f.Add(`{"a":"` + long)
	f.Add(strings.Repeat("line\n", 3*mostLines))
	f.Fuzz(func(t *testing.T, text string) {
		for _, field := range []reflect.Value{reflect.ValueOf(text), reflect.ValueOf(policy.JSON(text))} {
			code := lockedText(field)
			result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, code)
			if err != nil || constant.StringVal(result.Value) != text {
				t.Errorf("%q is written as %s: %v", text, code, err)
			}
		}
	})
}

// A shared variable would let a branch that adds a root widen an upstream that another branch adds.
func TestAnUpstreamsRootsAreSpelledOut(t *testing.T) {
	t.Parallel()
	config := upstreamsConfig(t)
	if code := policyStatements(config.Builds[0].Policy, toolListsOf(config)); strings.Contains(code, "defaultRoots") {
		t.Errorf("an upstream's tool has the default roots:\n%s", code)
	}
}

// A run of variation selectors can carry a whole message that only a model reads.
func TestCharactersWithNoShapeAreShownToAReviewer(t *testing.T) {
	t.Parallel()
	const shapeless = "\ufe01\U000e0100\u3164\u115f\u2800\u034f"
	for _, text := range []string{"plain" + shapeless, `"quoted"` + shapeless} {
		for place, written := range map[string]string{
			"a Go string":  lockedText(reflect.ValueOf(text)),
			"a Go comment": comment(text),
			"POLICY.md":    markdown.Code(text),
		} {
			if strings.ContainsAny(written, shapeless) {
				t.Errorf("%s hides characters: %+q", place, written)
			}
		}
	}
}
