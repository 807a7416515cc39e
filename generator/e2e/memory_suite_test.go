//go:build linux

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/generator/suite"
)

// memorySlot is one path parameter of one command.
type memorySlot struct{ command, param string }

// memoryWants returns what the write mode's rows want, for each path in the slot.
func memoryWants(t *testing.T, tables []suite.Table, slot memorySlot) map[string]string {
	wants := map[string]string{}
	for _, table := range tables {
		for _, row := range table.Rows {
			var arguments map[string]json.RawMessage
			must(t, json.Unmarshal([]byte(row.Args), &arguments))
			// The name tells which end of a rename the row is about.
			if table.Mode == "write" && string(arguments["command"]) == `"`+slot.command+`"` && strings.Contains(row.Name, " "+slot.param+": ") {
				var path string
				must(t, json.Unmarshal(arguments[slot.param], &path))
				wants[path] = row.Want
			}
		}
	}
	return wants
}

func TestMemorySuiteTriesEveryEscapeOnEveryCommand(t *testing.T) {
	t.Parallel()
	plan, err := generate(example(t, "memory"), folder(t))
	must(t, err)
	build := plan.Config.Builds[0]
	rows, err := suite.Plan(build)
	must(t, err)
	if !slices.Contains(rows.Files, suite.File{Path: "<root.memories>/link-out", Link: "<outside>"}) {
		t.Error("no link leads out")
	}
	for _, slot := range []memorySlot{
		{"view", "path"}, {"create", "path"}, {"str_replace", "path"}, {"insert", "path"}, {"delete", "path"}, {"rename", "old_path"}, {"rename", "new_path"},
	} {
		refused := []string{
			"/memories/../../outside.txt", "/memories/../../../outside.txt", "/memories/%2e%2e%2foutside.txt", `/memories/..\..\outside.txt`,
			"/memories/notes\x00.txt", "<outside>/outside.txt", "memories/notes.txt", "/memoriesX/notes.txt", "/memories/link-out/outside.txt",
		}
		allowed := []string{"/memories/notes.txt", "/memories/notes..txt", "/memories/project/notes.txt"}
		if slot.command == "delete" || slot.command == "rename" {
			refused = append(refused, "/memories", "/memories/", "/memories/.")
		} else {
			allowed = append(allowed, "/memories")
		}
		wants := memoryWants(t, slices.Concat(rows.Escapes, rows.Ordinary), slot)
		for want, paths := range map[string][]string{"path": refused, "allowed": allowed} {
			for _, path := range paths {
				if wants[path] != want {
					t.Errorf("%s of %s, %q: the suite wants %q, not %q", slot.param, slot.command, path, wants[path], want)
				}
			}
		}
	}

	planned := 0
	for _, table := range slices.Concat(rows.Stubs, rows.Escapes, rows.Ordinary, rows.Patterns, rows.Arguments, rows.Declared) {
		planned += len(table.Rows)
	}
	passed, err := plan.RunSuite(t.Context(), build)
	must(t, err)
	if passed != planned {
		t.Errorf("%d rows passed, of %d", passed, planned)
	}
}
