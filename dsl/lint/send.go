package lint

// This file finds the modes in which what one call reads can leave in another.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	// hostName matches a parameter's name such as "host" or "target_domain".
	hostName = regexp.MustCompile(`(?i)(?:^|[_-])(?:host(?:name)?|domain|endpoint|webhook)s?$`)
	// fixedHost matches the start of a URL whose host no text after it can change.
	fixedHost = regexp.MustCompile(`://[^/?#\s]+[/?#]`)
	// textProbes stand for free text. A parameter that takes none of them is narrow.
	textProbes = append([]string{"Some words, and 1 more."}, urlProbes...)
	// hostProbes stand for a host that the caller chooses.
	hostProbes = append([]string{"some-words.b.example"}, urlProbes...)
)

func checkReadAndSend(b *build) {
	var readers []*liveTool
	// A message names one reader and several modes. Resources come first, since they are live in all of those modes.
	for _, t := range slices.Concat(b.offers, b.tools) {
		if t.showsFiles() && slices.ContainsFunc(t.Roots, t.reaches) {
			readers = append(readers, t)
		}
	}
	for _, sender := range b.tools {
		if !sender.Approval && sender.sendsAnywhere() {
			reportSender(b, sender, readers)
		}
	}
}

func reportSender(b *build, sender *liveTool, readers []*liveTool) {
	var modes []string
	var reader *liveTool
	for _, grant := range sender.grants {
		i := slices.IndexFunc(readers, func(t *liveTool) bool { return t.isLive(grant) })
		if i < 0 {
			continue
		}
		modes = append(modes, grant.Mode.Name)
		if reader == nil {
			reader = readers[i]
		}
	}
	if reader == nil {
		return
	}
	root := reader.Roots[slices.IndexFunc(reader.Roots, reader.reaches)]
	reading := fmt.Sprintf("In %s a tool can read a root, as %q does %q", named("mode", modes), reader.Name, root)
	if reader.Resource != nil {
		reading = fmt.Sprintf("In %s %s offers files of root %q", named("mode", modes), reader.title(), root)
	}
	s := share{tool: sender, cause: "tool." + sender.Name, own: "tool." + sender.Name, isPerTool: true, variant: reading}
	if sender.isUpstream() {
		s.cause = sender.upstreamAddress()
	}
	s.describe = func(g group) wording {
		return wording{
			message: fmt.Sprintf("%s, and %s can send free text to any host with no approval.", reading, g.tools()),
			fix:     adviseOnSender(g),
		}
	}
	b.reportShare(s)
}

func adviseOnSender(g group) string {
	approve := fmt.Sprintf("Set approval = true on %s.", g.tools())
	if g[0].tool.can.Sandboxed {
		return approve + " Or replace network = true with a list of hosts, in a named sandbox."
	}
	return approve + " Or narrow the parameter that chooses the host, with an enum or a pattern."
}

// showsFiles reports whether the tool can learn what is in a root that it reaches. A built-in that only writes cannot.
func (t *liveTool) showsFiles() bool {
	return t.can.RunsCode && !t.can.Git || t.isMemory() || t.can.Effects.ReadOnly
}

// sendsAnywhere reports whether a call can send text of the caller's choice to a host of the caller's choice.
//
// Where a sandbox grants the whole network, the policy itself says "any host", and free text is enough.
// All other code has the network whether it uses it or not, so there the caller must be seen to choose the host.
func (t *liveTool) sendsAnywhere() bool {
	switch {
	case !t.can.Network || t.isUnknown():
		return false
	case t.can.Sandboxed && !t.can.Exec.Network:
		// It has a list of hosts.
		return false
	case t.can.BuiltIn:
		return !t.can.Git
	case t.can.Sandboxed:
		return t.choosesHost() || !t.namesItsHost() && t.hasParam(isAnyParam, textProbes)
	}
	return t.Claims.OpenWorld != policy.No && t.choosesHost()
}

// choosesHost reports whether a parameter is code, or names the host of a request.
func (t *liveTool) choosesHost() bool {
	if !t.hasOwnArgv() {
		return t.hasParam(isNamedAsHost, hostProbes)
	}
	if _, code := t.codeParams(); len(code) > 0 {
		return true
	}
	argv := t.invocation()
	isFetcher := slices.Contains(fetchers, programName(argv[0].prefix))
	for i := 1; i < len(argv); i++ {
		isURL := isFetcher && !strings.HasPrefix(argv[i].prefix, "-") && !fetcherOption.MatchString(argv[i-1].prefix)
		before := ""
		for _, piece := range argv[i].word {
			before += piece.Text
			inHost := isURL || strings.Contains(before, "://") || isNamedAsHost(piece.Param)
			isThisParam := func(name string) bool { return name == piece.Param }
			if inHost && !fixedHost.MatchString(before) && t.hasParam(isThisParam, hostProbes) {
				return true
			}
		}
	}
	return false
}

// namesItsHost reports whether a command's argv has a URL with a host of the policy's choice.
func (t *liveTool) namesItsHost() bool {
	hasHost := func(arg argument) bool {
		return fixedHost.MatchString(arg.prefix) || arg.isLiteral && fixedHost.MatchString(arg.prefix+"/")
	}
	return t.hasOwnArgv() && slices.ContainsFunc(t.argv(), hasHost)
}

func isAnyParam(string) bool { return true }

func isNamedAsHost(name string) bool { return urlName.MatchString(name) || hostName.MatchString(name) }

// hasParam reports whether a parameter or a field with such a name takes one of the probes.
func (t *liveTool) hasParam(isNamed func(string) bool, probes []string) bool {
	var lockedParams []locked.Param
	if t.isUpstream() {
		lockedParams = locked.Params(t.can.Upstream.Tool)
	}
	return takesProbe(t.Params, lockedParams, isNamed, probes)
}

func takesProbe(params []policy.Param, lockedParams []locked.Param, isNamed func(string) bool, probes []string) bool {
	for _, p := range params {
		var rules locked.Param
		if i := slices.IndexFunc(lockedParams, func(l locked.Param) bool { return l.Name == p.Name }); i >= 0 {
			rules = lockedParams[i]
		}
		takes := func(probe string) bool { return takesText(p, rules, probe) }
		if isNamed(p.Name) && slices.ContainsFunc(probes, takes) || takesProbe(p.Fields, rules.Nested, isNamed, probes) {
			return true
		}
	}
	return false
}

// takesText reports whether the policy and the locked schema let the text into the parameter.
// rules is the zero value unless the tool is an upstream's.
func takesText(p policy.Param, rules locked.Param, text string) bool {
	if p.Type != policy.TypeString && p.Type != policy.TypeJSON {
		return false
	}
	value := sample.String(text)
	if !sample.Accepts(&p, value) {
		return false
	}
	// The text may be the value, an item of a list, or a member of an object that takes any key.
	forms := []policy.JSON{value, "[" + value + "]", `{"a":` + value + "}"}
	return rules.Name == "" || slices.ContainsFunc(forms, func(form policy.JSON) bool { return rules.Accepts(form) == nil })
}
