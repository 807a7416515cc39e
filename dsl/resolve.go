package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// decoder resolves the document for one environment.
type decoder struct {
	*scope
	build  *Build
	policy *policy.Policy
	// defaults has the limits and the ignored arguments that each tool starts from.
	defaults policy.Tool
	// modesSound is whether a tool's liveness can be judged.
	modesSound bool
	// declared are all tools, before the environment leaves any out.
	declared []declaredTool
	// importsRuntime is whether the server block has runtime = "import".
	importsRuntime bool
}

func (doc *document) resolve() *Config {
	config := &Config{Sources: doc.sources, Syntax: doc.syntax, Referenced: doc.referenced}
	environments := doc.blocks["environment"]
	if len(environments) == 0 {
		environments = []*hcl.Block{nil}
	}
	decoders := make([]*decoder, len(environments))
	for i, environment := range environments {
		decoders[i] = doc.decode(environment)
		config.Builds = append(config.Builds, decoders[i].build)
	}
	doc.gatherProblems(decoders)
	doc.checkLiveness(decoders)
	doc.checkRuntime(decoders)
	config.ImportsRuntime = decoders[0].importsRuntime
	config.Server, config.Handlers = decoders[0].policy.Server, doc.checkHandlers(decoders)
	if len(doc.problems) == 0 {
		doc.checkTestsRun(config.Builds)
	}
	for _, block := range doc.blocks["variable"] {
		config.Variables = append(config.Variables, block.Labels[0])
	}
	doc.restoreLocals()
	return config
}

func (doc *document) decode(environment *hcl.Block) *decoder {
	d := &decoder{policy: &policy.Policy{}}
	d.build = &Build{Policy: d.policy, ranges: doc.ranges}
	var chosen *body
	if environment != nil {
		d.build.Environment = environment.Labels[0]
	}
	if d.scope = newScope(doc, d.build.Environment); environment != nil {
		chosen = d.open(environment, "environment."+d.build.Environment, environmentSchema)
	}
	d.resolveVariables(chosen)
	d.resolveLocals()
	d.decodeLimits()
	d.decodeAudit()
	d.decodeHTTP()
	d.decodeRoots()
	d.decodeModes()
	d.decodeServer(chosen)
	d.decodeTools()
	d.keepModes(chosen)
	d.checkNestedWrites()
	d.decodeTests()
	for _, block := range doc.duplicates {
		d.checkDuplicate(block)
	}
	return d
}

// checkDuplicate reports the unknown attributes of a block that is otherwise left out.
func (d *decoder) checkDuplicate(block *hcl.Block) {
	if schema := map[string]*hcl.BodySchema{"root": rootSchema, "mode": modeSchema, "tool": toolSchema, "test": testSchema}[block.Type]; schema != nil {
		_, diagnostics := block.Body.Content(schema)
		d.problems.addHCL(diagnostics, block.DefRange)
	}
}

// single opens the top-level block of a type that a policy has at most once, or an empty one.
func (d *decoder) single(kind string, schema *hcl.BodySchema) (b *body, declared bool) {
	if blocks := d.blocks[kind]; len(blocks) > 0 {
		return d.open(blocks[0], kind, schema), true
	}
	return &body{decoder: d, block: &hcl.Block{Labels: []string{""}, DefRange: startOf(d.sources[0])}, content: &hcl.BodyContent{}}, false
}

// gatherProblems reports each mistake once, and names the environments unless all of them have it.
func (doc *document) gatherProblems(decoders []*decoder) {
	found := map[Problem][]string{}
	for _, d := range decoders {
		for _, problem := range d.problems {
			if !slices.Contains(found[problem], d.build.Environment) {
				found[problem] = append(found[problem], d.build.Environment)
			}
		}
	}
	for problem, environments := range found {
		if len(environments) < len(decoders) {
			problem.Summary += " (environment " + strings.Join(environments, ", ") + ")"
		}
		doc.problems = append(doc.problems, problem)
	}
}
