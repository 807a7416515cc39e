// Package harness runs a build's Go tools behind the real guard, for the generated package handlerstest.
//
// It reads no variable of the process. The roots, the home folder and the state folder are all in a temporary folder.
package harness

import (
	"context"
	"encoding/json"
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
	// A test may be given real secrets, and what it prints is often kept.
	secrets := secret.New(c.Secrets)
	output := secrets.Writer(t.Output())
	t.Cleanup(func() { _ = output.Close() })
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
		Log:       slog.New(slog.NewTextHandler(output, nil)),
		Secrets:   secrets,
		Stderr:    output,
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
			t.Errorf("handlers.Close: %v", secrets.BlankError(err))
		}
	})
	if err := s.startGuards(ctx, started); err != nil {
		return nil, secrets.BlankError(err)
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
