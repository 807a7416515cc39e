package cross

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Plan crosses the tables of one build. Each of its methods that ends in Rows gives the rows of one test.
type Plan struct {
	*World
	policy *policy.Policy
	tables Tables
	// filled replaces the placeholders of rows.
	filled *strings.Replacer
	// The maps index the tables.
	starts  map[toolInMode]Start
	calls   map[string][]Call
	targets map[string][]Target
}

type toolInMode struct{ tool, mode string }

// New returns an error if the tables were not generated from the policy.
func New(p *policy.Policy, tables Tables) (*Plan, error) {
	plan := &Plan{
		World:   NewWorld(p),
		policy:  p,
		tables:  tables,
		starts:  map[toolInMode]Start{},
		calls:   map[string][]Call{},
		targets: map[string][]Target{},
	}
	var pairs []string
	for placeholder, dir := range plan.Placeholders() {
		pairs = append(pairs, placeholder, dir)
	}
	plan.filled = strings.NewReplacer(pairs...)
	for _, start := range tables.Starts {
		plan.starts[toolInMode{tool: start.Tool, mode: start.Mode}] = start
	}
	for _, call := range tables.Calls {
		plan.calls[call.Tool] = append(plan.calls[call.Tool], call)
	}
	for _, t := range tables.Targets {
		plan.targets[t.Tool] = append(plan.targets[t.Tool], t)
	}
	if err := plan.checkTables(); err != nil {
		return nil, fmt.Errorf("the suite does not fit the policy, so generate both again: %w", err)
	}
	return plan, nil
}

func (p *Plan) checkTables() error {
	if len(p.calls) != len(p.policy.Tools) || len(p.tables.Modes) != len(p.policy.Modes) {
		return fmt.Errorf("it has %d tools and %d modes", len(p.calls), len(p.tables.Modes))
	}
	for _, call := range p.tables.Calls {
		if p.policy.Tool(call.Tool) == nil {
			return fmt.Errorf("the policy has no tool %q", call.Tool)
		}
	}
	isNamed := func(offer Offer, tool *policy.Tool) bool { return offer.Tool == tool.Name }
	if !slices.EqualFunc(p.tables.Offers, p.policy.OfferTools(), isNamed) {
		return errors.New("it has other resources or prompts")
	}
	for _, t := range p.tables.Targets {
		if findParam(p.policy.Tool(t.Tool).Parameters(), t.Param) == nil {
			return fmt.Errorf("tool %q has no parameter %q", t.Tool, t.Param)
		}
	}
	for _, list := range p.lists() {
		for _, pattern := range list.examples {
			hasPattern := func(root policy.Root) bool { return slices.Contains(list.of(&root), pattern.Text) }
			if !slices.ContainsFunc(p.policy.Roots, hasPattern) {
				return fmt.Errorf("no root has %q in %s", pattern.Text, list.name)
			}
		}
	}
	return nil
}

// subject is a tool of a server that was started one way: what one Table is about.
type subject struct {
	plan      *Plan
	tool      *policy.Tool
	can       policy.Abilities
	mode      Mode
	allowExec bool
	// mounted are those of the tool's roots that have a mount.
	mounted []*policy.Root
	// harmless keeps the results of harmlessPath.
	harmless map[Target]harmlessPath

	// remote is nil on stdio, and the rest is then unset.
	remote *Remote
	// hidden are the roots that are not for the caller's roles.
	hidden []*Place
	// byRoles is Live, or the reason for which the caller's roles make the tool a stub.
	byRoles string
}

// mode returns the mode of that name in any letter case, or else one with no name.
func (p *Plan) mode(name string) Mode {
	for _, mode := range p.tables.Modes {
		if strings.EqualFold(mode.Name, name) {
			return mode
		}
	}
	return Mode{}
}

func (p *Plan) subject(tool *policy.Tool, mode Mode, allowExec bool) *subject {
	s := &subject{
		plan:      p,
		tool:      tool,
		can:       tool.Abilities(),
		mode:      mode,
		allowExec: allowExec,
		harmless:  map[Target]harmlessPath{},
	}
	for _, name := range tool.Roots {
		if root := p.Places[name][0].Root; root.Mount != "" {
			s.mounted = append(s.mounted, root)
		}
	}
	return s
}

// liveSubjects returns the tools that are live in a mode, with MCP_ALLOW_EXEC=1 for commands.
func (p *Plan) liveSubjects(mode Mode) []*subject {
	var live []*subject
	for i := range p.policy.Tools {
		tool := &p.policy.Tools[i]
		s := p.subject(tool, mode, tool.Abilities().Exec != nil)
		if s.state() == Live {
			live = append(live, s)
		}
	}
	return live
}

// modeState returns Live, or the reason for which the mode makes the tool a stub.
func (s *subject) modeState() string {
	start := s.plan.starts[toolInMode{tool: s.tool.Name, mode: s.mode.Name}]
	if s.allowExec && start.WithExec != "" {
		return start.WithExec
	}
	return start.Want
}

func (s *subject) reaches(place *Place) bool {
	return place != nil && slices.Contains(s.tool.Roots, place.Root.Name)
}

// whyUnwritable returns "" if the tool may change one of its roots.
func (s *subject) whyUnwritable(root string) Cause {
	exec := s.can.Exec
	switch {
	case !slices.Contains(s.mode.Writes, root):
		return ModeReads
	case exec != nil && !exec.WritesGranted && !slices.Contains(exec.Writes, root):
		return CommandReads
	}
	return ""
}

// prefix is how a client of the tool starts a path in the root.
func (s *subject) prefix(root string) string {
	place := s.plan.Places[root][0]
	switch {
	case place.Root.Mount != "":
		return place.Root.Mount + "/"
	case root == s.tool.Roots[0]:
		return ""
	}
	return place.Placeholder + "/"
}

// IsProbed reports whether a probe always stands in for a tool. The suite runs only built-ins that work on folders.
func IsProbed(p *policy.Policy, tool *policy.Tool) bool {
	switch tool.Abilities().Kind {
	case policy.KindFile, policy.KindResource, policy.KindPrompt:
		return false
	case policy.KindMemory:
		return p.Root(tool.Roots[0]).StoreKind() != policy.StoreFolder
	case policy.KindHistory:
		// An undo needs the id of an earlier call, which no row has.
		return tool.Builtin == policy.UndoChangeBuiltin
	default:
		return true
	}
}

// runsTool reports whether a call that passes the guard reaches the real tool.
func (s *subject) runsTool() bool { return !s.tool.Approval && !IsProbed(s.plan.policy, s.tool) }

// allow makes a row want what a call gets that nothing refuses.
func (s *subject) allow(row *Row) {
	row.Want = Allowed
	if s.tool.Approval || s.tool.ApprovesChanges && s.changesAnyRoot() {
		row.Want = Asks
	}
	if row.Dry || !s.runsTool() {
		row.Says = ""
		row.Changes = false
	}
}
