package policy

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

var triage = Prompt{
	Name: "triage",
	Params: []Param{
		{Name: "service"},
		{Name: "hours", Type: TypeInteger, Default: "1", Max: "24"},
		{Name: "more", Optional: true},
	},
	Text:   Word{{Param: "service"}, {Text: " for "}, {Param: "hours"}, {Text: "h"}, {Param: "more"}},
	Attach: []Word{{{Text: "books:///"}, {Param: "service"}, {Text: ".md"}}, {{Param: "more"}}},
}

func TestAPromptIsFilledInFromStrings(t *testing.T) {
	cases := []struct {
		sent map[string]string
		text string
		uris []string
	}{
		{sent: map[string]string{"service": "db", "hours": "", "more": ""}, text: "db for 1h", uris: []string{"books:///db.md"}},
		{sent: map[string]string{"service": "7", "hours": "12"}, text: "7 for 12h", uris: []string{"books:///7.md"}},
		{
			sent: map[string]string{"service": "../${param.hours}", "more": "books:///a/b.md"},
			text: "../${param.hours} for 1hbooks:///a/b.md",
			uris: []string{"books:///..%2F$%7Bparam.hours%7D.md", "books:///a/b.md"},
		},
	}
	for _, c := range cases {
		arguments, refusal := new(Policy).PromptTool(&triage).ParseArguments(triage.ArgumentsFrom(c.sent))
		if refusal != nil {
			t.Fatalf("%v: %v", c.sent, refusal)
		}
		if got := triage.Render(arguments.Texts()); got != c.text {
			t.Errorf("%v gives %q, want %q", c.sent, got, c.text)
		}
		if diff := cmp.Diff(c.uris, triage.Attachments(arguments.Texts())); diff != "" {
			t.Errorf("%v: %s", c.sent, diff)
		}
	}
}

func TestAPromptsArgumentsAreChecked(t *testing.T) {
	sent := map[string]map[string]string{
		"a blank required value": {"service": ""},
		"too large a number":     {"service": "db", "hours": "25"},
		"no number":              {"service": "db", "hours": `1, "more": "x"`},
		"an unknown name":        {"service": "db", "other": ""},
	}
	for name, arguments := range sent {
		_, refusal := new(Policy).PromptTool(&triage).ParseArguments(triage.ArgumentsFrom(arguments))
		if refusal == nil || refusal.Reason != ReasonArgument {
			t.Errorf("%s: %v", name, refusal)
		}
	}
}
