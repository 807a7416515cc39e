package guard

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// Config is a policy, and what the server was started with.
type Config struct {
	Policy *policy.Policy
	Grant  policy.Grant
	// ByRole gives each caller the mode, tools and roots of its roles. Of Grant, only AllowExec then counts.
	ByRole bool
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
	// Ledger is nil unless the server shares its rates and questions with other replicas.
	Ledger Ledger
	// Observer is nil if the server has no telemetry.
	Observer Observer
	// Describing is set for --describe, which must change nothing.
	Describing bool
}

// Grants returns a grant for each mode that the server serves. None of them hides a root.
func (c Config) Grants() []policy.Grant {
	if !c.ByRole {
		return []policy.Grant{c.Grant}
	}
	var grants []policy.Grant
	for _, mode := range c.Policy.RoleModes() {
		grants = append(grants, policy.Grant{Mode: mode, AllowExec: c.Grant.AllowExec})
	}
	return grants
}

// Guard holds the tools of a running server, and the limits that their calls share.
type Guard struct {
	config Config
	// lifetime is the context that each factory is given.
	lifetime context.Context
	// offerRules are the policy's OfferTools, which it would make anew for each request.
	offerRules []*policy.Tool
	// lanes are keyed by the name of an upstream, by promptLane, and by "" for all other tools.
	lanes map[string]*lane
	// running has a semaphore for each tool, by its name.
	running     map[string]chan struct{}
	replyMemory *budget
	// audit is nil if the policy has no audit block.
	audit     *auditLog
	rates     rateCounter
	questions openQuestions
	readiness readiness
	// ledgerLogged is the second in which a failure of the ledger was last logged.
	ledgerLogged atomic.Int64

	// modes has the view of each of [Config.Grants].
	modes []*view
	// views holds a *view for each viewKey that has been asked for.
	views sync.Map
	// settingUp is held while a view is made. It guards the fields below.
	settingUp  sync.Mutex
	hasStarted bool
	closers    []func()
	// findings are those of [AtStartUp].
	findings map[findingKey]any
}

// lane is what the calls of some tools wait for. Each upstream has its own, so that one that hangs holds up no other tool.
type lane struct {
	// slots is a semaphore for the calls that are being answered.
	slots         chan struct{}
	workingMemory *budget
}

// New decides which tools are live, and calls the factories of only those, one at a time.
// What the guard and the factories open stays open until ctx is done.
func New(ctx context.Context, c Config) (*Guard, error) {
	audit, err := openAudit(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	g := newGuard(c, audit)
	g.lifetime = ctx
	for _, rules := range c.Policy.Tools {
		g.running[rules.Name] = make(chan struct{}, c.Policy.Limits.Concurrency)
	}
	for _, rules := range g.offerRules {
		g.running[rules.Name] = make(chan struct{}, c.Policy.Limits.Concurrency)
	}
	if err := g.makeViews(); err != nil {
		// The factories that did not fail may have started something.
		g.Close()
		return nil, err
	}
	g.hasStarted = true
	return g, nil
}

// makeViews makes the view of each mode that the server serves.
func (g *Guard) makeViews() error {
	if err := checkRoleModes(g.config); err != nil {
		return err
	}
	for _, grant := range g.config.Grants() {
		v, err := g.viewOf(grant)
		if err != nil && g.config.ByRole {
			return fmt.Errorf("mode %q: %w", grant.Mode.Name, err)
		}
		if err != nil {
			return err
		}
		g.modes = append(g.modes, v)
	}
	return nil
}

// newGuard returns a guard that has no tools yet.
func newGuard(c Config, audit *auditLog) *Guard {
	g := &Guard{
		config:      c,
		offerRules:  c.Policy.OfferTools(),
		lanes:       map[string]*lane{},
		running:     map[string]chan struct{}{},
		replyMemory: newBudget(replyMemory),
		audit:       audit,
		rates:       c.Ledger,
		findings:    map[findingKey]any{},
	}
	if c.Ledger == nil {
		g.rates = new(localRates)
	}
	return g
}

// Close stops what the tools keep running between calls, and waits for that. No call may follow.
func (g *Guard) Close() {
	g.settingUp.Lock()
	defer g.settingUp.Unlock()
	var closing sync.WaitGroup
	for _, closer := range g.closers {
		closing.Go(closer)
	}
	closing.Wait()
}

func (g *Guard) laneOf(rules *policy.Tool) *lane {
	var name string
	memory := WorkingMemory
	if upstream := rules.Abilities().Upstream; upstream != nil {
		name = upstream.Name
	}
	if rules.Prompt != nil {
		name = promptLane
		memory = promptMemory
	}
	if g.lanes[name] == nil {
		g.lanes[name] = &lane{
			slots:         make(chan struct{}, g.config.Policy.Limits.Concurrency),
			workingMemory: newBudget(memory),
		}
	}
	return g.lanes[name]
}
