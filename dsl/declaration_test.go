package dsl

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// untypedAccess names what would let a decoder read an attribute as another type than the declared one.
var untypedAccess = []string{"content", "syntax", "rawValue", "convertedValue", "stringValue", "boolValue", "listValue"}

func TestDecodersReadAttributesOnlyThroughTheirDeclarations(t *testing.T) {
	positions := token.NewFileSet()
	for name, text := range fixtures(t, "*.go") {
		if strings.HasSuffix(name, "_test.go") || name == "body.go" {
			continue
		}
		file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if mayReadUntyped(declaration) {
				continue
			}
			for node := range ast.Preorder(declaration) {
				selector, ok := node.(*ast.SelectorExpr)
				// The document has a field named syntax too.
				if ok && slices.Contains(untypedAccess, selector.Sel.Name) && types.ExprString(selector) != "doc.syntax" {
					t.Errorf("%s: call the attribute's read method, not %s", positions.Position(node.Pos()), selector.Sel.Name)
				}
			}
		}
	}
}

// mayReadUntyped reports whether the declaration is a method of an attribute's type, or is itself untyped access.
func mayReadUntyped(declaration ast.Decl) bool {
	method, ok := declaration.(*ast.FuncDecl)
	if !ok || method.Recv == nil {
		return false
	}
	receiver := types.ExprString(method.Recv.List[0].Type)
	return strings.Contains(receiver, "Attribute") || slices.Contains(untypedAccess, method.Name.Name)
}
