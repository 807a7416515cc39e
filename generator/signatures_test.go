package generator

import (
	"strings"
	"testing"
)

func TestMisfits(t *testing.T) {
	t.Parallel()
	const (
		holder = "type Handlers struct{}\n"
		maker  = "func New(context.Context) (*Handlers, error) { return nil, nil }\n"
		count  = "func (*Handlers) Count(context.Context, CountArgs) (r Result, err error) { return }\n"
		right  = "Make it:\n  func (h *Handlers) Count(ctx context.Context, in CountArgs) (Result, error)"
	)
	o := newOutFolder(t)
	plan := o.generate(notes + inGo("count"))
	o.write("handlers/count_tool.go", "package handlers\n")
	for _, c := range []struct{ name, code, want string }{
		{"embedded, by value, with aliases", "type Handlers struct{ inner }\ntype inner struct{}\ntype reply = Result\ntype scope = context.Context\n" + maker +
			"func (inner) Count(scope, CountArgs) (r reply, err error) { return }", ""},
		{"no method", holder + maker, `handlers: tool "count" (policy.hcl:5) needs the method Count, which is missing. Add:` + "\n  func (h *Handlers) Count("},
		{"arguments by pointer", holder + maker + strings.Replace(count, "CountArgs", "*CountArgs", 1), right},
		{"another result", holder + maker + strings.Replace(count, "Result", "string", 1), `handlers.go:5:18: tool "count"`},
		{"a field", "type Handlers struct{ Count int }\n" + maker, right},
		{"no New", holder + count, "New, which is missing. Add:\n  func New(ctx context.Context) (*Handlers, error)"},
		{"another New", holder + count + "func New() *Handlers { return nil }", "New, which has the wrong signature"},
		{"no type", "var _ context.Context", "the type Handlers is missing"},
		{"a removed tool", holder + maker + count + "func (*Handlers) Sum(context.Context, SumArgs) (o SumOutput, err error) { return }",
			"handlers.go:6:39: undefined: SumArgs\n  The policy no longer has that tool"},
		{"a generated name", holder + maker + count + "type Result int", "handlers.go:6:6: the name Result is generated"},
	} {
		o.write("handlers/handlers.go", "package handlers\nimport \"context\"\n"+c.code)
		loaded, err := plan.LoadHandlers(t.Context())
		o.must(err)
		if got := plan.Misfits(loaded); len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, want only %q", c.name, got, c.want)
		}
	}
}
