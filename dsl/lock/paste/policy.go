package paste

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// writtenPolicy is what a policy has already.
type writtenPolicy struct {
	config *dsl.Config
	// labels are those of all tool blocks, in lower case.
	labels map[string]bool
	tools  map[upstreamTool]bool
}

type upstreamTool struct {
	upstream string
	name     string
}

func readPolicy(config *dsl.Config) *writtenPolicy {
	w := &writtenPolicy{config: config, labels: map[string]bool{}, tools: map[upstreamTool]bool{}}
	for _, build := range config.Builds {
		for _, u := range build.Upstreams {
			for _, name := range u.Tools {
				w.tools[upstreamTool{upstream: u.Name, name: name}] = true
			}
		}
	}
	// A disabled tool is in no build, so only the syntax shows it.
	for _, block := range config.Syntax {
		if block.Type == "tool" {
			w.labels[strings.ToLower(block.Labels[0])] = true
			w.tools[upstreamToolOf(block)] = true
		}
	}
	return w
}

// upstreamToolOf returns the zero value unless the block names an upstream and its tool in plain words.
func upstreamToolOf(block *hclsyntax.Block) upstreamTool {
	reference := block.Body.Attributes["upstream"]
	if reference == nil {
		return upstreamTool{}
	}
	steps, _ := hcl.AbsTraversalForExpr(reference.Expr)
	if len(steps) != 2 {
		return upstreamTool{}
	}
	label, _ := steps[1].(hcl.TraverseAttr)
	rename := block.Body.Attributes["upstream_tool"]
	if rename == nil {
		return upstreamTool{upstream: label.Name, name: block.Labels[0]}
	}
	name, problems := rename.Expr.Value(nil)
	if problems.HasErrors() || name.Type() != cty.String || name.IsNull() {
		return upstreamTool{}
	}
	return upstreamTool{upstream: label.Name, name: name.AsString()}
}

func (w *writtenPolicy) has(offer Offer) bool {
	return w.tools[upstreamTool{upstream: offer.Upstream, name: offer.Tool.Name}]
}

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// labelsFor returns a free label for each offer. Those that can keep their own names choose first.
func (w *writtenPolicy) labelsFor(offers []Offer) []string {
	labels := make([]string, len(offers))
	longest := w.longestLabel()
	for i, offer := range offers {
		name := offer.Tool.Name
		if name != "" && len(name) <= longest && !notInLabel.MatchString(name) && w.take(name) {
			labels[i] = name
		}
	}
	for i, offer := range offers {
		plain := cmp.Or(strings.Trim(notInLabel.ReplaceAllString(offer.Tool.Name, "_"), "_"), "tool")
		for attempt := 0; labels[i] == ""; attempt++ {
			stem := plain
			suffix := ""
			if attempt > 0 {
				stem = offer.Upstream + "_" + plain
			}
			if attempt > 1 {
				suffix = "_" + strconv.Itoa(attempt)
			}
			label := stem[:min(len(stem), longest-len(suffix))] + suffix
			if w.take(label) {
				labels[i] = label
			}
		}
	}
	return labels
}

// take reports whether the label was free.
func (w *writtenPolicy) take(label string) bool {
	key := strings.ToLower(label)
	free := !w.labels[key]
	w.labels[key] = true
	return free
}

// longestLabel leaves room for what a client puts before a tool's name.
func (w *writtenPolicy) longestLabel() int {
	const (
		clientLimit = 64
		// Any server's name leaves this much, as far as the compiler is concerned.
		least = 10
	)
	longest := clientLimit
	for _, build := range w.config.Builds {
		longest = min(longest, clientLimit-len("mcp__"+build.Policy.Build+"__"))
	}
	return max(longest, least)
}

// upstream is what the blocks of one upstream's tools depend on.
type upstream struct {
	name string
	// hasRoot is true if it has a root in every build.
	hasRoot bool
	// bound names the parameters for which the upstream block has a param block.
	bound []string
	// writingMode names the mode for its tools that are not read-only. It is empty if none suits.
	writingMode string
	// writesRoot is true if such a tool can change a root in that mode.
	writesRoot bool
}

func (w *writtenPolicy) upstream(name string) *upstream {
	u := &upstream{name: name, hasRoot: true}
	for _, build := range w.config.Builds {
		for _, declared := range build.Upstreams {
			if declared.Name == name && len(declared.Probe.Roots) == 0 {
				u.hasRoot = false
			}
		}
	}
	for _, block := range w.config.Syntax {
		if block.Type != "upstream" || block.Labels[0] != name {
			continue
		}
		for _, inner := range block.Body.Blocks {
			if inner.Type == "param" {
				u.bound = append(u.bound, inner.Labels[0])
			}
		}
	}
	w.chooseWritingMode(u)
	return u
}

var readOnlyName = regexp.MustCompile(`(?i)^read[_-]?only$`)

// chooseWritingMode takes the first mode in which a tool that is not read-only would be live.
// It passes over one that promises to change nothing: by its name, or by being the default and writing no root.
func (w *writtenPolicy) chooseWritingMode(u *upstream) {
	for _, block := range w.config.Syntax {
		if block.Type != "mode" || readOnlyName.MatchString(block.Labels[0]) {
			continue
		}
		if suits, writesRoot := w.tryMode(u.name, block.Labels[0]); suits {
			u.writingMode = block.Labels[0]
			u.writesRoot = writesRoot
			return
		}
	}
}

// tryMode compiles the policy with a tool of the upstream that is not read-only, and has only this mode.
func (w *writtenPolicy) tryMode(upstream, mode string) (suits, writesRoot bool) {
	label := "t"
	for i := 0; w.labels[label]; i++ {
		label = "t" + strconv.Itoa(i)
	}
	text := fmt.Sprintf("tool %q {\nupstream = upstream.%s\nmodes = [mode.%s]\nannotations { read_only = false }\n}\n", label, upstream, mode)
	config, err := dsl.ParseUnlocked(append(slices.Clone(w.config.Sources), dsl.Source{Name: trialFile, Data: []byte(text)}))
	if err != nil {
		return false, false
	}
	for _, build := range config.Builds {
		p := build.Policy
		tool := p.Tool(label)
		grant := policy.Grant{Mode: p.Mode(mode), AllowExec: true}
		if tool == nil || grant.Mode == nil || tool.Refused(grant) != nil {
			continue
		}
		if mode == p.DefaultMode && len(grant.Mode.Write) == 0 {
			return false, false
		}
		suits = true
		writesRoot = writesRoot || slices.ContainsFunc(tool.Roots, func(root string) bool { return tool.Writes(grant, root) })
	}
	return suits, writesRoot
}
