// Package templates holds what the generator writes out: the text templates, the
// source of the runtime, and the modules that the runtime needs.
package templates

import "embed"

// Text has the *.tmpl files.
//
//go:embed *.tmpl
var Text embed.FS

// Runtime has the packages below "fence".
//
//go:embed fence
var Runtime embed.FS

// Modules lists, for each package of the runtime, the modules that it needs. A test keeps it true to go.mod.
//
//go:embed modules.json
var Modules []byte

// Sums has, for each of those modules, its part of a go.sum.
//
//go:embed sums.txtar
var Sums []byte
