package diff

// The checks in this file ask the guard's own code what it allows and sends. They share no code with the comparison.

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	upstreamPairs    = 6000
	callsForEachPair = 40
)

// upstreamRules are parts of summaries. Without the rule that gives one, the random pairs must show a missed widening.
var upstreamRules = []string{
	"now runs [", "; it now runs on a server", "as its token", "now gets secret", "no longer gets secret", "is now read from|no longer blanked", "no longer blanked",
	"child for each call", "child that lasts", "speaks protocol", "now calls", "now reaches root", "can now use the network", "the memory of", "can now write root",
	"no longer said to be read-only", "is new, of type", "is now of type", "no longer fixed", "no longer omitted", "did not take before", "no longer refused for that",
	"never sent before", "no longer sent as", `, not "a"`, "no longer guarded as a path", "is sent resolved", "is not guarded as a path", "can now be left out",
	"calls now run with no value", "takes more: enum", "takes more: max", "locked enum", "locked maxLength", "locked minimum", "locked exclusiveMaximum",
	"locked pattern", "locked maxItems", "locked not", "locked oneOf", "locked anyOf", "locked additionalProperties", "locked dependentRequired",
	"means something else", "depend on each other",
}

// gateway is one version of a policy, whose only tool is an upstream's.
type gateway struct {
	policy *policy.Policy
	layout *policy.Layout
	tool   *policy.Tool
	schema map[string]any
}

func newGateway(config *dsl.Config) gateway {
	g := gateway{policy: config.Builds[0].Policy}
	g.layout, _ = g.policy.Layout(dsl.Nowhere)
	g.tool = g.policy.Tool("t")
	_ = json.Unmarshal([]byte(g.tool.Upstream.Tool.InputSchema), &g.schema)
	return g
}

// send returns the arguments that the upstream gets, or nil if the call is refused.
func (g gateway) send(mode, args string) map[string]any {
	grant, _ := g.policy.Grant(mode, true)
	call, refusal := g.layout.Judge(g.tool, grant, []byte(args))
	if refusal != nil {
		return nil
	}
	encoded := g.tool.Upstream.Encode(call.Arguments, func(value *policy.Value) string {
		resolved := call.Resolved[value]
		return path.Join(resolved.Place().Dir, resolved.Relative())
	})
	sent := map[string]any{}
	_ = json.Unmarshal(encoded, &sent)
	return sent
}

// withDefaults adds what the upstream uses for the parameters that are not sent, among those that both locks have.
func (g gateway) withDefaults(sent map[string]any, other gateway) map[string]any {
	all := maps.Clone(sent)
	for name, property := range g.schema["properties"].(map[string]any) {
		_, isSent := sent[name]
		if value := property.(map[string]any)["default"]; !isSent && other.schema["properties"].(map[string]any)[name] != nil {
			all[name] = value
		}
	}
	return all
}

// receiver says who gets a call, and what else it has been given.
func (g gateway) receiver() string {
	variableOf := func(secret string) string {
		if secret == "" {
			return ""
		}
		return g.policy.Secret(secret).Env
	}
	upstream := g.tool.Upstream
	text := fmt.Sprintln(upstream.URL, variableOf(upstream.Token), upstream.PerCall, upstream.Protocol, upstream.Tool.Name)
	if exec := g.tool.Exec; exec != nil {
		text += exec.String()
		for _, variable := range exec.SecretEnv {
			text += " " + variable.Name + "=" + variableOf(variable.Secret)
		}
	}
	return text
}

