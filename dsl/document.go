package dsl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Limits that keep the parser's recursion, and the work for all builds, in bounds.
const (
	maxNesting      = 32
	maxOperators    = 10_000
	maxEnvironments = 64
)

var fileSchema = schema("", "server:name root:name mode:name tool:name test:name variable:name environment:name locals limits audit http")

// document is a policy's blocks, before any expression is evaluated.
type document struct {
	sources  []Source
	standIns *standIns
	syntax   hclsyntax.Blocks
	// blocks are by type, in the order of the source, without duplicates.
	blocks map[string][]*hcl.Block
	locals map[string]*hcl.Attribute
	// duplicates are decoded only for the mistakes inside them.
	duplicates []*hcl.Block
	referenced map[string]bool
	problems   problems
	// ranges has the place of each address.
	ranges map[string]hcl.Range
	// constants are the sound parameters that name no value, and so are decoded once for all environments.
	constants map[hcl.Body]policy.Param
}

// parse reports whether the syntax was sound enough to go on.
func parse(sources []Source) (doc *document, complete bool) {
	doc = &document{
		blocks: map[string][]*hcl.Block{}, locals: map[string]*hcl.Attribute{}, referenced: map[string]bool{},
		ranges: map[string]hcl.Range{}, constants: map[hcl.Body]policy.Param{},
	}
	size := 0
	for _, source := range sources {
		text, err := source.text()
		if size += len(source.Data); err == nil && size > int(MaxSize) {
			err = fmt.Errorf("the policy is larger than %s", MaxSize)
		}
		if err != nil {
			doc.problems.add(startOf(source), "Unreadable policy", "%v.", err)
			text = nil
		}
		doc.sources = append(doc.sources, Source{source.Name, text})
	}
	doc.standIns = newStandIns(doc.sources)
	complete = len(doc.problems) == 0
	declared := map[string]hcl.Range{}
	for _, source := range doc.sources {
		blocks, ok := doc.parseFile(source)
		complete = complete && ok
		for _, block := range blocks {
			doc.declare(block, declared)
		}
	}
	if complete && len(doc.blocks["server"]) == 0 {
		doc.problems.add(startOf(sources[0]), "Missing server block", `Name the server, as in: server "my-tools" {}`)
	}
	if environments := doc.blocks["environment"]; len(environments) > maxEnvironments {
		doc.problems.add(environments[maxEnvironments].DefRange, "Too many environments", "A policy has at most %d.", maxEnvironments)
		return doc, false
	}
	return doc, complete
}

func startOf(source Source) hcl.Range {
	return hcl.Range{Filename: source.Name, Start: hcl.InitialPos, End: hcl.InitialPos}
}

func (doc *document) parseFile(source Source) (blocks hcl.Blocks, ok bool) {
	text := doc.standIns.protect(source.Data)
	if !doc.checkTokens(source, text) {
		return nil, false
	}
	file, diagnostics := hclsyntax.ParseConfig(text, source.Name, hcl.InitialPos)
	doc.problems.addHCL(diagnostics, startOf(source))
	if slices.ContainsFunc(diagnostics, func(d *hcl.Diagnostic) bool { return d.Summary != "Attribute redefined" }) {
		return nil, false
	}
	doc.syntax = append(doc.syntax, file.Body.(*hclsyntax.Body).Blocks...)
	content, diagnostics := file.Body.Content(fileSchema)
	doc.problems.addHCL(diagnostics, startOf(source))
	return content.Blocks, true
}

