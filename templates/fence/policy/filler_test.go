package policy

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// given returns the names of the arguments that a call keeps, or the cause of its refusal.
func given(tool *Tool, raw string) string {
	arguments, refusal := tool.ParseArguments([]byte(raw))
	if refusal != nil {
		return refusal.Cause
	}
	names := slices.Sorted(maps.Keys(arguments.Fields))
	for _, path := range arguments.Paths {
		names = append(names, path.Name+"="+path.Text)
	}
	return strings.Join(names, " ")
}

func TestAFillerThatABuiltinCannotUseIsAbsent(t *testing.T) {
	const fillers = `"old_path":"","new_path":"","view_range":[0,0],"old_str":"","new_str":"","insert_line":0,"insert_text":""`
	for _, tt := range []struct{ builtin, raw, want string }{
		{"memory", `{"command":"create","path":"/m/a","file_text":"",` + fillers + `}`, "command file_text path path=/m/a"},
		{"memory", `{"command":"rename","path":"","view_range":[],"old_path":"a","new_path":"b"}`, "command new_path old_path old_path=a new_path=b"},
		{"memory", `{"command":"insert","path":"a","insert_line":0,"insert_text":""}`, "command insert_line insert_text path path=a"},
		{"memory", `{"command":"delete","path":"a","old_path":"b"}`, `"old_path" is not for delete, which takes path`},
		{"memory", `{"command":"delete","path":"a","view_range":[0,1]}`, `"view_range" is not for delete, which takes path`},
		{"read_text_file", `{"path":"a","head":0,"tail":3,"offset":0,"limit":0}`, "path tail path=a"},
		{"read_text_file", `{"path":"a","head":""}`, `"head" must be an integer, not a string`},
		{"list_directory_with_sizes", `{"path":"a","sortBy":""}`, "path sortBy path=a"},
		{"inspect_workspace", `{"subdir":""}`, "subdir subdir=."},
	} {
		if got := given(&Tool{Builtin: tt.builtin}, tt.raw); got != tt.want {
			t.Errorf("%s %s: got %s, want %s", tt.builtin, tt.raw, got, tt.want)
		}
	}
}

func TestAPolicysOwnParameterHasNoFillers(t *testing.T) {
	tool := &Tool{Handler: &Handler{}, Params: []Param{{Name: "n", Type: TypeInteger, Optional: true, Min: "1"}}}
	if got := given(tool, `{"n":0}`); got != `"n" must be at least 1` {
		t.Errorf("got %s", got)
	}
}

func TestIgnoredArgumentsAreDroppedOnlyAtTheTop(t *testing.T) {
	tool := &Tool{Builtin: "edit_file", IgnoreArguments: []string{"toolCallId"}}
	for raw, want := range map[string]string{
		`{"toolCallId":"x","path":"a","edits":[]}`:                            "dryRun edits path path=a",
		`{"path":"a","toolCallId":{"path":"b","c":[{},[1,"]"]]},"edits":[]}`:  "dryRun edits path path=a",
		`{"path":"a","edits":[],"toolCallId":null}`:                           "dryRun edits path path=a",
		`{"path":"a","edits":[],"toolcallid":"x"}`:                            `"toolcallid" is not a parameter`,
		`{"path":"a","edits":[{"oldText":"a","newText":"b","toolCallId":1}]}`: `"edits[0].toolCallId" is not a parameter`,
	} {
		if got := given(tool, raw); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}
