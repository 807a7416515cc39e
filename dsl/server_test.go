package dsl

import "testing"

func TestRuntimeIsCopiedUnlessItIsImported(t *testing.T) {
	for attribute, want := range map[string]bool{``: false, `runtime = "copy"`: false, `runtime = "import"`: true} {
		config, err := parseText(`server "s" { ` + attribute + ` }`)
		if err != nil || config.ImportsRuntime != want {
			t.Errorf("%q: got %+v, %v", attribute, config, err)
		}
	}
	problems := problemsOf(t, `server "s" { runtime = "imports" }`)
	if len(problems) != 1 || problems[0].Detail != `Did you mean "import"?` {
		t.Errorf("got %+v", problems)
	}
}
