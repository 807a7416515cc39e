package diff

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var seed = flag.Uint64("seed", 1, "the seed of the random tests")

// randomPairs is enough to show the lack of each rule in TestRandomPairsCatchAMissingRule.
const randomPairs = 15_000

// falseExample judges each example as the explain command would.
func falseExample(before, after *dsl.Config, report *Report) string {
	for _, change := range report.Changes {
		if change.Example == nil {
			continue
		}
		e := change.Example
		outcome := func(config *dsl.Config, mode string) string {
			for _, build := range config.Builds {
				p := build.Policy
				grant, isAdmitted := grantOfExample(p, e, mode)
				if p.Build != change.Build || !isAdmitted || config == after && e.Mode != "" && grant.Mode.Name != e.Mode {
					continue
				}
				if p.OfferTool(e.Tool) != nil {
					return outcomeOfOffer(p, grant, e)
				}
				refusal, err := p.Judge(dsl.Nowhere, grant, e.Tool, e.Args)
				switch {
				case err != nil || refusal != nil:
				case p.Tool(e.Tool).Approval:
					return "call"
				case p.Tool(e.Tool).ApprovesChanges:
					return "changes"
				default:
					return "allowed"
				}
			}
			return "refused"
		}
		was := outcome(before, cmp.Or(e.OldMode, e.Mode))
		is := outcome(after, e.Mode)
		if was != cmp.Or(e.Asked, "refused") || is != cmp.Or(e.Asks, "allowed") || was == is || change.Kind != Wider {
			return fmt.Sprintf("the example of %q, %s %s, was %s and is %s", change.Summary, e.describeCall(), e.describeGrant(), was, is)
		}
	}
	return ""
}

// grantOfExample starts the server in the mode, unless the example has a caller whose roles choose one.
func grantOfExample(p *policy.Policy, e *Example, mode string) (grant policy.Grant, isAdmitted bool) {
	grant, err := p.Grant(mode, e.AllowExec)
	if e.Caller == nil {
		return grant, err == nil
	}
	var token policy.Token
	tool := cmp.Or(p.Tool(e.Tool), p.OfferTool(e.Tool))
	if json.Unmarshal(e.Caller, &token) != nil || p.HTTP == nil || tool == nil {
		return grant, false
	}
	if scopes, _ := token.Scopes(); tool.RefusedScopes(scopes) != nil {
		return grant, false
	}
	if len(p.Roles) == 0 {
		return grant, err == nil
	}
	grant, refusal := p.GrantFor(p.RolesOf(token), e.AllowExec)
	return grant, refusal == nil
}

// widenedCall tries random calls for one that gets further than it did.
func widenedCall(random *rand.Rand, old, now *policy.Policy) string {
	if len(now.Tools) == 0 {
		return ""
	}
	layouts := map[*policy.Policy]*policy.Layout{}
	for _, p := range []*policy.Policy{old, now} {
		layouts[p], _ = p.Layout(dsl.Nowhere)
	}
	for range 60 {
		tool := &now.Tools[random.IntN(len(now.Tools))]
		mode := oneOf(random, []string{"", "m", "n", "o"})
		allowExec := random.IntN(2) == 0
		args := randomArgs(random, tool, slices.Concat(old.Roots, now.Roots))
		progress := func(p *policy.Policy) int {
			t := p.Tool(tool.Name)
			grant, err := p.Grant(mode, allowExec)
			if t == nil || err != nil {
				return 0
			}
			if _, refusal := layouts[p].Judge(t, grant, []byte(args)); refusal != nil {
				return 0
			}
			return map[bool]int{true: 1, false: 2}[t.Approval]
		}
		if is := progress(now); is > 0 && is > progress(old) {
			return fmt.Sprintf("%s %s in mode %q, allow_exec %t", tool.Name, args, mode, allowExec)
		}
	}
	return ""
}

// unsound returns the first pair on which compare is wrong, and counts its verdicts.
func unsound(pairs int, compare func(before, after *dsl.Config) *Report) (problem string, tally map[string]int) {
	random := rand.New(rand.NewPCG(*seed, 0))
	tally = map[string]int{}
	for pair := 0; pair < pairs; {
		before, after := randomPair(random)
		old := before.Builds[0].Policy
		now := after.Builds[0].Policy
		if reflect.DeepEqual(old, now) {
			continue
		}
		pair++
		report := compare(before, after)
		tally[outcome(report)]++
		problem = falseExample(before, after, report)
		if problem == "" && report.Verdict != Wider {
			if call := cmp.Or(widenedCall(random, old, now), gainedPower(old, now)); call != "" {
				problem = fmt.Sprintf("the verdict is %s, but this gets further: %s", report.Verdict, call)
			}
		}
		if problem != "" {
			both, _ := json.Marshal([]*policy.Policy{old, now})
			return fmt.Sprintf("pair %d: %s\n%s", pair, problem, both), tally
		}
	}
	return "", tally
}

func TestRandomPairsAreJudgedSoundly(t *testing.T) {
	t.Parallel()
	problem, tally := unsound(randomPairs, Compare)
	if problem != "" {
		t.Fatal(problem)
	}
	t.Log(tally)
	// To call everything wider would be sound too.
	if tally["narrower"] < 2250 || tally["none"] < 450 || tally["wider+"] < 2250 {
		t.Errorf("too few of some outcome: %v", tally)
	}
}

