package generator

import (
	"os"
	"strings"
	"testing"
)

// wantWarnings requires one warning with each text, and handlers that fit.
func (o outFolder) wantWarnings(plan *Plan, want ...string) {
	o.Helper()
	loaded, err := plan.LoadHandlers(o.Context())
	o.must(err)
	if misfits := plan.Misfits(loaded); len(misfits) > 0 {
		o.Errorf("the handlers do not fit: %q", misfits)
	}
	got := plan.Warnings(loaded)
	if len(got) != len(want) {
		o.Fatalf("got %q, want %q", got, want)
	}
	for i := range want {
		if !strings.Contains(got[i], want[i]) {
			o.Errorf("got %q, want %q", got[i], want[i])
		}
	}
}

func TestAMethodThatIsAlmostCloseOrReadyGetsAWarning(t *testing.T) {
	t.Parallel()
	const start = "package handlers\nimport \"context\"\nvar _ context.Context\n"
	o := newOutFolder(t)
	plan := o.generate(notes + inGo("count"))
	o.write("handlers/more.go", start+"func (*Handlers) Close() error { return nil }\nfunc (Handlers) Ready(context.Context) (err error) { return }")
	o.wantWarnings(plan)
	o.write("handlers/more.go", start+"func (*Handlers) Close() {}\nfunc (*Handlers) Ready() error { return nil }")
	o.wantWarnings(plan, "more.go:4:18: the server does not call this Close", "func (h *Handlers) Ready(ctx context.Context) error")

	o.write("handlers/more.go", start)
	o.wantWarnings(o.generate(notes + inGo("count", "close", "ready")))
}

func TestAFolderOfTheUsersIsLeftAlone(t *testing.T) {
	t.Parallel()
	policy := notes + inGo("count") + `variable "v" { default = 1 }`
	o := newOutFolder(t)
	o.write("handlers/handlerstest/own.go", "package own\n")
	o.write("handlers/settings", "A file.\n")
	o.wantWarnings(o.generate(policy), "package settings is not generated", "package handlerstest is not generated")
	if entries, _ := os.ReadDir(o.path("handlers/handlerstest")); len(entries) != 1 || strings.Contains(o.read(manifestFile), "handlerstest") {
		t.Errorf("the folder holds %v, or is in the manifest", entries)
	}
	// Without a variable or a secret, nothing is missed.
	o.wantWarnings(o.generate(notes+inGo("count")), "package handlerstest")

	o.must(os.RemoveAll(o.path("handlers/handlerstest")))
	o.must(os.Remove(o.path("handlers/settings")))
	o.generate(policy)
	// A file that the user adds later does not take the folder back.
	o.write("handlers/handlerstest/helper.go", "package handlerstest\n")
	o.wantWarnings(o.generate(policy))
	if !strings.Contains(o.read(handlerstestFile), "CallCount") || !strings.Contains(o.read(settingsFile), "VarV") {
		t.Error("the packages are not generated")
	}

	o.generate(notes)
	if _, err := os.Stat(o.path(handlerstestFile)); err == nil {
		t.Error("the test package outlasts the last tool in Go")
	}
}
