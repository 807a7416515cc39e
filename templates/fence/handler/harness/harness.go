// Package harness runs a build's Go tools behind the real guard, for the generated package handlerstest.
//
// It reads no variable of the process. The roots, the home folder and the state folder are all in a temporary folder.
package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// Config is a build, and what a test changes of it.
type Config struct {
	// Policy has no tools but those in Go. Start changes it.
	Policy   *policy.Policy
	Tools    map[string]guard.Factory
	Handlers Handlers
	// OpenHistory is nil unless a root has history. It returns a function that closes it.
	OpenHistory func(context.Context, guard.Config) (guard.History, func(), error)
	Secrets     map[string]string
	Variables   map[string]any
}

// Handlers are the operator's handlers, as a handler.Set holds them.
type Handlers interface {
	Ready(ctx context.Context) error
	Close() error
}

// Server serves every mode of a build at once, with one set of handlers and roots.
type Server struct {
	t        testing.TB
	policy   *policy.Policy
	handlers Handlers
	// byMode has a guard for each mode, by its name. byRole is nil unless the policy has roles.
	byMode map[string]*guard.Guard
	byRole *guard.Guard
}

// Start makes the roots and the handlers. Both last until the test ends.
func Start(t testing.TB, c Config) (*Server, error) {
	t.Helper()
	if err := setVariables(c.Policy, c.Variables); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		if c.Policy.Secret(name) == nil {
			return nil, fmt.Errorf("%s has no secret %q", c.Policy.Build, name)
		}
	}
	temp, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		return nil, err
	}
	site, err := moveRoots(c.Policy, temp)
	if err != nil {
		return nil, err
	}
	environment := map[string]string{policy.StateEnv: filepath.Join(temp, "state")}
	getenv := func(name string) string { return environment[name] }
	roots, err := confine.Open(c.Policy, confine.Host{Site: site, Getenv: getenv})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = roots.Close() })
	// The test's own context ends before its clean-up, which still needs the tools.
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	started := guard.Config{
		Policy:    c.Policy,
		Grant:     policy.Grant{Mode: c.Policy.Mode(c.Policy.DefaultMode)},
		Roots:     roots,
		Factories: c.Tools,
		Site:      site,
		Getenv:    getenv,
		Log:       slog.New(slog.NewTextHandler(t.Output(), nil)),
		Secrets:   secret.New(c.Secrets),
		Stderr:    t.Output(),
	}
	if c.OpenHistory != nil {
		history, closeHistory, err := c.OpenHistory(ctx, started)
		if err != nil {
			return nil, err
		}
		t.Cleanup(closeHistory)
		started.History = history
	}
	s := &Server{t: t, policy: c.Policy, handlers: c.Handlers, byMode: map[string]*guard.Guard{}}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("handlers.Close: %v", err)
		}
	})
	if err := s.startGuards(ctx, started); err != nil {
		return nil, err
	}
	return s, nil
}

// startGuards needs no clean-up of its own, since all that the guards would close is the handlers.
func (s *Server) startGuards(ctx context.Context, started guard.Config) error {
	var err error
	for i := range s.policy.Modes {
		mode := &s.policy.Modes[i]
		started.Grant = policy.Grant{Mode: mode}
		s.byMode[mode.Name], err = guard.New(ctx, started)
		if err != nil {
			return err
		}
	}
	if len(s.policy.Roles) > 0 {
		started.ByRole = true
		s.byRole, err = guard.New(ctx, started)
	}
	return err
}

// setVariables replaces the values that handlers read.
func setVariables(p *policy.Policy, values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(p.Variables, func(v policy.Variable) bool { return v.Name == name })
		if i < 0 {
			return fmt.Errorf("%s has no variable %q", p.Build, name)
		}
		encoded, err := json.Marshal(values[name])
		if err != nil {
			return fmt.Errorf("variable %q: %w", name, err)
		}
		p.Variables[i].Value = policy.JSON(encoded)
	}
	return nil
}

// Ready calls the handlers' Ready, if they have one.
func (s *Server) Ready(ctx context.Context) error { return s.handlers.Ready(ctx) }

// Close calls the handlers' Close, if they have one and it has not run yet.
func (s *Server) Close() error { return s.handlers.Close() }

// Call returns the text of a tool's reply. A reply that is an error gives an error with that text.
// A mistake of the test's own also fails the test, so that it cannot pass for a refusal.
func (s *Server) Call(ctx context.Context, caller Caller, name string, args map[string]any) (string, error) {
	s.t.Helper()
	result, err := s.call(ctx, caller, name, args)
	if err != nil {
		s.t.Errorf("handlerstest: %v", err)
		return "", err
	}
	if result.IsError {
		return "", errors.New(result.Text)
	}
	return result.Text, nil
}

func (s *Server) call(ctx context.Context, caller Caller, name string, args map[string]any) (guard.Result, error) {
	if s.policy.Tool(name) == nil {
		return guard.Result{}, fmt.Errorf("%s has no Go tool %q", s.policy.Build, name)
	}
	request := guard.Request{CanAsk: caller.Approve != nil}
	var err error
	if args != nil {
		request.Arguments, err = json.Marshal(args)
		if err != nil {
			return guard.Result{}, fmt.Errorf("the arguments: %w", err)
		}
	}
	request.Caller, err = caller.verified(s.policy)
	if err != nil {
		return guard.Result{}, err
	}
	guarded, err := s.guardFor(caller)
	if err != nil {
		return guard.Result{}, err
	}
	tools, refusal := guarded.ToolsFor(request.Caller)
	if refusal != nil {
		return guard.Result{Text: refusal.Error(), IsError: true}, nil
	}
	i := slices.IndexFunc(tools, func(tool *guard.Tool) bool { return tool.Name == name })
	if i < 0 {
		return guard.Result{Text: "Error: " + name + " is not listed for this caller", IsError: true}, nil
	}
	result := tools[i].Call(ctx, request)
	if question := result.Question; question != nil {
		request.Answer = &guard.Answer{Nonce: question.Nonce, Approved: caller.Approve(question.Text)}
		result = tools[i].Call(ctx, request)
	}
	return result, nil
}

func (s *Server) guardFor(caller Caller) (*guard.Guard, error) {
	if caller.isRemote() && s.byRole != nil {
		if caller.Mode != "" {
			return nil, errors.New("the roles of a remote caller choose its mode: leave Mode out")
		}
		return s.byRole, nil
	}
	grant, err := s.policy.Grant(caller.Mode, false)
	if err != nil {
		return nil, err
	}
	return s.byMode[grant.Mode.Name], nil
}

// Decode turns the reply of a tool with typed output into that type.
func Decode[T any](text string, err error) (T, error) {
	var output T
	if err != nil {
		return output, err
	}
	err = json.Unmarshal([]byte(text), &output)
	return output, err
}