func TestRandomPairsCatchAMissingRule(t *testing.T) {
	t.Parallel()
	rules := []string{
		"denies", "protects", "relative paths", "falls under", "default mode", "no longer asks", "is now live", "takes more", "can now write",
		"runs in the basic sandbox, which", "gets its own loopback", "the memory of", "the number of processes", "the disk space", "where namespaces cannot be had,",
		"can now reach", "can now use the network", "as scratch", "is no longer a stub", "confirm what it changed", "no longer be undone", "the life of the history",
		"the size of the history", "earlier changes",
		"write a lasting cache", "uses the caches", "the folder that a call names", "now starts in root", "; it is now", "that they refused",
		"could replace its program",
	}
	for _, rule := range rules {
		problem, _ := unsound(randomPairs, func(before, after *dsl.Config) *Report {
			report := Compare(before, after)
			if !slices.ContainsFunc(report.Changes, func(c Change) bool { return c.Kind == Wider && !strings.Contains(c.Summary, rule) }) {
				return &Report{Verdict: Same}
			}
			return report
		})
		if !strings.Contains(problem, "gets further") {
			t.Errorf("with no rule for %q, the test still passes", rule)
		}
		pair, _, _ := strings.Cut(problem, ":")
		t.Logf("the lack of %q shows at %s", rule, pair)
	}
}

// words returns every text of up to length parts.
func words(parts []string, separator string, length int) []string {
	all := slices.Clone(parts)
	if length > 1 {
		for _, rest := range words(parts, separator, length-1) {
			for _, part := range parts {
				all = append(all, part+separator+rest)
			}
		}
	}
	return all
}

func TestPatternsAgreeWithTheGuard(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 1))
	paths := words([]string{"a", "b", "ab", "ba", "c", "€"}, "/", 3)
	for _, path := range paths {
		paths = append(paths, path+"/")
	}
	globs := words([]string{"a", "b", "*", "**", "a*", "*a", "?", "[ab]", "[!a]", "??*", "*??", "A?", "[+-b]"}, "/", 2)
	draw := func() string {
		return oneOf(random, []string{"", "", "", "/", "!", "!/"}) + oneOf(random, globs[:oneOf(random, []int{13, len(globs)})]) +
			oneOf(random, []string{"", "", "/"})
	}
	for range 1500 {
		old := []string{draw(), draw(), draw()}
		now := append(slices.Clone(old), draw())
		now[random.IntN(3)] = draw()
		inside := oneOf(random, []string{"", "", "a", "b/a"})
		before := parseList(old).compiled
		after := parseList(now).compiled
		opened := func(path string) bool {
			return before.Match(policy.Join(inside, path)) != nil && after.Match(path) == nil
		}
		losses := newProver().lostIn(inside, old, now)
		if i := slices.IndexFunc(paths, opened); i >= 0 && len(losses) == 0 {
			t.Fatalf("%q to %q in %q opens %q, and no loss is reported", old, now, inside, paths[i])
		}
		for _, l := range losses {
			exact := !strings.Contains(fmt.Sprint(old, now), "*??")
			if l.path == "" && exact || l.path != "" && !opened(l.path) && (inside == "" || before.Match(inside+"/") == nil) {
				t.Fatalf("%q to %q in %q: %q is lost, but %q does not show it", old, now, inside, l.pattern, l.path)
			}
		}
	}
}

func TestExpressionsAgreeWithTheGuard(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 2))
	texts := append(words([]string{"a", "k", "K", "\u212a", "\n"}, "", 3), "")
	expressions := words([]string{"a", "k*", "(?i:k)", ".", "[^a]+", "^", "$", "|", "(ak)?"}, "", 3)
	passes := func(p *policy.Param) func(string) bool {
		must := regexp.MustCompile("^(?:" + p.Pattern + ")$")
		mustNot := regexp.MustCompile(p.NotPattern)
		return func(text string) bool {
			return (p.Pattern == "" || must.MatchString(text)) && (p.NotPattern == "" || !mustNot.MatchString(text))
		}
	}
	draw := func() *policy.Param {
		return &policy.Param{Pattern: oneOf(random, []string{"", oneOf(random, expressions)}), NotPattern: oneOf(random, []string{"", oneOf(random, expressions)})}
	}
	for range 1500 {
		old := draw()
		now := draw()
		passed := passes(old)
		passesNow := passes(now)
		fresh := func(text string) bool { return passesNow(text) && !passed(text) }
		result := newProver().newlyMatched(old, now)
		provedRightly := result.outcome == impossible && !slices.ContainsFunc(texts, fresh)
		foundRightly := result.outcome == found && fresh(result.text)
		if !provedRightly && !foundRightly {
			t.Fatalf("%+v to %+v: %+v", old, now, result)
		}
	}
}

func TestASearchThatRunsOutProvesNothing(t *testing.T) {
	// These are the same, but it takes 2^30 states to see it.
	old := &policy.Param{Pattern: "[ab]*a[ab]{30}"}
	now := &policy.Param{Pattern: "(a|b)*a[ab]{29}(a|b)"}
	if result := newProver().newlyMatched(old, now); result.outcome != undecided {
		t.Errorf("got %+v", result)
	}
}
