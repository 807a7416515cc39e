package handlers_test

import (
	"testing"

	"mcp.local/kit/handlers/handlerstest"
)

func TestReadyAndClose(t *testing.T) {
	t.Setenv("CLOSE", "fail")
	s := handlerstest.Start(t, handlerstest.Options{Secrets: map[string]string{"api": "key"}})
	if err := s.Ready(t.Context()); err != nil {
		t.Error(err)
	}
	s.CallBecome(t.Context(), handlerstest.Args{"how": "failing"})
	if err := s.Ready(t.Context()); err == nil || err.Error() != "hello refuses key" {
		t.Errorf("Ready gives %v", err)
	}
	if err := s.Close(); err == nil || err.Error() != "cannot flush with key" {
		t.Errorf("Close gives %v", err)
	}
	if _, err := s.CallWork(t.Context(), handlerstest.Args{"milliseconds": 0}); err == nil {
		t.Error("a method runs after Close")
	}
}

// This test must fail.
func TestCloseFailsAtTheEnd(t *testing.T) {
	t.Setenv("CLOSE", "fail")
	handlerstest.Start(t, handlerstest.Options{})
}