// couldSend reports whether some call had the same effect before. It tries the same call,
// that call with the values that are now fixed, and one that gives just what is now sent.
func (g gateway) couldSend(mode, args string, sent map[string]any, now gateway) bool {
	withFixed := maps.Clone(sent)
	_ = json.Unmarshal([]byte(args), &withFixed)
	calls := []string{args}
	for _, replay := range []map[string]any{withFixed, maps.Clone(sent)} {
		for _, constant := range g.tool.Upstream.Fixed {
			delete(replay, constant.Name)
		}
		encoded, _ := json.Marshal(replay)
		calls = append(calls, string(encoded))
	}
	return slices.ContainsFunc(calls, func(args string) bool {
		before := g.send(mode, args)
		return before != nil && reflect.DeepEqual(g.withDefaults(before, now), now.withDefaults(sent, g))
	})
}

// upstreamWidening names something that the new policy allows, or sends, and the old one did not.
func upstreamWidening(random *rand.Rand, old, now gateway, tally map[string]int) string {
	for _, secret := range old.policy.Secrets {
		if !slices.ContainsFunc(now.policy.Secrets, func(s policy.Secret) bool { return s.Env == secret.Env }) {
			return secret.Env + " is not blanked"
		}
	}
	for range callsForEachPair {
		mode := oneOf(random, []string{"o", "o", "o", "readonly"})
		args := randomValue(random, oneOf(random, []gateway{old, now, now}).schema)
		tally["calls"]++
		sent := now.send(mode, args)
		if sent == nil {
			continue
		}
		tally["calls sent"]++
		call := fmt.Sprintf("%s in mode %s", args, mode)
		switch {
		case old.send(mode, args) == nil:
			return call + " gets further"
		case old.receiver() != now.receiver():
			return call + " has another receiver"
		case !old.couldSend(mode, args, sent, now):
			return fmt.Sprintf("%s sends %v", call, sent)
		case old.tool.Claims.ReadOnly == policy.Yes && now.tool.Claims.ReadOnly != policy.Yes:
			return call + " may change something"
		case now.tool.Exec != nil && !isSubset(now.tool.Roots, old.tool.Roots):
			return call + " goes to a child that reads more"
		}
	}
	return gainedPower(old.policy, now.policy)
}

// restsOn reports whether all widenings of a report come from one rule, of which "|" separates the parts.
func restsOn(report *Report, rule string) bool {
	return !slices.ContainsFunc(report.Changes, func(c Change) bool {
		inSummary := func(part string) bool { return strings.Contains(c.Summary, part) }
		return c.Kind == Wider && !slices.ContainsFunc(strings.Split(rule, "|"), inSummary)
	})
}

func TestRandomUpstreamPairsAreJudgedSoundly(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 3))
	tally := map[string]int{}
	needed := map[string]int{}
	randomUpstreamPairs(random, func(before, after *dsl.Config, text string) bool {
		old := newGateway(before)
		now := newGateway(after)
		report := Compare(before, after)
		tally["pairs"]++
		tally[outcome(report)]++
		if now.tool.Exec != nil {
			tally["pairs with a child"]++
		}
		if old.tool.Upstream.Tool.InputSchema != now.tool.Upstream.Tool.InputSchema {
			tally["pairs with another locked schema"]++
		}
		if problem := falseExample(before, after, report); problem != "" {
			t.Fatalf("%s\n%s", problem, text)
		}
		widening := upstreamWidening(random, old, now, tally)
		if widening != "" && report.Verdict != Wider {
			t.Fatalf("%s\n%s\n%s", widening, render(t, report, "text"), text)
		}
		for _, rule := range upstreamRules {
			if widening != "" && restsOn(report, rule) {
				needed[rule]++
			}
		}
		return tally["pairs"] < upstreamPairs
	})
	t.Log(tally)
	t.Log(needed)
	for _, rule := range upstreamRules {
		if needed[rule] == 0 {
			t.Errorf("with no rule for %q, the test still passes", rule)
		}
	}
	// To call everything wider would be sound too.
	if tally["narrower"] < upstreamPairs/10 || tally["wider+"] < upstreamPairs/10 || tally["calls sent"] < upstreamPairs*4 {
		t.Errorf("too few of some outcome: %v", tally)
	}
}
