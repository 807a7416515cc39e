package policy

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParseArguments(t *testing.T) {
	tool := &Tool{Name: "read", Builtin: "read_file"}
	for raw, want := range map[string]string{
		`{"path":"a","head":null}`:          "",
		`{"path":"a","head":2.0}`:           "",
		`{"path":"\ud83d\ude00 \\ud800"}`:   "",
		``:                                  `"path" is required`,
		`null`:                              `"path" is required`,
		`[]`:                                "the arguments must be an object, not an array",
		`{"path":null}`:                     `"path" must be a string, not null`,
		`{"PATH":"a"}`:                      `"PATH" is not a parameter; the parameters are path, head`,
		`{"path":"a","p\u0061th":"b"}`:      `"path" is given twice`,
		`{"head":null,"head":1,"path":"a"}`: `"head" is given twice`,
		`{"path":"a","head":"3"}`:           `"head" must be an integer, not a string`,
		`{"path":"a","head":1.5}`:           `"head" must be an integer, not the number 1.5`,
		`{"path":"a","head":1e999999999}`:   `"head" must be an integer`,
		`{"path":"a","head":9223372036854775808}`: `"head" must be an integer`,
		`{"path":"a","head":-1}`:                  `"head" must be at least 1`,
		`{"path":"\ud800"}`:                       "must be valid Unicode",
		"{\"path\":\"\xff\"}":                     "must be valid Unicode",
		`{"path":"a"} {}`:                         "one valid JSON value",
		`{"path":"a"`:                             "one valid JSON value",
	} {
		_, refusal := tool.ParseArguments([]byte(raw))
		switch {
		case want == "" && refusal != nil:
			t.Errorf("%s: %v", raw, refusal)
		case want != "" && (refusal == nil || refusal.Reason != ReasonArgument || !strings.Contains(refusal.Cause, want)):
			t.Errorf("%s: got %v, want %s", raw, refusal, want)
		}
	}
}

func TestLargeIntegersAreExact(t *testing.T) {
	arguments, refusal := (&Tool{Builtin: "read_file"}).ParseArguments([]byte(`{"path":"a","head":9007199254740993}`))
	if refusal != nil || arguments.Fields["head"].Text != "9007199254740993" {
		t.Fatalf("got %+v, %v", arguments, refusal)
	}
	if (&Param{Name: "n", Type: TypeInteger, Max: "9007199254740992"}).Check("9007199254740993") == nil {
		t.Error("the maximum was compared as a float")
	}
}

// What the strict parse admits, an ordinary decoder reads the same way.
func FuzzArguments(f *testing.F) {
	f.Add(`{"path":"a\u00e9\ud83d\ude00","edits":[{"oldText":"a\n","newText":"","replaceAll":true}],"dryRun":null}`)
	f.Add(`{"path":"a","edits":[],"PATH":"b"} `)
	tool := &Tool{Name: "edit", Builtin: "edit_file"}
	f.Fuzz(func(t *testing.T, raw string) {
		if ValidJSON([]byte(raw)) != (json.Valid([]byte(raw)) && !NestsTooDeep([]byte(raw))) {
			t.Fatal("the two scanners disagree")
		}
		arguments, refusal := tool.ParseArguments([]byte(raw))
		if refusal != nil {
			return
		}
		var want struct {
			Path  string
			Edits []struct{ OldText, NewText string }
		}
		edits := arguments.Fields["edits"].Items
		if err := json.Unmarshal([]byte(raw), &want); err != nil || len(arguments.Paths) != 1 || arguments.Paths[0].Text != want.Path || len(edits) != len(want.Edits) {
			t.Fatalf("got %+v, want %+v, %v", arguments, want, err)
		}
		for i, edit := range edits {
			if edit.Fields["oldText"].Text != want.Edits[i].OldText || edit.Fields["newText"].Text != want.Edits[i].NewText {
				t.Errorf("edit %d differs from %+v", i, want.Edits[i])
			}
		}
	})
}

func TestListsInsideListsAreBoundedTogether(t *testing.T) {
	cells := Param{Name: "cells", Type: TypeInteger, List: true}
	tool := &Tool{Handler: &Handler{}, Params: []Param{{Name: "rows", Type: TypeObject, List: true, Fields: []Param{cells}}}}
	row := `{"cells":[1` + strings.Repeat(",1", 9_998) + `]}`
	table := func(rows int) string { return `{"rows":[` + row + strings.Repeat(","+row, rows-1) + `]}` }
	if _, refusal := tool.ParseArguments([]byte(table(24))); refusal != nil {
		t.Error(refusal)
	}
	_, refusal := tool.ParseArguments([]byte(table(26)))
	if refusal == nil || refusal.Cause != "the arguments must have at most 250000 values in all" {
		t.Errorf("got %v", refusal)
	}
}
