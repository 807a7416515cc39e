package lsp

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// These tests count allocations, which unlike time do not depend on the machine.

// serverWith returns a server that has these files open, in the folder of an editor.
func serverWith(e *editor, files map[string]string) *server {
	s := newServer(io.Discard)
	for name, text := range files {
		s.setText(textDocument{URI: e.uri(name)}, []byte(text))
	}
	return s
}

func TestTheCostOfACheckIsLinearInTheOpenPolicies(t *testing.T) {
	e := start(t, map[string]string{"base/words.hcl": `locals { words = "a" }`})
	costOf := func(policies int) float64 {
		files := map[string]string{}
		for i := range policies {
			// With no server block, each might be a folder that another imports.
			files[fmt.Sprintf("team%d/policy.hcl", i)] = `import "base" { source = "../base" }`
		}
		s := serverWith(e, files)
		return testing.AllocsPerRun(1, func() { s.check(s.documents) })
	}
	if growth := costOf(40) / costOf(10); growth > 6 {
		t.Errorf("4 times the policies cost %.1f times as much", growth)
	}
}

func TestAHugeFileCostsNoMoreThanTheLargestPolicy(t *testing.T) {
	e := start(t, nil)
	costOf := func(size int) float64 {
		line := "a = 1 # " + strings.Repeat("-", 200) + "\n"
		files := map[string]string{"data.hcl": strings.Repeat(line, size/len(line))}
		return testing.AllocsPerRun(1, func() {
			s := serverWith(e, files)
			s.check(s.documents)
		})
	}
	if growth := costOf(4*int(dsl.MaxSize)) / costOf(int(dsl.MaxSize)); growth > 2 {
		t.Errorf("it costs %.1f times as much", growth)
	}
}

func TestOnlyHoverCompilesThePolicy(t *testing.T) {
	e := start(t, nil)
	s := serverWith(e, map[string]string{"policy.hcl": serverOnly})
	params := documentParams{TextDocument: textDocument{URI: e.uri("policy.hcl")}}
	s.complete(params)
	s.definition(params)
	if len(s.lastValid) != 0 {
		t.Error("completion or go to definition compiled it")
	}
	s.hover(params)
	if len(s.lastValid) != 1 {
		t.Error("hover did not compile it")
	}
}
