package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// randomPairsWithRoles is enough to show the lack of each of the roleRules.
const randomPairsWithRoles = 6_000

// roleRules has words from the summary of each rule about roles.
var roleRules = []string{
	"to callers who were refused", "to callers who had mode", "to callers of a server that was started", "with no roles,",
	"root p is now open to", "tool t is now open to more callers", "is open through root",
	", relative paths", "is now a real path", "is now live for callers who lack", "no longer lies in one of its own",
	"now writes no root for callers", "no caller can replace its program",
}

// remoteGrants returns each grant that the caller may have, which is any mode's if there are no roles. A refusal has no mode.
func remoteGrants(p *policy.Policy, token policy.Token) []policy.Grant {
	if len(p.Roles) > 0 {
		grant, _ := p.GrantFor(p.RolesOf(token), true)
		return []policy.Grant{grant}
	}
	var grants []policy.Grant
	for i := range p.Modes {
		grants = append(grants, policy.Grant{Mode: &p.Modes[i], AllowExec: true})
	}
	return grants
}

// viewOf is the same for two grants that the guard treats alike.
func viewOf(p *policy.Policy, grant policy.Grant) string {
	if grant.Mode == nil {
		return "refused"
	}
	view := grant.Mode.Name
	for _, root := range p.Roots {
		if grant.Hides(root.Name) {
			view += ", without root " + root.Name
		}
	}
	for _, tool := range toolsAndOffers(p) {
		if !grant.Admits(tool.Roles) {
			view += ", without tool " + tool.Name
		}
	}
	return view
}

func toolsAndOffers(p *policy.Policy) []*policy.Tool {
	tools := p.OfferTools()
	for i := range p.Tools {
		tools = append(tools, &p.Tools[i])
	}
	return tools
}

// judged is one policy as one caller finds it.
type judged struct {
	policy *policy.Policy
	layout *policy.Layout
	grant  policy.Grant
}

// progress is 0 for a refused call, 1 for one that asks, and 2 for one that runs.
func (j judged) progress(name string, args policy.JSON) int {
	tool := j.policy.Tool(name)
	if tool == nil || j.grant.Mode == nil {
		return 0
	}
	if _, refusal := j.layout.Judge(tool, j.grant, []byte(args)); refusal != nil {
		return 0
	}
	if tool.Approval {
		return 1
	}
	return 2
}

func (j judged) powers(name string, namespaces bool) powers {
	tool := j.policy.Tool(name)
	if tool == nil || j.grant.Mode == nil {
		return nil
	}
	return powersUnder(j.policy, j.layout, tool, j.grant, namespaces)
}

// gainOfCaller tries every token for one that gets further with a random call, or whose commands can do more.
func gainOfCaller(random *rand.Rand, tokens []policy.Token, old, now *policy.Policy) string {
	if len(old.Roles)+len(now.Roles) == 0 {
		// The server stays in its mode, as on stdio.
		return ""
	}
	oldLayout, _ := old.Layout(dsl.Nowhere)
	newLayout, _ := now.Layout(dsl.Nowhere)
	tried := map[string]bool{}
	for _, token := range tokens {
		for _, oldGrant := range remoteGrants(old, token) {
			for _, newGrant := range remoteGrants(now, token) {
				views := viewOf(old, oldGrant) + " to " + viewOf(now, newGrant)
				if newGrant.Mode == nil || tried[views] {
					continue
				}
				tried[views] = true
				before := judged{policy: old, layout: oldLayout, grant: oldGrant}
				after := judged{policy: now, layout: newLayout, grant: newGrant}
				if gain := gainUnder(random, before, after); gain != "" {
					return fmt.Sprintf("%s, for the caller %s, who goes from %s", gain, encodeJSON(token), views)
				}
			}
		}
	}
	return ""
}

func gainUnder(random *rand.Rand, before, after judged) string {
	const callsToEachTool = 12
	roots := slices.Concat(before.policy.Roots, after.policy.Roots)
	for i := range after.policy.Tools {
		tool := &after.policy.Tools[i]
		if tool.Refused(after.grant) != nil {
			continue
		}
		for range callsToEachTool {
			args := randomArgs(random, tool, roots)
			for _, allowExec := range []bool{false, true} {
				before.grant.AllowExec = allowExec
				after.grant.AllowExec = allowExec
				if is := after.progress(tool.Name, args); is > 0 && is > before.progress(tool.Name, args) {
					return fmt.Sprintf("%s %s, allow_exec %t", tool.Name, args, allowExec)
				}
			}
		}
		for _, namespaces := range []bool{true, false} {
			had := before.powers(tool.Name, namespaces)
			has := after.powers(tool.Name, namespaces)
			for _, power := range slices.Sorted(maps.Keys(has)) {
				if has[power] > had[power] {
					return fmt.Sprintf("%s %s, namespaces %t", tool.Name, power, namespaces)
				}
			}
		}
	}
	return gainFromOffers(before, after)
}

// onlyRule returns the one of the rules without which the report would not be wider, or "".
func onlyRule(report *Report, rules []string) string {
	for _, rule := range rules {
		isOtherWidening := func(c Change) bool { return c.Kind == Wider && !strings.Contains(c.Summary, rule) }
		if report.Verdict == Wider && !slices.ContainsFunc(report.Changes, isOtherWidening) {
			return rule
		}
	}
	return ""
}

func TestRandomRolesAreJudgedSoundly(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 3))
	tokens := everyToken()
	tally := map[string]int{}
	// missed counts, for each rule, the pairs on which this test would fail without it.
	missed := map[string]int{}
	const enoughMisses = 20
	for pair := 0; pair < randomPairsWithRoles; {
		before, after := randomPairWithRoles(random)
		old := before.Builds[0].Policy
		now := after.Builds[0].Policy
		if reflect.DeepEqual(old, now) {
			if report := Compare(before, after); len(report.Changes) > 0 {
				t.Fatalf("a policy differs from itself:\n%s%s", render(t, report, "text"), encodeJSON(old))
			}
			continue
		}
		pair++
		report := Compare(before, after)
		tally[outcome(report)]++
		if slices.ContainsFunc(report.Changes, func(c Change) bool { return c.Example != nil && c.Example.Caller != nil }) {
			tally["with a caller"]++
		}
		problem := falseExample(before, after, report)
		if problem == "" && report.Verdict != Wider {
			if gain := cmp.Or(gainOfCaller(random, tokens, old, now), widenedCall(random, old, now)); gain != "" {
				problem = fmt.Sprintf("the verdict is %s, but this gets further: %s", report.Verdict, gain)
			}
		}
		if problem != "" {
			both, _ := json.Marshal([]*policy.Policy{old, now})
			t.Fatalf("pair %d: %s\n%s", pair, problem, both)
		}
		if rule := onlyRule(report, roleRules); rule != "" && missed[rule] < enoughMisses && gainOfCaller(random, tokens, old, now) != "" {
			missed[rule]++
		}
	}
	t.Log(tally, missed)
	// To call everything wider would be sound too.
	for _, outcome := range []string{"narrower", "none", "wider+", "with a caller"} {
		if tally[outcome] < randomPairsWithRoles/10 {
			t.Errorf("too few pairs are %q: %v", outcome, tally)
		}
	}
	for _, rule := range roleRules {
		if missed[rule] == 0 {
			t.Errorf("with no rule for %q, the test still passes", rule)
		}
	}
}
