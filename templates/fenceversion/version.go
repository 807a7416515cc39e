// Package fenceversion tells code that imports the runtime which version of fencegen it gets.
// "go test ./generator -update" writes this file, from the version of the generator.
package fenceversion

// Version is the version of this module's generator and runtime.
const Version = "0.9.0"

// RegenerateUnlessVersion0_9_0 is named by generated code that imports the runtime.
// Each version has another name here, so code that another version generated does not compile.
const RegenerateUnlessVersion0_9_0 = true
