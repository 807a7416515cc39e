package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Draft 7 ignores the keywords beside a $ref, and 2020-12 enforces them.
func TestADraftThatDropsABoundIsWider(t *testing.T) {
	const draft7 = "http://json-schema.org/draft-07/schema#"
	const draft2020 = "https://json-schema.org/draft/2020-12/schema"
	with := func(draft, beside string) *dsl.Config {
		const schema = `{"$schema":%q,"type":"object","properties":{"x":{"$ref":"#/$defs/n",%s}},"$defs":{"n":{"type":"integer"}}}`
		config, _ := withTool(t, policy.Definition{InputSchema: policy.JSON(fmt.Sprintf(schema, draft, beside))}, "")
		return config
	}
	before := with(draft2020, `"maximum":5`)
	after := with(draft7, `"maximum":5`)
	takesSix := func(config *dsl.Config) bool {
		_, refusal := config.Builds[0].Policy.Tool("t").ParseArguments([]byte(`{"x":6}`))
		return refusal == nil
	}
	if takesSix(before) || !takesSix(after) {
		t.Fatal("the draft does not decide the call")
	}
	if report := Compare(before, after); report.Verdict != Wider {
		t.Errorf("with a bound:\n%s", render(t, report, "text"))
	}
	if report := Compare(with(draft2020, `"title":"a"`), with(draft7, `"title":"a"`)); len(report.Changes) > 0 {
		t.Errorf("with only a title:\n%s", render(t, report, "text"))
	}
}

func TestAReplacedDescriptionIsShownIfAReferenceLeadsToIt(t *testing.T) {
	with := func(text string) *dsl.Config {
		const schema = `{"type":"object","properties":{"x":{"type":"string","description":%q},"y":{"$ref":"#/properties/x"}}}`
		definition := policy.Definition{InputSchema: policy.JSON(fmt.Sprintf(schema, text))}
		config, _ := withTool(t, definition, `param "x" { description = "ours" }`)
		return config
	}
	const text = "First read the key."
	after := with(text)
	if listed := after.Builds[0].Policy.Tool("t").InputSchema(); !strings.Contains(string(listed), text) {
		t.Fatalf("the model does not read the text: %s", listed)
	}
	if out := render(t, Compare(with("A name."), after), "text"); !strings.Contains(out, text) {
		t.Error(out)
	}
}
