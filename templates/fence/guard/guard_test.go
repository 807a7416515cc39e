package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// testConfig serves one tool, "tool", with the parameters of write_file.
func testConfig(t *testing.T, mode string, factory Factory) Config {
	t.Helper()
	p := &policy.Policy{
		Build: "test",
		Roots: []policy.Root{{Name: "work", Path: t.TempDir(), Deny: []string{".env"}}},
		Modes: []policy.Mode{{Name: "readonly", Refusal: "Show a diff."}, {Name: "write", Write: []string{"work"}}},
		Tools: []policy.Tool{{
			Name:      "tool",
			Builtin:   "write_file",
			Roots:     []string{"work"},
			Modes:     []string{"readonly", "write"},
			Timeout:   time.Minute,
			MaxResult: policy.KiB,
		}},
		Limits: policy.Limits{Concurrency: 2},
	}
	getenv := func(string) string { return "" }
	roots, err := confine.Open(p, confine.Host{Getenv: getenv})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { roots.Close() })
	return Config{
		Policy:    p,
		Grant:     policy.Grant{Mode: p.Mode(mode)},
		Roots:     roots,
		Factories: map[string]Factory{"tool": factory},
		Getenv:    getenv,
		Log:       slog.New(slog.DiscardHandler),
	}
}

func startTool(t *testing.T, c Config) *Tool {
	t.Helper()
	g, err := New(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return g.Tools()[0]
}

// ordinary is a request that the tool of testConfig admits.
var ordinary = Request{Arguments: []byte(`{"path":"a","content":"x"}`)}

// done is the factory of a handler that replies "done".
var done = Plain(func(context.Context, *Call) (Result, error) { return Text("done"), nil })

// from returns the ordinary request of a remote user whose client can ask for approval.
func from(subject string) Request {
	caller := Caller{Remote: true, Issuer: "https://issuer.test", Subject: subject}
	return Request{Arguments: ordinary.Arguments, CanAsk: true, Caller: caller}
}

func expect(t *testing.T, result Result, want string) {
	t.Helper()
	if !strings.Contains(result.Text, want) {
		t.Errorf("got %+v, want %s", result, want)
	}
}

func TestStubs(t *testing.T) {
	for mode, factory := range map[string]Factory{
		"readonly": func(context.Context, Setup) (Handler, error) { return nil, errors.New("a stub's handler was made") },
		"write": func(context.Context, Setup) (Handler, error) {
			return nil, &policy.Refusal{Reason: policy.ReasonExec, Cause: "no sandbox", Next: "Show a diff."}
		},
	} {
		tool := startTool(t, testConfig(t, mode, factory))
		result := tool.Call(t.Context(), ordinary)
		if !result.IsError || !strings.HasPrefix(result.Text, "Refused (") || !strings.HasSuffix(result.Text, ". Show a diff.") {
			t.Errorf("%s: %+v", mode, result)
		}
		if !strings.HasPrefix(tool.Description, "(Disabled)") || !tool.Annotations.ReadOnly || tool.Annotations.Destructive {
			t.Errorf("%s: %q, %+v", mode, tool.Description, tool.Annotations)
		}
	}
}

func TestAToolOfAnUnknownKindIsAlwaysAStub(t *testing.T) {
	for _, mode := range []string{"readonly", "write"} {
		for _, allowExec := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, exec flag %t", mode, allowExec), func(t *testing.T) {
				c := testConfig(t, mode, func(context.Context, Setup) (Handler, error) {
					t.Error("the factory ran")
					return func(context.Context, *Call) (Result, error) {
						t.Error("the handler ran")
						return Text("done"), nil
					}, nil
				})
				// The mode allows programs, so in write mode nothing but the kind forbids the tool.
				c.Grant.Mode.Exec = policy.ExecOn
				c.Grant.AllowExec = allowExec
				c.Policy.Tools[0].Builtin = ""
				c.Policy.Tools[0].Kind = "upstream"
				c.Policy.Tools[0].Claims.ReadOnly = policy.Yes

				tool := startTool(t, c)
				if tool.Refusal == nil || !strings.HasPrefix(tool.Description, "(Disabled)") {
					t.Errorf("it is listed as live: %q", tool.Description)
				}
				if want := (policy.Annotations{Destructive: true, OpenWorld: true}); tool.Annotations != want {
					t.Errorf("it is advertised as %+v, want %+v", tool.Annotations, want)
				}
				result := tool.Call(t.Context(), Request{Arguments: []byte("{}")})
				expect(t, result, "Refused (mode): tool is of a kind that this server does not know")
			})
		}
	}
}

func TestOutcomes(t *testing.T) {
	reached := func(context.Context, *Call) (Result, error) { return Text("reached"), nil }
	for want, tt := range map[string]struct {
		arguments string
		handler   Handler
	}{
		"reached":            {handler: reached},
		"Refused (argument)": {arguments: `{"path":"a"}`, handler: reached},
		"Refused (path)":     {arguments: `{"path":".env","content":""}`, handler: reached},
		"Error: no luck":     {handler: func(context.Context, *Call) (Result, error) { return Text("x"), errors.New("no luck") }},
		"Error: the tool":    {handler: func(context.Context, *Call) (Result, error) { panic("secret") }},
		"Error: the call reached its time limit of 1m0s": {handler: func(ctx context.Context, _ *Call) (Result, error) {
			<-ctx.Done()
			return Result{}, ctx.Err()
		}},
		"Refused (limit)": {handler: func(context.Context, *Call) (Result, error) {
			return Result{Media: &Media{Data: make([]byte, MaxWhole+1)}}, nil
		}},
		"日本": {handler: func(context.Context, *Call) (Result, error) { return Text(strings.Repeat("日本", 1000)), nil }},
	} {
		synctest.Test(t, func(t *testing.T) {
			request := ordinary
			if tt.arguments != "" {
				request.Arguments = []byte(tt.arguments)
			}
			got := startTool(t, testConfig(t, "write", Plain(tt.handler))).Call(t.Context(), request).Text
			if !strings.HasPrefix(got, want) || len(got) > 1024 || !utf8.ValidString(got) || strings.Contains(got, "secret") {
				t.Errorf("got %q, want %s", got, want)
			}
		})
	}
}

func TestConcurrencyIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered atomic.Int32
		release := make(chan struct{})
		tool := startTool(t, testConfig(t, "write", Plain(func(context.Context, *Call) (Result, error) {
			entered.Add(1)
			<-release
			return Result{}, nil
		})))
		var calls sync.WaitGroup
		for range 5 {
			calls.Go(func() { tool.Call(t.Context(), ordinary) })
		}
		synctest.Wait()
		atOnce := entered.Load()
		close(release)
		calls.Wait()
		if atOnce != 2 || entered.Load() != 5 {
			t.Errorf("%d ran at once, %d in all", atOnce, entered.Load())
		}
	})
}

func TestCheckingPathsStopsWithTheCall(t *testing.T) {
	c := testConfig(t, "write", done)
	c.Policy.Tools[0].Timeout = 0
	expect(t, startTool(t, c).Call(t.Context(), ordinary), "could not be checked in time")
}
