// Package guard is the one entry through which every call passes, whether its
// tool is built in or not, live or a stub. A handler is reached only from here,
// and gets checked values and guarded handles, never the client's text.
package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Handler does the work of a tool. Its context carries the tool's time limit.
// A *policy.Refusal reaches the model as it is, and any other error after "Error: ".
type Handler func(ctx context.Context, call *Call) (Result, error)

// Factory makes a tool's handler at start-up, and only if the tool is live.
// A *policy.Refusal makes the tool a stub; any other error stops the server.
type Factory func(ctx context.Context, setup Setup) (Handler, error)

// Plain is the Factory of a handler that needs no setting up.
func Plain(handler Handler) Factory {
	return func(context.Context, Setup) (Handler, error) { return handler, nil }
}

// Setup is what a Factory may know.
type Setup struct {
	Policy *policy.Policy
	Tool   *policy.Tool
	Grant  policy.Grant
	Reach  *confine.Reach
	// Roots are all the folders that the server has open, in this tool's reach or not.
	Roots  []policy.Place
	Site   policy.Site
	Getenv func(string) string
	Log    *slog.Logger
	// Describing is set for --describe. No call will come, and the factory must change nothing.
	Describing bool
}

// Config is a policy, and what the server was started with.
type Config struct {
	Policy *policy.Policy
	Grant  policy.Grant
	Roots  *confine.Roots
	// Factories are keyed by tool name.
	Factories map[string]Factory
	Site      policy.Site
	Getenv    func(string) string
	Log       *slog.Logger
	// Stderr takes the audit log where the policy names no file for it.
	Stderr io.Writer
	// Describing is set for --describe, which must change nothing.
	Describing bool
}

// Guard is the guarded tools of a running server.
type Guard struct {
	config Config
	tools  []*Tool
	// slots bounds the calls that are being answered.
	slots         chan struct{}
	workingMemory *budget
	replyMemory   *budget
	audit         *auditLog
	asked         questions
}

// Tool is a tool as clients see it, and the only way to call it.
type Tool struct {
	Name        string
	Title       string
	Description string
	InputSchema json.RawMessage
	// OutputSchema is nil unless the tool has a typed result.
	OutputSchema json.RawMessage
	Annotations  policy.Annotations
	// Refusal is nil if the tool is live.
	Refusal *policy.Refusal

	guard   *Guard
	rules   *policy.Tool
	reach   *confine.Reach
	handler Handler
	recent  recentCalls
	// running bounds the tool's work, which can outlast a call that was answered at its time limit.
	running chan struct{}
}

// New sets up the live tools. The handler of any other is never made. What
// the guard and the factories open stays open until ctx is done.
func New(ctx context.Context, c Config) (*Guard, error) {
	g := &Guard{
		config:        c,
		slots:         make(chan struct{}, c.Policy.Limits.Concurrency),
		workingMemory: newBudget(WorkingMemory),
		replyMemory:   newBudget(replyMemory),
	}
	var err error
	if g.audit, err = openAudit(ctx, c); err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	for i := range c.Policy.Tools {
		t, err := g.newTool(ctx, &c.Policy.Tools[i])
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", c.Policy.Tools[i].Name, err)
		}
		if t.Refusal == nil || !t.rules.Unlisted {
			g.tools = append(g.tools, t)
		}
	}
	return g, nil
}

// Tools returns the listed tools, in the policy's order.
func (g *Guard) Tools() []*Tool { return g.tools }

func (g *Guard) newTool(ctx context.Context, rules *policy.Tool) (*Tool, error) {
	c := g.config
	inLayout := c.Roots.Layout().Reach(rules, c.Grant)
	t := &Tool{
		Name:         rules.Name,
		Title:        rules.Heading(),
		Description:  rules.Summary(),
		InputSchema:  rules.InputSchema(),
		OutputSchema: rules.OutputSchema(),
		Annotations:  inLayout.Annotations(),
		Refusal:      inLayout.Refused(),
		guard:        g,
		rules:        rules,
		reach:        c.Roots.Reach(rules, c.Grant),
		running:      make(chan struct{}, c.Policy.Limits.Concurrency),
	}
	if t.Refusal == nil {
		factory := c.Factories[t.Name]
		if factory == nil {
			return nil, errors.New("it is live, but this build has no handler for it")
		}
		log := c.Log.With("tool", t.Name)
		var err error
		t.handler, err = factory(ctx, Setup{
			Policy:     c.Policy,
			Tool:       rules,
			Grant:      c.Grant,
			Reach:      t.reach,
			Roots:      c.Roots.Folders(),
			Site:       c.Site,
			Getenv:     c.Getenv,
			Log:        log,
			Describing: c.Describing,
		})
		if errors.As(err, &t.Refusal) {
			log.Warn("the tool is disabled", "cause", t.Refusal.Cause)
		} else if err != nil {
			return nil, err
		}
	}
	if mount := mountOf(c.Policy, rules); mount != "" && rules.Description == "" {
		t.Description += " Paths start with " + mount + "."
	}
	if t.Refusal != nil {
		t.OutputSchema = nil
		t.Description, t.Annotations = policy.StubDescription(t.Refusal), policy.StubAnnotations()
	}
	return t, nil
}

// mountOf returns the name that a model cannot guess: that of the tool's first root, if it is mounted.
func mountOf(p *policy.Policy, t *policy.Tool) string {
	if len(t.Roots) == 0 || t.IsCommand() {
		return ""
	}
	return p.Root(t.Roots[0]).Mount
}
