// Package survey asks an upstream for its tools, for "fencegen lock". No server links it.
//
// A child runs as it would for a read-only tool: through the guard and in its sandbox. Only its roots differ, which are empty folders.
package survey

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/command/named"
	"github.com/fencegen/fencegen/templates/fence/command/proxy"
	"github.com/fencegen/fencegen/templates/fence/command/toolchain"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
	"github.com/fencegen/fencegen/templates/fence/upstream"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

const (
	// startTime is how long an upstream has for the handshake. It is long because a program such as npx installs its package first.
	startTime = 2 * time.Minute
	// listTime is how much longer it has for its list.
	listTime = time.Minute
	// leastPatience is how long the second handshake may take besides a multiple of the first.
	leastPatience = 3 * time.Second
)

// Host is what a survey takes from its process.
type Host struct {
	Site   policy.Site
	Getenv func(string) string
	// Stderr gets warnings, and the log of an upstream that fails.
	Stderr io.Writer
}

// List starts or contacts the upstream of the probe, which is a read-only tool of it. It returns
// the newest revision that the upstream speaks, and its tools by name. Secrets are blanked in all of it.
func List(ctx context.Context, p *policy.Policy, probe policy.Tool, host Host) (protocol string, tools map[string]json.RawMessage, err error) {
	s, err := newSurvey(p, probe, host)
	if err != nil {
		return "", nil, err
	}
	defer s.close()

	// Some old servers exit on a modern request, and others ignore it. So each revision gets a
	// connection of its own, and the older one shows how long to wait for the modern one.
	began := time.Now()
	older := s.attempt(ctx, client.LastWithSessions, startTime)
	patience := leastPatience + 3*time.Since(began)
	if older.err != nil {
		patience = max(startTime-time.Since(began), leastPatience)
	}
	modern := s.attempt(ctx, client.Modern, min(patience, startTime))
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	for _, found := range []outcome{modern, older} {
		if found.err == nil {
			return found.Protocol, s.emptied.restoreNames(found.Tools), nil
		}
	}
	fmt.Fprint(host.Stderr, s.secrets.Blank(older.log))
	cause := older.err.Error()
	if other := modern.err.Error(); other != cause {
		cause += "\nIn revision " + client.Modern + ": " + other
	}
	return "", nil, errors.New(s.secrets.Blank(cause))
}

// survey holds what the attempts on one upstream share.
type survey struct {
	host    Host
	emptied *emptied
	secrets *secret.Set
	roots   *confine.Roots
}

func newSurvey(p *policy.Policy, probe policy.Tool, host Host) (*survey, error) {
	emptied, err := withEmptyRoots(p, probe, host.Site)
	if err != nil {
		return nil, err
	}
	s := &survey{host: host, emptied: emptied}
	s.roots, err = confine.Open(emptied.policy, confine.Host{Site: host.Site, Getenv: emptied.ignoringOtherRoots(host.Getenv)})
	if err == nil {
		places := slices.Concat(s.roots.Places(), s.roots.Missing())
		s.secrets, err = secret.Read(emptied.policy, host.Site, host.Getenv, places)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.leaveOutMissingSecrets()
	return s, nil
}

// leaveOutMissingSecrets lets the upstream be asked without them. Many list their tools to anyone.
func (s *survey) leaveOutMissingSecrets() {
	p := s.emptied.policy
	tool := &p.Tools[0]
	for _, name := range tool.Secrets() {
		if _, isSet := s.secrets.Value(name); isSet {
			continue
		}
		fmt.Fprintf(s.host.Stderr, "%s is not set, so upstream %q is asked without it, and may list other tools.\n", p.Secret(name).Env, tool.Upstream.Name)
		if tool.Upstream.Token == name {
			tool.Upstream.Token = ""
		}
		if exec := tool.Abilities().Exec; exec != nil {
			isMissing := func(variable policy.SecretVariable) bool { return variable.Secret == name }
			exec.SecretEnv = slices.DeleteFunc(slices.Clone(exec.SecretEnv), isMissing)
		}
	}
}

func (s *survey) close() {
	if s.roots != nil {
		s.roots.Close()
	}
	s.emptied.remove()
}

// outcome is what came of one attempt.
type outcome struct {
	upstream.Catalog
	err error
	log string
}

// attempt lists the tools in one revision, with a new child or session.
func (s *survey) attempt(ctx context.Context, revision string, patience time.Duration) outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := s.emptied.policy
	p.Tools[0].Upstream.Protocol = revision
	p.Tools[0].Timeout = patience + listTime

	var found outcome
	log := &logBuffer{}
	list := func(ctx context.Context, setup guard.Setup) (guard.Handler, error) {
		start, err := prepareChild(ctx, setup)
		if err != nil {
			return nil, err
		}
		return upstream.Lister(setup, start, patience, &found.Catalog), nil
	}
	guarded, err := guard.New(ctx, guard.Config{
		Policy:    p,
		Grant:     policy.Grant{Mode: &p.Modes[0], AllowExec: true},
		Roots:     s.roots,
		Factories: map[string]guard.Factory{p.Tools[0].Name: list},
		Site:      s.host.Site,
		Getenv:    s.host.Getenv,
		Secrets:   s.secrets,
		Log:       slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{ReplaceAttr: withoutTime})),
	})
	if err != nil {
		return outcome{err: err}
	}
	tool := guarded.Tools()[0]
	if tool.Refusal != nil {
		return outcome{err: errors.New(tool.Refusal.Cause)}
	}
	if result := tool.Call(ctx, guard.Request{}); result.IsError {
		return outcome{err: errors.New(strings.TrimPrefix(result.Text, "Error: ")), log: log.String()}
	}
	return found
}

// prepareChild returns nil for an upstream that is reached over HTTP.
func prepareChild(ctx context.Context, setup guard.Setup) (child.Starter, error) {
	switch can := setup.Tool.Abilities(); {
	case can.Exec == nil:
		return nil, nil
	case can.Staged:
		return named.Child(named.Parts{Proxy: proxy.Open, Toolchains: toolchain.Find})(ctx, setup)
	}
	return command.NewChild(ctx, setup)
}

func withoutTime(_ []string, attribute slog.Attr) slog.Attr {
	if attribute.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attribute
}

// logBuffer keeps a log until it is known whether anyone needs it.
type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
