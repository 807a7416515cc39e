package dsl

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// dirAttribute holds a reference to a root, or to a path parameter.
type dirAttribute struct{ *attribute }

func (t *blockType) dir(name, help string) dirAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueReference, RefersTo: "root", Alternative: "path parameter"}
	return dirAttribute{attribute: t.declare(description)}
}

// read returns the name of a root or that of a parameter. At most one is set.
func (a dirAttribute) read(b *body, params []policy.Param) (root, param string) {
	if !b.refersToParam(a) {
		return referenceAttribute(a).read(b), ""
	}
	reference, ok := unwrap(b.syntax(a).Expr).(*hclsyntax.ScopeTraversalExpr)
	if !ok {
		b.reportInvalid(a, "No HCL runs in a server, so it must be one path parameter, as in param.folder.")
		return "", ""
	}
	folder, ok := argvCompiler{body: b, params: params}.param(reference)
	switch {
	case !ok:
		// It has been reported.
	case folder.List:
		b.reportInvalid(a, "A command starts in one folder. Give param %q type = path.", folder.Name)
	case folder.Type != policy.TypePath:
		b.reportInvalid(a, "Only a path is checked against the roots. Give param %q type = path.", folder.Name)
	case MayBeAbsent(folder):
		b.reportInvalid(a, `Every call needs a folder to start in. In param %q, write default = "." in place of optional = true.`, folder.Name)
	default:
		return "", folder.Name
	}
	return "", ""
}

// forbid is [body.forbid] for this attribute. That would evaluate a parameter, and so add an error with the wrong advice.
func (a dirAttribute) forbid(b *body, reason string) {
	if b.refersToParam(a) {
		b.reportUnusable(b.syntax(a), reason)
		return
	}
	b.forbid(reason, a)
}