// checkTokens refuses what would exhaust the stack of HCL's recursive parser, or what that explains badly.
func (doc *document) checkTokens(source Source, text []byte) bool {
	tokens, _ := hclsyntax.LexConfig(text, source.Name, hcl.InitialPos) // the parser reports the same
	depth, operators := 0, 0
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenBadUTF8, hclsyntax.TokenInvalid:
			if token.Type == hclsyntax.TokenBadUTF8 || token.Bytes[0] == 0 {
				doc.problems.add(token.Range, "Invalid character encoding", "Save the file as UTF-8.")
				return false
			}
		case hclsyntax.TokenLessThan:
			// The lexer gives two of these where "<<" starts no heredoc. The parser would blame each line of the text.
			if i > 0 && tokens[i-1].Type == hclsyntax.TokenLessThan {
				doc.problems.add(tokens[i-1].Range, "Invalid heredoc", "End the line right after the marker, as in <<-TEXT, with no space or comment.")
				return false
			}
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth, operators = depth+1, operators+1
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr:
			operators++
		}
		if depth > maxNesting || operators > maxOperators {
			doc.problems.add(tokens[i].Range, "The policy is too complex", "A file nests at most %d deep, and has at most %d operators.", maxNesting, maxOperators)
			return false
		}
	}
	return true
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,59}$`)
	// toolName is what every client takes. The server's name also names a folder and a binary.
	toolName   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	serverName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$`)
)

func (doc *document) declare(block *hcl.Block, declared map[string]hcl.Range) {
	if block.Type == "locals" {
		doc.declareLocals(block)
		return
	}
	name := ""
	if len(block.Labels) > 0 {
		block.Labels[0] = doc.standIns.restore(block.Labels[0])
		doc.checkLabel(block)
		if block.Type != "server" {
			name = block.Labels[0]
		}
	}
	// Modes are chosen in any letter case, and other names end up in file names.
	key := block.Type + "." + strings.ToLower(name)
	if first, twice := declared[key]; twice {
		doc.problems.duplicate(block.Type, name, block.DefRange, first)
		doc.duplicates = append(doc.duplicates, block)
		return
	}
	declared[key], doc.blocks[block.Type] = block.DefRange, append(doc.blocks[block.Type], block)
}

func (doc *document) checkLabel(block *hcl.Block) {
	name, at := block.Labels[0], block.LabelRanges[0]
	switch block.Type {
	case "test":
	case "tool":
		if !toolName.MatchString(name) {
			doc.problems.add(at, "Invalid tool name", `Clients take only ASCII letters, digits, "_" and "-". Did you mean %q?`,
				regexp.MustCompile(`[^A-Za-z0-9_-]+`).ReplaceAllString(name, "_"))
		}
	case "server":
		if !serverName.MatchString(name) || slices.Contains([]string{"testdata", "vendor"}, name) {
			doc.problems.add(at, "Invalid server name", `It names a Go package and a binary. Use up to 50 ASCII letters, digits, "_" and "-", starting with a letter or digit, and not "testdata" or "vendor".`)
		}
	default:
		if !plainName.MatchString(name) {
			doc.problems.add(at, "Invalid "+block.Type+" name", `Use up to 60 ASCII letters, digits, "_" and "-", starting with a letter.`)
		} else if block.Type == "environment" && name == "name" {
			doc.problems.add(at, "Invalid environment name", "environment.name is the name of the environment being built. Choose another.")
		}
	}
}

func (doc *document) declareLocals(block *hcl.Block) {
	attributes, diagnostics := block.Body.JustAttributes()
	doc.problems.addHCL(diagnostics, block.DefRange)
	for name, attribute := range attributes {
		if first, twice := doc.locals[name]; twice {
			doc.problems.duplicate("local", name, attribute.NameRange, first.NameRange)
		} else {
			doc.locals[name] = attribute
		}
	}
}

// schema declares a body by two lists of names. A block with a label is "type:label".
func schema(attributes, blocks string) *hcl.BodySchema {
	s := &hcl.BodySchema{}
	for name := range strings.FieldsSeq(attributes) {
		s.Attributes = append(s.Attributes, hcl.AttributeSchema{Name: name})
	}
	for header := range strings.FieldsSeq(blocks) {
		parts := strings.Split(header, ":")
		s.Blocks = append(s.Blocks, hcl.BlockHeaderSchema{Type: parts[0], LabelNames: parts[1:]})
	}
	return s
}
