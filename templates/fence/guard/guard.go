package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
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

// Setup is what a Factory is told about its tool and the server.
type Setup struct {
	Policy *policy.Policy
	Tool   *policy.Tool
	Grant  policy.Grant
	// Reach is the part of the roots that this tool may use.
	Reach *confine.Reach
	// Roots are all the places that the server serves, in this tool's reach or not.
	Roots  []policy.Place
	Site   policy.Site
	Getenv func(string) string
	Log    *slog.Logger
	// Secrets is nil if the server has none.
	Secrets *secret.Set
	// Describing is set for --describe. No call will come, and the factory must change nothing.
	Describing bool
	// Report tells of something that this machine lacks. It is nil unless the guard calls the factory.
	Report func(Shortfall)
	// WorkingTools returns the server's tools that are live and lack nothing on this machine.
	// Only a handler may call it, since the later tools do not exist yet. It is nil unless the guard calls the factory.
	WorkingTools func() []*policy.Tool
	// ServerLog is Log without the tool's name, for what several tools share.
	ServerLog *slog.Logger
	// AtClose takes a function that [Guard.Close] runs. It is nil unless the guard calls the factory.
	AtClose func(func())
}

// Shortfall is something that the policy asks for and this machine lacks. It makes a tool a stub, or lets it do less.
type Shortfall struct {
	// Cause says what failed, and what a live tool does instead. It is a clause with no full stop.
	Cause string
	// Remedy tells the operator what to do. It may have several lines.
	Remedy string
	// Description, unless it is empty, replaces that of a live tool.
	Description string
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
	// Secrets is nil if the server has none. Log must blank them already.
	Secrets *secret.Set
	// Stderr takes the audit log where the policy names no file for it.
	Stderr io.Writer
	// History is nil unless a root has history.
	History History
	// Describing is set for --describe, which must change nothing.
	Describing bool
}

// Guard holds the tools of a running server, and the limits that their calls share.
type Guard struct {
	config Config
	tools  []*Tool
	// lanes are keyed by the name of an upstream, and by "" for all other tools.
	lanes       map[string]*lane
	replyMemory *budget
	closers     []func()
	// audit is nil if the policy has no audit block.
	audit     *auditLog
	questions openQuestions
}

// lane is what the calls of some tools wait for. Each upstream has its own, so that one that hangs holds up no other tool.
type lane struct {
	// slots is a semaphore for the calls that are being answered.
	slots         chan struct{}
	workingMemory *budget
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
	// Relays is set if an upstream serves the tool, and so reports its progress.
	Relays bool
	// Shortfall is nil unless the tool's factory has reported one.
	Shortfall *Shortfall

	guard *Guard
	lane  *lane
	// rules is the tool as the policy declares it.
	rules     *policy.Tool
	abilities policy.Abilities
	// readOnly is whether the tool changes nothing under the server's grant. Unlike
	// Annotations, it follows the policy's claims only where the guard cannot see.
	readOnly bool
	reach    *confine.Reach
	// handler is not called while Refusal is set, and may then be nil.
	handler Handler
	recent  recentCalls
	// running is a semaphore for the tool's goroutines. One that is abandoned stays in it until it ends.
	running chan struct{}
}

// New decides which tools are live, and calls the factories of only those, one at a time.
// What the guard and the factories open stays open until ctx is done.
func New(ctx context.Context, c Config) (*Guard, error) {
	audit, err := openAudit(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	g := &Guard{
		config:      c,
		lanes:       map[string]*lane{},
		replyMemory: newBudget(replyMemory),
		audit:       audit,
	}
	for i := range c.Policy.Tools {
		rules := &c.Policy.Tools[i]
		t, err := g.newTool(ctx, rules)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", rules.Name, err)
		}
		isUnlistedStub := t.Refusal != nil && rules.Unlisted
		if !isUnlistedStub {
			g.tools = append(g.tools, t)
		}
	}
	return g, nil
}

// Tools returns the listed tools, in the policy's order.
func (g *Guard) Tools() []*Tool { return g.tools }

// Close stops what the tools keep running between calls, and waits for that. No call may follow.
func (g *Guard) Close() {
	var closing sync.WaitGroup
	for _, closer := range g.closers {
		closing.Go(closer)
	}
	closing.Wait()
}

