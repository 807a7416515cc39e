package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// randomPairsWithOffers is enough to show the lack of each of the offerRules.
const randomPairsWithOffers = 3_000

// offerRules has words from the summary of each rule that a resource or a prompt needs.
var offerRules = []string{
	"is new: it offers", "now offers", "offers more files", "resource a no longer needs", "resource a is now open to",
	"no longer denies", "moves from", "falls under", "no longer bound by", "root p is now open to", "to callers who were refused",
	"prompt ask is new", "now attaches", "no longer attaches", "takes more", "can now be left out", "prompt ask no longer needs", "prompt ask is now open to",
}

// filesSent returns the host paths of the files that a caller with the scopes gets from a resource or a prompt.
func (j judged) filesSent(name string, args []byte, scopes []string) (files []string, isAllowed bool) {
	tool := j.policy.OfferTool(name)
	if tool == nil || j.grant.Mode == nil || tool.RefusedScopes(scopes) != nil {
		return nil, false
	}
	call, refusal := j.layout.Judge(tool, j.grant, args)
	if refusal != nil {
		return nil, false
	}
	for _, file := range call.Resolved {
		place := j.policy.Root(tool.Resource.Root)
		files = append(files, policy.Join(dirOf(place), file.Relative()))
	}
	if tool.Prompt == nil {
		return files, true
	}
	for _, uri := range tool.Prompt.Attachments(call.Texts()) {
		scheme, _, _ := strings.Cut(uri, ":")
		attached, isAllowed := j.filesSent("resource."+scheme, policy.URIArguments(uri), scopes)
		if !isAllowed {
			return nil, false
		}
		files = append(files, attached...)
	}
	return files, true
}

// outcomeOfOffer judges an example that reads a resource or gets a prompt. On stdio no scope is checked.
func outcomeOfOffer(p *policy.Policy, grant policy.Grant, e *Example) string {
	var scopes []string
	for _, tool := range p.OfferTools() {
		scopes = append(scopes, tool.Scopes...)
	}
	var token policy.Token
	if json.Unmarshal(e.Caller, &token) == nil {
		scopes, _ = token.Scopes()
	}
	layout, _ := p.Layout(dsl.Nowhere)
	caller := judged{policy: p, layout: layout, grant: grant}
	if _, isAllowed := caller.filesSent(e.Tool, e.Args, scopes); isAllowed {
		return "allowed"
	}
	return "refused"
}

// offerCalls knows nothing of what changed, and shares no code with the search for examples.
func offerCalls(tool *policy.Tool) [][]byte {
	var calls [][]byte
	if tool.Resource != nil {
		for _, file := range offeredFiles {
			calls = append(calls, policy.URIArguments(tool.Resource.Name+":///"+file))
		}
		return calls
	}
	for _, value := range []string{"a", "b", "c", "f", "a.pem", "a:///f", "a:///d/a.pem", "b:///a.pem"} {
		calls = append(calls, []byte(`{"x":`+sample.String(value)+`}`))
	}
	return append(calls, []byte("{}"))
}

// gainFromOffers looks for a read or a prompt that is newly allowed, or that sends a file which it did not.
func gainFromOffers(before, after judged) string {
	for _, tool := range after.policy.OfferTools() {
		for _, args := range offerCalls(tool) {
			for _, scopes := range randomScopes {
				has, isAllowed := after.filesSent(tool.Name, args, scopes)
				if !isAllowed {
					continue
				}
				had, wasAllowed := before.filesSent(tool.Name, args, scopes)
				if !wasAllowed || !isSubset(has, had) {
					return fmt.Sprintf("%s %s with the scopes %q", tool.Name, args, scopes)
				}
			}
		}
	}
	return ""
}

// gainWithoutRoles is gainFromOffers for a caller from whom nothing is hidden.
func gainWithoutRoles(old, now *policy.Policy) string {
	unbound := func(p *policy.Policy) judged {
		layout, _ := p.Layout(dsl.Nowhere)
		return judged{policy: p, layout: layout, grant: policy.Grant{Mode: p.Mode(p.DefaultMode)}}
	}
	return gainFromOffers(unbound(old), unbound(now))
}

func TestRandomOffersAreJudgedSoundly(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 6))
	tokens := everyToken()
	tally := map[string]int{}
	// missed counts, for each rule, the pairs on which this test would fail without it.
	missed := map[string]int{}
	const enoughMisses = 10
	for pair := 0; pair < randomPairsWithOffers; {
		before, after := randomPairWithOffers(random)
		old := before.Builds[0].Policy
		now := after.Builds[0].Policy
		if reflect.DeepEqual(old, now) {
			continue
		}
		pair++
		findGain := func() string { return cmp.Or(gainWithoutRoles(old, now), gainOfCaller(random, tokens, old, now)) }
		report := Compare(before, after)
		tally[outcome(report)]++
		for _, change := range report.Changes {
			if change.Example != nil {
				kind, _, _ := strings.Cut(change.Example.Tool, ".")
				tally["example with "+kind]++
			}
		}
		problem := falseExample(before, after, report)
		if problem == "" && report.Verdict != Wider {
			if gain := findGain(); gain != "" {
				problem = fmt.Sprintf("the verdict is %s, but this gets further: %s", report.Verdict, gain)
			}
		}
		if problem != "" {
			t.Fatalf("pair %d: %s\n%s", pair, problem, encodeJSON([]*policy.Policy{old, now}))
		}
		if rule := onlyRule(report, offerRules); rule != "" && missed[rule] < enoughMisses && findGain() != "" {
			missed[rule]++
		}
	}
	t.Log(tally, missed)
	// To call everything wider would be sound too.
	for _, outcome := range []string{"narrower", "none", "wider+", "example with resource", "example with prompt"} {
		if tally[outcome] < randomPairsWithOffers/50 {
			t.Errorf("too few pairs are %q: %v", outcome, tally)
		}
	}
	for _, rule := range offerRules {
		if missed[rule] == 0 {
			t.Errorf("with no rule for %q, the test still passes", rule)
		}
	}
}

func TestGlobsAgreeWithTheGuard(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 7))
	paths := words([]string{"a", "b", "ab", "BA", "c", "€"}, "/", 3)
	segments := []string{"a", "b", "*", "**", "a*", "*a", "?", "[ab]", "[!a]", "??*", "*??", "A?", "[+-b]"}
	proved := 0
	for range 1500 {
		drawn := []string{oneOf(random, segments), oneOf(random, segments), oneOf(random, segments)}[:1+random.IntN(3)]
		old := &policy.Resource{Name: "r", Glob: strings.Join(drawn, "/")}
		drawn[random.IntN(len(drawn))] = oneOf(random, segments)
		now := &policy.Resource{Name: "r", Glob: strings.Join(drawn, "/") + oneOf(random, []string{"", "", "", "/*", "/**"})}
		isNew := func(path string) bool { return now.Matches(path) && !old.Matches(path) }
		result := newProver().newlyOffered(old, now)
		isRight := strings.Contains(old.Glob+now.Glob, "*??")
		switch result.outcome {
		case impossible:
			proved++
			isRight = !slices.ContainsFunc(paths, isNew)
		case found:
			isRight = isNew(result.text)
		case undecided:
		}
		if !isRight {
			t.Fatalf("%q to %q: %+v", old.Glob, now.Glob, result)
		}
	}
	if proved < 150 {
		t.Errorf("only %d globs were proved to match no more", proved)
	}
}
