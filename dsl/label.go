package dsl

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"
)

var (
	// plainName is a name that can follow a dot in a reference.
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,59}$`)
	// toolName is a name that every client takes.
	toolName      = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	notInToolName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	// serverName is a name that a folder and a binary can have too.
	serverName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$`)
)

// checkLabel reports a label that a top-level block of this type cannot have.
func (p *problems) checkLabel(block *hcl.Block) {
	name := block.Labels[0]
	at := block.LabelRanges[0]
	switch block.Type {
	case testBlock.name:
		// Nothing refers to a test, so any text may name one.
	case toolBlock.name:
		if !toolName.MatchString(name) {
			p.add(at, "Invalid tool name", `Clients take only ASCII letters, digits, "_" and "-". Did you mean %q?`,
				notInToolName.ReplaceAllString(name, "_"))
		}
	case serverBlock.name:
		// The go command treats folders of these two names specially.
		if !serverName.MatchString(name) || name == "testdata" || name == "vendor" {
			p.add(at, "Invalid server name",
				`It names a Go package and a binary. Use up to 50 ASCII letters, digits, "_" and "-", starting with a letter or digit, and not "testdata" or "vendor".`)
		}
	case environmentBlock.name:
		p.checkPlainLabel(block)
		if name == "name" {
			p.add(at, "Invalid environment name", "environment.name is the name of the environment being built. Choose another.")
		}
	default:
		p.checkPlainLabel(block)
	}
}

func (p *problems) checkPlainLabel(block *hcl.Block) {
	if !plainName.MatchString(block.Labels[0]) {
		p.add(block.LabelRanges[0], "Invalid "+block.Type+" name", `Use up to 60 ASCII letters, digits, "_" and "-", starting with a letter.`)
	}
}
