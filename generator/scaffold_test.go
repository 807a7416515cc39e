package generator

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func inGo(names ...string) (tools string) {
	for _, name := range names {
		tools += fmt.Sprintf("tool %q {\n  description = \"A tool.\"\n  handler {}\n  annotations { read_only = true }\n}\n", name)
	}
	return tools
}

func (o outFolder) wantScaffolds(policy string, want ...string) {
	o.Helper()
	var got []string
	for _, change := range o.generate(policy).Changes {
		if change.Scaffold {
			got = append(got, strings.TrimPrefix(change.Path, handlersFolder+"/"))
		}
	}
	if !slices.Equal(got, want) {
		o.Errorf("the scaffolds are %q, want %q", got, want)
	}
}

func TestNoLineOfTheUsersIsLost(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.wantScaffolds(notes+inGo("count")+dev, "handlers.go", "count_tool.go")
	o.edit("handlers/count_tool.go", `errors.New("count is not implemented yet")`, `errors.New("my own work")`)
	o.edit("handlers/handlers.go", "struct{}", "struct{ calls int }")
	o.write("cmd/notes-dev/mine_test.go", "package main\n")
	mine := map[string]string{}
	for _, step := range []struct {
		policy    string
		scaffolds []string
	}{
		{inGo("count", "sum") + dev, []string{"sum_tool.go"}},
		{inGo("count", "sum") + dev + prod, nil},
		{inGo("tally", "sum") + dev + prod, []string{"tally_tool.go"}},
		{inGo("tally", "sum") + `environment "test" {}` + "\n" + prod, nil},
		{inGo("tally") + prod, nil},
		{"", nil},
		{inGo("count", "sum", "tally") + dev, nil},
	} {
		for name, content := range o.snapshot() {
			if strings.HasSuffix(name, ".go") && !isGenerated([]byte(content)) {
				mine[name] = content + "\n// One more line of mine.\n"
				o.write(name, mine[name])
			}
		}
		o.wantScaffolds(notes+step.policy, step.scaffolds...)
		for name, content := range mine {
			if o.read(name) != content {
				t.Errorf("%s changed, with:\n%s", name, step.policy)
			}
		}
	}
	if len(mine) != 5 {
		t.Errorf("%d files were watched, want 5", len(mine))
	}
}

func TestScaffoldsOnlyWhatIsNotDeclared(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.write("handlers/all.go", `package handlers
type Handlers struct{ *embedded }
func (h Handlers) Moved() {}
func (e *embedded) Promoted(ctx context.Context, in PromotedArgs) (Result, error)
func (d *database) Search(query string)
func Plain() {}
`)
	o.write("handlers/all_test.go", "package handlers_test\nfunc (h *Handlers) Tested() {}\n")
	o.write("handlers/tool.go", "//go:build ignore\n\npackage main\n")
	o.write("handlers/emptied_tool.go", "package handlers\n")
	o.wantScaffolds(notes+inGo("moved", "promoted", "search", "plain", "tested", "emptied"), "search_tool.go", "plain_tool.go", "tested_tool.go")
}

func TestScaffoldNamesMeanNothingToGo(t *testing.T) {
	t.Parallel()
	newOutFolder(t).wantScaffolds(notes+inGo("run_test", "build-windows", "handlers", "user_Id", "user-id"),
		"handlers.go", "run_test_tool.go", "build_windows_tool.go", "handlers_tool.go", "user_id_tool.go", "user_id_tool2.go")
}

func TestUnclearHandlersStopARun(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{"package handlers\nfunc (": "mine.go:2", "package web\n": "is in package web"} {
		o := newOutFolder(t)
		o.write("handlers/mine.go", source)
		o.wantFailure(notes+inGo("count"), want)
	}
}
