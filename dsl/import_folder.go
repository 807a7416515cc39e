package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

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
