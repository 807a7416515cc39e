package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxEnvironments bounds the work of a run, since every block is decoded once for each environment.
const maxEnvironments = 64

// document is the parsed files of a policy, and what the decoders of its builds share.
type document struct {
	// topLevel is policyFile or ceilingFile.
	topLevel *blockType
	// sources are the files as UTF-8 with LF line ends, and with no stand-ins. The imported ones are among them.
	sources  []Source
	standIns *standIns
	problems problems
	// syntax has every top-level block of the policy's own files.
	syntax hclsyntax.Blocks
	// blocks has the top-level blocks by type, in the order of the source. It leaves out locals and duplicates.
	blocks map[string][]*hcl.Block
	// duplicates are the blocks that repeat the type and name of an earlier one.
	duplicates []*hcl.Block
	locals     map[string]*hcl.Attribute
	imports    []*declaredImport
	// lock is nil if it is ignored, missing or unreadable, or if the policy has no upstream.
	lock     *lock.File
	lockName string

	// The decoders fill in the rest.

	// referenced has the address of everything that an expression names.
	referenced map[string]bool
	// ranges has where each address is written.
	ranges map[string]hcl.Range
	// constantFields has the valid param and output blocks that refer to nothing, and so are the same in every build.
	// It never has the param blocks of an upstream or its tools, whose meaning depends on the lock.
	constantFields map[hcl.Body]policy.Param
	// lockedTools has the tools of the lock that a tool block has used.
	lockedTools map[*lock.Tool]*lockedTool
}

// parse parses the files of a policy, of which there is at least one. If ok is false, the document is too broken to decode, and its problems say why.
// It may also have problems if ok is true, such as a duplicate block.
func parse(sources []Source) (doc *document, ok bool) {
	doc, ok = parseAs(policyFile, sources)
	if ok && len(doc.blocksOf(serverBlock)) == 0 {
		doc.problems.add(startOf(sources[0]), "Missing server block", `Name the server, as in: server "my-tools" {}`)
	}
	if environments := doc.blocksOf(environmentBlock); len(environments) > maxEnvironments {
		doc.problems.add(environments[maxEnvironments].DefRange, "Too many environments", "A policy has at most %d.", maxEnvironments)
		return doc, false
	}
	return doc, ok
}

// parseAs is the part of [parse] that a ceiling shares.
func parseAs(topLevel *blockType, sources []Source) (doc *document, ok bool) {
	doc = &document{
		topLevel:       topLevel,
		blocks:         map[string][]*hcl.Block{},
		locals:         map[string]*hcl.Attribute{},
		referenced:     map[string]bool{},
		ranges:         map[string]hcl.Range{},
		constantFields: map[hcl.Body]policy.Param{},
		lockedTools:    map[*lock.Tool]*lockedTool{},
		lockName:       lockBeside(sources[0].Name),
	}
	ok = doc.addSources(sources)
	doc.standIns = newStandIns(doc.sources)
	declared := map[string]hcl.Range{}
	for _, source := range doc.sources {
		if source.Import != "" {
			continue
		}
		blocks, parsed := doc.parseFile(source)
		if !parsed {
			ok = false
		}
		for _, block := range blocks {
			doc.addBlock(block, declared)
		}
	}
	doc.declareImports()
	return doc, ok
}

func (doc *document) blocksOf(t *blockType) []*hcl.Block { return doc.blocks[t.name] }

// addSources adds the text of each file, and returns whether all were readable. One that is not is added as empty.
func (doc *document) addSources(sources []Source) bool {
	ok := true
	size := 0
	for _, source := range sources {
		size += len(source.Data)
		text, err := source.Text()
		if err == nil && size > int(MaxSize) {
			err = fmt.Errorf("the policy is larger than %s", MaxSize)
		}
		if err != nil {
			doc.problems.add(startOf(source), "Unreadable policy", "%v.", err)
			text = nil
			ok = false
		}
		doc.sources = append(doc.sources, Source{Name: source.Name, Data: text, Err: source.Err, Import: source.Import})
	}
	return ok
}

func startOf(source Source) hcl.Range {
	return hcl.Range{Filename: source.Name, Start: hcl.InitialPos, End: hcl.InitialPos}
}

// parseFile returns the top-level blocks of a file that are of known types, or false after a syntax error.
func (doc *document) parseFile(source Source) (blocks hcl.Blocks, ok bool) {
	body := doc.parseSyntax(source)
	if body == nil {
		return nil, false
	}
	doc.syntax = append(doc.syntax, body.Blocks...)
	if doc.topLevel == policyFile {
		body = doc.withoutCeilings(body)
	}
	content, diagnostics := body.Content(doc.topLevel.schema())
	doc.problems.addHCL(diagnostics, startOf(source))
	return content.Blocks, true
}

// parseSyntax returns the syntax tree of a file, or nil after a syntax error.
// The ranges of the tree and of the problems are those of source.Data, which has no stand-ins.
func (doc *document) parseSyntax(source Source) *hclsyntax.Body {
	text := doc.standIns.protect(source.Data)
	positions := newPositionMap(source.Data, text)
	if problem := checkTokens(source.Name, text); problem != nil {
		positions.correct(problem)
		doc.problems = append(doc.problems, *problem)
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig(text, source.Name, hcl.InitialPos)
	positions.correct(file.Body, diagnostics)
	doc.problems.addHCL(diagnostics, startOf(source))
	// After a repeated attribute the syntax tree is still whole, so further mistakes can be looked for.
	breaksSyntax := func(d *hcl.Diagnostic) bool { return d.Summary != "Attribute redefined" }
	if slices.ContainsFunc(diagnostics, breaksSyntax) {
		return nil
	}
	return file.Body.(*hclsyntax.Body)
}

// addBlock records a top-level block, or reports it as a duplicate. Declared has where the earlier blocks are, by type and name.
func (doc *document) addBlock(block *hcl.Block, declared map[string]hcl.Range) {
	if block.Type == localsBlock.name {
		doc.addLocals(block)
		return
	}
	if len(block.Labels) > 0 {
		block.Labels[0] = doc.standIns.restore(block.Labels[0])
		doc.problems.checkLabel(block)
	}
	// A second block of a type that does not repeat is a duplicate, whatever its label.
	name := ""
	if doc.topLevel.inner(block.Type).repeats {
		name = block.Labels[0]
	}
	// Letter case does not count: a mode is chosen in any case, and other names end up in file names.
	key := block.Type + "." + strings.ToLower(name)
	// Telemetry blocks are duplicates only if a build enables two, which its decoder finds out.
	if first, twice := declared[key]; twice && block.Type != telemetryBlock.name {
		doc.problems.duplicate(block.Type, name, block.DefRange, first)
		doc.duplicates = append(doc.duplicates, block)
		return
	}
	declared[key] = block.DefRange
	doc.blocks[block.Type] = append(doc.blocks[block.Type], block)
}