func (g *Guard) laneOf(rules *policy.Tool) *lane {
	var name string
	if upstream := rules.Abilities().Upstream; upstream != nil {
		name = upstream.Name
	}
	if g.lanes[name] == nil {
		g.lanes[name] = &lane{
			slots:         make(chan struct{}, g.config.Policy.Limits.Concurrency),
			workingMemory: newBudget(WorkingMemory),
		}
	}
	return g.lanes[name]
}

func (g *Guard) workingTools() []*policy.Tool {
	var working []*policy.Tool
	for _, t := range g.tools {
		if t.Refusal == nil && t.Shortfall == nil {
			working = append(working, t.rules)
		}
	}
	return working
}

// newTool returns a live tool or a stub.
func (g *Guard) newTool(ctx context.Context, rules *policy.Tool) (*Tool, error) {
	c := g.config
	// The layout knows more than the policy alone, such as which roots are missing on this machine.
	inLayout := c.Roots.Layout().Reach(rules, c.Grant)
	t := &Tool{
		Name:         rules.Name,
		Title:        rules.Heading(),
		Description:  c.Policy.Summary(rules, c.Grant),
		InputSchema:  rules.InputSchema(),
		OutputSchema: rules.OutputSchema(),
		Annotations:  inLayout.Annotations(),
		Refusal:      inLayout.Refused(),
		Relays:       rules.Abilities().Upstream != nil,
		guard:        g,
		lane:         g.laneOf(rules),
		rules:        rules,
		abilities:    rules.Abilities(),
		readOnly:     rules.Effects(c.Grant).ReadOnly,
		reach:        c.Roots.Reach(rules, c.Grant),
		running:      make(chan struct{}, c.Policy.Limits.Concurrency),
	}
	if t.Refusal == nil {
		t.Refusal = t.refuseMissingSecret()
	}
	if t.Refusal == nil {
		if err := t.makeHandler(ctx); err != nil {
			return nil, err
		}
	}
	if t.Refusal != nil {
		t.describeAsStub()
		return t, nil
	}
	// A model cannot guess a mount's name. A description that the operator wrote is left as it is.
	if mount := t.mount(); mount != "" && rules.Description == "" {
		t.Description += " Paths start with " + mount + "."
	}
	return t, nil
}

// describeAsStub replaces what clients are told about a tool that refuses every call.
func (t *Tool) describeAsStub() {
	t.OutputSchema = nil
	t.Description = t.guard.config.Secrets.Blank(policy.StubDescription(t.Refusal))
	t.Annotations = t.rules.StubAnnotations()
}

// makeHandler calls the tool's factory. If that returns a refusal, the tool becomes a stub.
func (t *Tool) makeHandler(ctx context.Context) error {
	c := t.guard.config
	factory := c.Factories[t.Name]
	if factory == nil {
		return errors.New("it is live, but this build has no handler for it")
	}
	log := c.Log.With("tool", t.Name)
	handler, err := factory(ctx, Setup{
		Policy:       c.Policy,
		Tool:         t.rules,
		Grant:        c.Grant,
		Reach:        t.reach,
		Roots:        c.Roots.Places(),
		Site:         c.Site,
		Getenv:       c.Getenv,
		Log:          log,
		Secrets:      c.Secrets,
		Describing:   c.Describing,
		Report:       t.noteShortfall,
		WorkingTools: t.guard.workingTools,
		ServerLog:    c.Log,
		AtClose:      func(closer func()) { t.guard.closers = append(t.guard.closers, closer) },
	})
	if refusal, refused := errors.AsType[*policy.Refusal](err); refused {
		log.Warn("the tool is disabled", "cause", refusal.Cause)
		t.Refusal = refusal
		return nil
	}
	t.handler = handler
	return err
}

func (t *Tool) noteShortfall(shortfall Shortfall) {
	t.Shortfall = &shortfall
	t.Description = cmp.Or(shortfall.Description, t.Description)
}

// mount returns the mount of the tool's first root, or "" if that has none or the tool is a command other than git's.
func (t *Tool) mount() string {
	if len(t.rules.Roots) == 0 || t.abilities.Exec != nil && !t.abilities.Git {
		return ""
	}
	return t.guard.config.Policy.Root(t.rules.Roots[0]).Mount
}
