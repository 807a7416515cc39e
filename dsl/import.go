package dsl

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl/internal/expr"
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
	text, isPlain := expr.PlainString(written.Expr)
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
