package dsl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// ceilingFile declares the top level of a ceiling's file.
var ceilingFile = &blockType{name: "ceiling", blocks: []*blockType{ceilingBlock, localsBlock, importBlock}}

// DescribeCeiling returns the types of top-level blocks that a ceiling's file may hold.
func DescribeCeiling() []Block { return ceilingFile.describe().Blocks }

// LoadCeiling reads the ceiling in a file, with the folders that it imports. A file with mistakes gives an [*Error].
func LoadCeiling(path string) (*Ceiling, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no ceiling at %q: there is no such file", path)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("no ceiling at %q: that is a folder; name the file that has the ceiling block", path)
	}
	sources, err := ReadSources(path)
	if err != nil {
		return nil, err
	}
	return ParseCeiling(sources)
}

// ParseCeiling resolves a ceiling from the sources that [ReadSources] gives for its file.
// A ceiling with mistakes gives an [*Error].
func ParseCeiling(sources []Source) (*Ceiling, error) {
	files, _ := splitLock(sources)
	if len(files) == 0 {
		return nil, errors.New("no ceiling: there is no file to read")
	}
	doc, ok := parseAs(ceilingFile, files)
	if !ok {
		return nil, newError(doc)
	}
	doc.addImports()
	ceiling := doc.resolveCeiling()
	if len(doc.problems) > 0 {
		return nil, newError(doc)
	}
	return ceiling, nil
}

// resolveCeiling decodes the ceiling block. The result is of use only if the document has no problems afterwards.
func (doc *document) resolveCeiling() *Ceiling {
	d := &decoder{doc: doc}
	d.scope = newScope(doc, "", &d.problems)
	// A ceiling is the same for every policy and build, so it has no variable, mode or environment to refer to.
	for _, t := range []string{"var", modeBlock.name, environmentBlock.name} {
		d.scope.values[t] = map[string]cty.Value{}
	}
	d.scope.evalLocals()

	var ceiling *Ceiling
	blocks := doc.blocksOf(ceilingBlock)
	if len(blocks) == 0 {
		d.problems.add(startOf(doc.sources[0]), "Missing ceiling block", "Add one, as in: ceiling { deny = preset.secrets }")
	} else {
		ceiling = decodeCeiling(d.open(ceilingBlock, blocks[0], ceilingBlock.name))
	}
	doc.problems = append(doc.problems, d.problems...)
	return ceiling
}

// withoutCeilings reports the ceiling blocks in a file of a policy, and returns the rest of the file.
// HCL would only call such a block unsupported.
func (doc *document) withoutCeilings(file *hclsyntax.Body) *hclsyntax.Body {
	rest := *file
	rest.Blocks = nil
	for _, block := range file.Blocks {
		if block.Type == ceilingBlock.name {
			doc.problems.add(block.TypeRange, "Ceiling inside a policy",
				"A ceiling belongs in a file of its own, such as ceiling.hcl. To hold a policy to it, run: fencegen lint --ceiling ceiling.hcl")
		} else {
			rest.Blocks = append(rest.Blocks, block)
		}
	}
	return &rest
}
