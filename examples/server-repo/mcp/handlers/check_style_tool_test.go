package handlers_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/style/glossary"
	"example.com/style/mcp/handlers"
	"example.com/style/mcp/handlers/handlerstest"
)

func TestCheckStyleFindsWords(t *testing.T) {
	s := handlerstest.Start(t, handlerstest.Options{
		Handlers: handlers.WithGlossary(glossary.Glossary{"whilst": "while"}),
	})
	s.WriteFile("docs", "guide.md", "Hello.\nWait whilst it runs.\n")

	out, err := s.CallCheckStyle(t.Context(), handlerstest.Args{"file": "guide.md"})
	want := []handlers.CheckStyleOutputFindings{{Line: 2, Word: "whilst", Better: "while"}}
	if err != nil || !slices.Equal(out.Findings, want) {
		t.Errorf("got %v, %v, want %v", out.Findings, err, want)
	}
}

func TestCheckStyleStopsAtTheLimitOfItsEnvironment(t *testing.T) {
	for environment, want := range map[string]int{"dev": 100, "prod": 20} {
		s := handlerstest.Start(t, handlerstest.Options{Environment: environment})
		s.WriteFile("docs", "long.md", strings.Repeat("We utilize it.\n", 150))

		out, err := s.CallCheckStyle(t.Context(), handlerstest.Args{"file": "long.md"})
		if err != nil || len(out.Findings) != want {
			t.Errorf("%s: got %d findings, %v, want %d", environment, len(out.Findings), err, want)
		}
	}
}

func TestCheckStyleReadsNoSecret(t *testing.T) {
	s := handlerstest.Start(t, handlerstest.Options{})
	s.WriteFile("docs", ".env", "TOKEN=utilize\n")

	_, err := s.CallCheckStyle(t.Context(), handlerstest.Args{"file": ".env"})
	if handlerstest.Refused(err) != "path" {
		t.Errorf("got %v, want a refusal of the path", err)
	}
}
