package generator

import (
	"go/scanner"
	"go/token"

	"golang.org/x/mod/module"

	"github.com/fencegen/fencegen/dsl"
)

// commandFolder returns the folder of a build's main package, from the output folder.
func commandFolder(build *dsl.Build) string {
	return "cmd/" + importable(build.Policy.Build)
}

// importable returns a name that can be an element of an import path. On every
// system, Go refuses the names of Windows devices there, such as "aux" and "con".
func importable(name string) string {
	if module.CheckImportPath(name) != nil {
		return name + "-server"
	}
	return name
}

// usesPackage reports whether Go code names the package outside its strings and comments.
// A template asks this of the code itself, so that its imports cannot fall out of step with it.
func usesPackage(code, name string) bool {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	for {
		_, kind, text := tokens.Scan()
		if kind == token.EOF {
			return false
		}
		if kind == token.IDENT && text == name {
			return true
		}
	}
}
