package dsl

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var importBlock = &blockType{
	name:    "import",
	help:    "The `locals` of another folder, used as `import.name.local`. It adds no block to the policy.",
	label:   "name",
	repeats: true,
}

var importSource = importBlock.text("source",
	"The folder, relative to the policy's, as in `\"../baseline\"`. It is a plain string, since it is read before anything is evaluated.")

// maxImports bounds the folders that one policy makes the loader read.
const maxImports = 32

// Import is an import block, and what its folder holds.
type Import struct {
	Name string
	// Source is the folder, relative to the policy's and with "/" between its elements.
	Source string
	// Syntax has the locals blocks of the folder's files.
	Syntax hclsyntax.Blocks
}

// declaredImport is an import block while the policy is resolved.
type declaredImport struct {
	// Source is empty if the block has a mistake.
	Import
	// at is where the source is written.
	at hcl.Range
	// values has the imported locals. They depend on no environment, so all builds share them.
	// It is nil if the files could not be read or parsed.
	values map[string]cty.Value
}

// declareImports reads the import blocks, and not yet their folders.
func (doc *document) declareImports() {
	for i, block := range doc.blocksOf(importBlock) {
		declared := &declaredImport{Import: Import{Name: block.Labels[0]}}
		doc.imports = append(doc.imports, declared)
		if i == maxImports {
			doc.problems.add(block.DefRange, "Too many imports", "A policy has at most %d.", maxImports)
		}
		if i < maxImports {
			doc.readImportBlock(declared, block)
		}
	}
}

func (doc *document) readImportBlock(declared *declaredImport, block *hcl.Block) {
	address := importBlock.name + "." + declared.Name
	doc.ranges[address] = block.DefRange
	content, diagnostics := block.Body.Content(importBlock.schema())
	doc.problems.addHCL(diagnostics, block.DefRange)
	written := content.Attributes[importSource.Name]
	if written == nil {
		doc.problems.add(block.DefRange, "Missing source", `Add it to the block, as in: source = "../baseline"`)
		return
	}
	doc.ranges[address+"."+importSource.Name] = written.Range
	declared.at = written.Expr.Range()
	text, isPlain := plainString(written.Expr)
	if !isPlain {
		doc.problems.add(declared.at, "Invalid source", `It must be a string with no reference or function, as in "../baseline", since it is read before anything is evaluated.`)
		return
	}
	source := doc.standIns.restore(text.AsString())
	if problem := importSourceProblem(source); problem != "" {
		doc.problems.add(declared.at, "Invalid source", "%s", problem)
		return
	}
	declared.Source = path.Clean(source)
}

// importSourceProblem says why a source would not name the same folder in every checkout, or returns "".
func importSourceProblem(source string) string {
	switch {
	case strings.Contains(source, `\`):
		return `Write "/" between folders, on every system.`
	case source == "" || path.IsAbs(source) || strings.HasPrefix(source, "~") || strings.Contains(source, ":"):
		return `It must be a folder relative to the policy's, as in "../baseline". Nothing is fetched: bring another repository in as a git submodule.`
	}
	return ""
}

// addImports parses and evaluates the imported files. An import with a mistake gets no values.
func (doc *document) addImports() {
	// One budget for all imports keeps their number from multiplying the memory.
	shared := &budget{left: maxWeight}
	for _, declared := range doc.imports {
		if declared.Source == "" {
			continue
		}
		isOther := func(source Source) bool { return source.Import != declared.Name }
		files := slices.DeleteFunc(slices.Clone(doc.sources), isOther)
		summary := "Unreadable import " + quoted(declared.Name)
		switch {
		case len(files) == 0:
			doc.problems.add(declared.at, summary, "The files of %s are not among the policy's sources.", quoted(declared.Source))
		case files[0].Err != nil:
			doc.problems.add(declared.at, summary, "%s: %v.", files[0].Name, files[0].Err)
		default:
			doc.evalImport(declared, files, shared)
		}
	}
}

// evalImport evaluates the locals of one folder in a scope of their own, which has only them and the presets.
func (doc *document) evalImport(declared *declaredImport, files []Source, shared *budget) {
	folder := &document{standIns: doc.standIns, locals: map[string]*hcl.Attribute{}, referenced: map[string]bool{}}
	ok := true
	for _, file := range files {
		body := folder.parseSyntax(file)
		if body == nil {
			ok = false
			continue
		}
		locals := folder.addImportedFile(body)
		declared.Syntax = append(declared.Syntax, locals...)
		if hasCeiling(body) && !folder.checkUsesNoImport(locals) {
			ok = false
		}
	}
	if ok {
		s := newImportScope(folder, shared)
		s.evalLocals()
		folder.restoreLocalNames()
		declared.values = s.values["local"]
	}
	for address := range folder.referenced {
		// A preset may reach the policy by way of the import.
		if strings.HasPrefix(address, "preset.") {
			doc.referenced[address] = true
		}
	}
	doc.problems = append(doc.problems, folder.problems...)
}

// addImportedFile records the locals of a file, and returns their blocks. It refuses what would have no effect,
// since its author would take that to bind every policy. It skips a ceiling, and the imports in that one's file.
func (doc *document) addImportedFile(body *hclsyntax.Body) (locals hclsyntax.Blocks) {
	isCeilingFile := hasCeiling(body)
	for _, written := range body.Attributes {
		doc.problems.add(written.NameRange, "Attribute outside locals", "An import gives only what is in a locals block. Move it into one.")
	}
	for _, block := range body.Blocks {
		switch {
		case block.Type == localsBlock.name && len(block.Labels) > 0:
			doc.problems.add(block.LabelRanges[0], "Extraneous label for locals", "A locals block has no label.")
		case block.Type == localsBlock.name:
			doc.syntax = append(doc.syntax, block)
			locals = append(locals, block)
			doc.addLocals(block.AsHCLBlock())
		case block.Type == ceilingBlock.name, block.Type == importBlock.name && isCeilingFile:
			// These are read when the file is loaded as a ceiling.
		default:
			doc.problems.add(block.DefRange(), "Block "+quoted(block.Type)+" in an imported folder",
				"An import gives only locals, so this block would have no effect. Move it out of the folder.")
		}
	}
	return locals
}

func hasCeiling(body *hclsyntax.Body) bool {
	return slices.ContainsFunc(body.Blocks, func(block *hclsyntax.Block) bool { return block.Type == ceilingBlock.name })
}

// checkUsesNoImport reports each reference to an import in the locals of a ceiling's file, and returns whether there is none.
// Such a local has a value in the ceiling, and would have none for those who import the folder.
func (doc *document) checkUsesNoImport(locals hclsyntax.Blocks) bool {
	ok := true
	for _, block := range locals {
		for _, local := range block.Body.Attributes {
			for _, reference := range local.Expr.Variables() {
				if reference.RootName() == importBlock.name {
					doc.problems.add(reference.SourceRange(), "Import used in an imported local",
						"Imports do not nest, so only the ceiling block can use this one. Move the expression there.")
					ok = false
				}
			}
		}
	}
	return ok
}
