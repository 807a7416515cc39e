package dsl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// decoder makes one build from the document.
type decoder struct {
	doc   *document
	scope *scope
	// problems are the mistakes of this build. They join the document's once all builds are decoded.
	problems problems
	build    *Build
	// policy is build.Policy, as far as it is decoded.
	policy *policy.Policy

	// The rest is what later blocks and checks need to know of earlier blocks, beyond what the policy holds.

	// variableTypes has the declared type of each variable, by name.
	variableTypes map[string]cty.Type

	toolDefaults toolDefaults
	roots        []declaredRoot
	privateFiles []privateFile
	// secretVariables has the name of a secret for each variable through which it is read.
	// The keys are in upper case, since Windows ignores letter case in them.
	secretVariables map[string]string
	// rootsValid is whether no root has a mistake, so that it can be told what their patterns match.
	rootsValid bool
	// modesValid is whether no mode has a mistake, so that it can be told where a tool is live.
	modesValid bool
	// upstreams has the upstream blocks, by name.
	upstreams map[string]*declaredUpstream
	// tools has the disabled tools too.
	tools []*declaredTool
	// declaresOIDC is whether the policy has an oidc block, enabled or not.
	declaresOIDC bool
	// importsRuntime is whether the server block has runtime = "import".
	importsRuntime bool
}

// resolve decodes a build for each environment, and checks them together.
// The result is of use only if the document has no problems afterwards.
func (doc *document) resolve() *Config {
	var decoders []*decoder
	for _, environment := range doc.blocksOf(environmentBlock) {
		decoders = append(decoders, doc.decodeBuild(environment))
	}
	if len(decoders) == 0 {
		decoders = append(decoders, doc.decodeBuild(nil))
	}
	doc.checkBuilds(decoders)
	doc.restoreLocalNames()

	first := decoders[0]
	config := &Config{
		Server:         first.policy.Server,
		Sources:        doc.sources,
		Syntax:         doc.syntax,
		Referenced:     doc.referenced,
		Lock:           doc.lock,
		LockName:       doc.lockName,
		ImportsRuntime: first.importsRuntime,
	}
	for _, d := range decoders {
		config.Builds = append(config.Builds, d.build)
	}
	for _, t := range first.tools {
		if t.Abilities().Kind == policy.KindHandler {
			config.Handlers = append(config.Handlers, t.Tool)
		}
	}
	for _, block := range doc.blocksOf(variableBlock) {
		config.Variables = append(config.Variables, block.Labels[0])
	}
	for _, declared := range doc.imports {
		config.Imports = append(config.Imports, declared.Import)
	}
	return config
}

// decodeBuild decodes every block for one environment, which is nil if the policy has none.
func (doc *document) decodeBuild(environmentSyntax *hcl.Block) *decoder {
	d := &decoder{doc: doc, policy: &policy.Policy{}}
	d.build = &Build{Policy: d.policy, ranges: doc.ranges, aliases: map[string]string{}}
	var environment *body
	if environmentSyntax != nil {
		d.build.Environment = environmentSyntax.Labels[0]
		environment = d.openLabeled(environmentBlock, environmentSyntax)
	}
	d.scope = newScope(doc, d.build.Environment, &d.problems)

	// The order matters: each step may use what the steps above it have decoded.
	d.decodeVariables(environment)
	d.scope.evalLocals()
	d.decodeLimits()
	d.decodeHTTP()
	d.decodeAudit()
	d.decodeTelemetry()
	d.decodeRoots()
	d.checkPrivateFiles()
	d.checkStateVariable()
	d.decodeSecrets()
	d.decodeSandboxes()
	d.decodeModes()
	d.decodeServer(environment)
	d.decodeUpstreams()
	d.decodeTools()
	d.keepModesOf(environment)
	d.decodeResources()
	d.decodePrompts()
	d.decodeRoles()
	d.listUpstreams()
	d.checkNestedWrites()
	d.checkGitFoldersAreProtected()
	d.decodeTests()
	d.checkDuplicates()
	d.listVariables()
	return d
}

// checkDuplicates reports the unknown attributes of duplicate blocks, which are not decoded.
func (d *decoder) checkDuplicates() {
	for _, block := range d.doc.duplicates {
		for _, t := range []*blockType{rootBlock, secretBlock, sandboxBlock, modeBlock, roleBlock, upstreamBlock, toolBlock, resourceBlock, promptBlock, testBlock} {
			if t.name == block.Type {
				_, diagnostics := block.Body.Content(t.schema())
				d.problems.addHCL(diagnostics, block.DefRange)
			}
		}
	}
}
