package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/handler"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const testSecret = "tok-4f9a1c77e2"

// recorder keeps what a test would print, with its failures.
type recorder struct {
	testing.TB
	printed strings.Builder
}

func (r *recorder) Output() io.Writer { return &r.printed }

func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(&r.printed, format+"\n", args...) }

// leaky handlers put the secret in each of their failures.
type leaky struct{}

func (*leaky) Close() error { return errors.New("cannot flush with " + testSecret) }

// echo replies with the caller's subject, and panics if it is told to.
func echo(_ context.Context, _ *leaky, call *guard.Call) (guard.Result, error) {
	if call.Arg("text").Text() == "panic" {
		panic("lost " + testSecret)
	}
	return guard.Text("hello " + call.Caller.Subject), nil
}

// echoConfig returns a build with the tool echo. Its New fails with newErr, unless that is nil.
func echoConfig(newErr error) Config {
	own := &handler.Set[leaky]{New: func(context.Context) (*leaky, error) { return &leaky{}, newErr }}
	return Config{
		Policy: &policy.Policy{
			Build:       "kit",
			DefaultMode: "readonly",
			Modes:       []policy.Mode{{Name: "readonly"}},
			Tools: []policy.Tool{{
				Name:      "echo",
				Kind:      policy.KindHandler,
				Handler:   &policy.Handler{},
				Params:    []policy.Param{{Name: "text", Type: policy.TypeString}},
				Modes:     []string{"readonly"},
				Timeout:   time.Minute,
				MaxResult: policy.KiB,
			}},
			Secrets: []policy.Secret{{Name: "api", Env: "API_TOKEN"}},
			Limits:  policy.Limits{MaxRequest: policy.KiB, Concurrency: 1},
		},
		Tools:    map[string]guard.Factory{"echo": own.Tool(echo)},
		Handlers: own,
		Secrets:  map[string]string{"api": testSecret},
	}
}

func startRecorded(t *testing.T, c Config) (*Server, *recorder) {
	t.Helper()
	r := &recorder{TB: t}
	s, err := Start(r, c)
	if err != nil {
		t.Fatal(err)
	}
	return s, r
}

func TestWhatATestPrintsHoldsNoSecret(t *testing.T) {
	var r *recorder
	// Close runs when the inner test ends.
	t.Run("a panic", func(t *testing.T) {
		var s *Server
		s, r = startRecorded(t, echoConfig(nil))
		if _, err := s.Call(t.Context(), Caller{}, "echo", map[string]any{"text": "panic"}); err == nil {
			t.Error("the call did not fail")
		}
	})
	for _, want := range []string{"lost [secret api]", "cannot flush with [secret api]"} {
		if !strings.Contains(r.printed.String(), want) {
			t.Errorf("want %q in:\n%s", want, &r.printed)
		}
	}

	cause := errors.New("cannot log in with " + testSecret)
	_, err := Start(t, echoConfig(cause))
	if !errors.Is(err, cause) || !strings.HasSuffix(err.Error(), "cannot log in with [secret api]") {
		t.Errorf("New's error is %v", err)
	}
}

func TestArgumentsPastMaxRequestDoNotReachTheHandler(t *testing.T) {
	s, _ := startRecorded(t, echoConfig(nil))
	if _, err := s.Call(t.Context(), Caller{}, "echo", map[string]any{"text": strings.Repeat("a", 900)}); err != nil {
		t.Errorf("below the limit: %v", err)
	}
	_, err := s.Call(t.Context(), Caller{}, "echo", map[string]any{"text": strings.Repeat("a", 1100)})
	if err == nil || !strings.Contains(err.Error(), "max_request") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestACallerThatNoServerWouldSeeFailsTheTest(t *testing.T) {
	withOIDC := &policy.HTTP{OIDC: &policy.OIDC{Issuer: "https://login.example.com"}}
	for _, test := range []struct {
		name           string
		http           *policy.HTTP
		caller         Caller
		reply, failure string
	}{
		{name: "no oidc block", caller: Caller{Subject: "ann"}, failure: "has no oidc block"},
		{name: "an empty subject", http: withOIDC, caller: Caller{Claims: map[string]any{"sub": ""}}, failure: "one subject"},
		{name: "two subjects", http: withOIDC, caller: Caller{Claims: map[string]any{"sub": []string{"ann", "bo"}}}, failure: "one subject"},
		{name: "another's role", http: withOIDC, caller: Caller{Subject: "bo", Roles: []string{"owner"}}, failure: `cannot have the role "owner"`},
		{name: "a role that gives the subject", http: withOIDC, caller: Caller{Roles: []string{"owner"}}, reply: "hello ann"},
		{name: "a subject among the claims", http: withOIDC, caller: Caller{Claims: map[string]any{"sub": "bo"}}, reply: "hello bo"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := echoConfig(nil)
			c.Policy.HTTP = test.http
			c.Policy.Roles = []policy.Role{{Name: "owner", Claim: "sub", AnyOf: []string{"ann"}}, {Name: "all", Mode: "readonly"}}
			s, r := startRecorded(t, c)
			reply, _ := s.Call(t.Context(), test.caller, "echo", map[string]any{"text": "a"})
			if reply != test.reply || !strings.Contains(r.printed.String(), test.failure) {
				t.Errorf("the reply is %q, and the test printed %q", reply, &r.printed)
			}
		})
	}
}
