package handlers_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcp.local/kit/handlers"
	. "mcp.local/kit/handlers/handlerstest"
)

// want checks a reply by its start, whether or not it is an error.
func want(t *testing.T, start string) func(string, error) {
	return func(text string, err error) {
		t.Helper()
		if err != nil {
			text = err.Error()
		}
		if !strings.HasPrefix(text, start) || (err != nil) != (strings.HasPrefix(start, "Refused") || strings.HasPrefix(start, "Error")) {
			t.Errorf("got %q (error: %t), want %q", text, err != nil, start)
		}
	}
}

func TestPathsAndModes(t *testing.T) {
	s := Start(t, Options{})
	s.WriteFile("work", "sub/a.txt", "A")
	s.WriteFile("work", ".env", "canary")
	s.WriteFile("home", "n.txt", "N")
	want(t, "A")(s.CallRead(t.Context(), Args{"file": "sub/a.txt"}))
	want(t, "N")(s.CallRead(t.Context(), Args{"file": "~/notes/n.txt"}))
	want(t, "N")(s.CallRead(t.Context(), Args{"file": filepath.Join(s.Dir("home"), "n.txt")}))
	want(t, "Refused (path)")(s.CallRead(t.Context(), Args{"file": ".env"}))
	want(t, "Refused (path)")(s.CallRead(t.Context(), Args{"file": "REAL/work/real.txt"}))
	want(t, "Error: ")(s.CallRead(t.Context(), Args{"file": "real.txt"}))
	want(t, "Refused (argument)")(s.CallRead(t.Context(), nil))

	want(t, "Refused (mode)")(s.CallWriteFile(t.Context(), Args{"file": "sub/a.txt"}))
	writer := s.As(Caller{Mode: "write"})
	want(t, "Refused (path)")(writer.CallWriteFile(t.Context(), Args{"file": "kept.txt"}))
	want(t, "written")(writer.CallWriteFile(t.Context(), Args{"file": "sub/a.txt"}))
	if got := s.ReadFile("work", "sub/a.txt"); got != "new" {
		t.Errorf("the file holds %q", got)
	}
}

func TestCallers(t *testing.T) {
	s := Start(t, Options{})
	claims := map[string]any{"uid": "u7", "email": "a@example.com", "employee": true, "realm": map[string]any{"groups": []string{"x"}}}
	for want, caller := range map[string]Caller{
		"{  readonly []  []}": {},
		"{  write []  []}":    {Mode: "WRITE"},
		"{test-user https://login.example.com write [editor hr]  [people editors]}":   {Roles: []string{"hr", "editor"}},
		"{u7 https://login.example.com readonly [staff] a@example.com [x]}":           {Claims: claims},
		"{bo https://login.example.com readonly [hr staff] a@example.com [x people]}": {Subject: "bo", Claims: claims, Roles: []string{"hr"}},
	} {
		if got, err := s.As(caller).CallWho(t.Context(), nil); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v, want %s", got, err, want)
		}
	}
	if _, err := s.As(Caller{Subject: "stranger"}).CallWho(t.Context(), nil); Refused(err) != "scope" {
		t.Errorf("a caller with no role gets %v", err)
	}

	s.WriteFile("payroll", "pay.txt", "P")
	want(t, "P")(s.As(Caller{Roles: []string{"staff", "hr"}}).CallRead(t.Context(), Args{"file": "payroll/pay.txt"}))
	want(t, "Refused (path)")(s.As(Caller{Roles: []string{"staff"}}).CallRead(t.Context(), Args{"file": "payroll/pay.txt"}))

	editor := Caller{Roles: []string{"editor"}}
	want(t, "Refused (scope)")(s.As(editor).CallWriteFile(t.Context(), Args{"file": "b.txt"}))
	editor.Scopes = []string{"other", "files:write"}
	want(t, "written")(s.As(editor).CallWriteFile(t.Context(), Args{"file": "b.txt"}))
}

func TestApproval(t *testing.T) {
	s := Start(t, Options{})
	onlySeven := Caller{Approve: func(question string) bool { return question == "Allow close?\nticket: 7" }}
	want(t, "closed 7")(s.As(onlySeven).CallClose(t.Context(), Args{"ticket": 7}))
	want(t, "Refused (approval): the user did not approve")(s.As(onlySeven).CallClose(t.Context(), Args{"ticket": 8}))
	want(t, "Refused (approval): close needs")(s.CallClose(t.Context(), Args{"ticket": 7}))
}

func TestSettings(t *testing.T) {
	for environment, values := range map[string]string{
		"":     `[1,123456789012345678901234567890,"text",null,{"a b":1},null,null,"kebab","snake"]`,
		"prod": `[0.5,123456789012345678901234567890,[1],"é",{"a b":1},["ann"],null,"kebab","snake"]`,
	} {
		s := Start(t, Options{Environment: environment})
		want(t, values)(s.CallValues(t.Context(), nil))
		want(t, values)(s.CallValues(t.Context(), nil))
	}
	s := Start(t, Options{Secrets: map[string]string{"api": "tok-12345"}, Variables: map[string]any{"limit": 3}})
	want(t, "[secret api] 3")(s.CallReady(t.Context(), nil))
	if s.Handlers.Token != "tok-12345" {
		t.Errorf("New got the token %q", s.Handlers.Token)
	}
	// The process has API_TOKEN, and the test before this one changed the limit.
	want(t, " 9007199254740993")(Start(t, Options{}).CallReady(t.Context(), nil))
	want(t, "fake 1")(Start(t, Options{Handlers: &handlers.Handlers{Token: "fake", Limit: 1}}).CallReady(t.Context(), nil))
}

func TestStartsThatFail(t *testing.T) {
	for cause, options := range map[string]Options{
		"handlers.New: cannot log in": {Secrets: map[string]string{"api": "expired"}},
		`no secret "apy"`:             {Secrets: map[string]string{"apy": "x"}},
		`no variable "limt"`:          {Variables: map[string]any{"limt": 1}},
		`no environment "qa"`:         {Environment: "qa"},
	} {
		if _, err := TryStart(t, options); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

// recorder keeps the failures that a test would have.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestAMistakeOfTheTestsFailsIt(t *testing.T) {
	r := &recorder{TB: t}
	s := Start(r, Options{Environment: "prod"})
	s.CallReady(t.Context(), nil)
	s.As(Caller{Mode: "wirte"}).CallWho(t.Context(), nil)
	s.As(Caller{Roles: []string{"boss"}}).CallWho(t.Context(), nil)
	s.As(Caller{Roles: []string{"staff"}, Mode: "write"}).CallWho(t.Context(), nil)
	for i, cause := range []string{`no Go tool "ready"`, `no mode "wirte"`, `no role "boss"`, "leave Mode out"} {
		if i >= len(r.failures) || !strings.Contains(r.failures[i], cause) {
			t.Errorf("the failures are %q, want %s among them", r.failures, cause)
		}
	}
}
