// Package dsl reads a policy in HCL and resolves it into one [policy.Policy] for each build.
//
// # Stages
//
// [Load] runs all five stages, and [Parse] the last four.
//
//  1. Read (load.go). One loader finds the policy's files in an [io/fs.FS] and returns them as [Source] values,
//     with the files that they import (import_load.go), and the lock if there is one.
//  2. Parse (document.go). The files become one document: their top-level blocks, with no expression evaluated.
//     A syntax error ends the run here.
//  3. Decode (decoder.go). Imported locals are evaluated once (import_folder.go). For each environment, a decoder then evaluates
//     variables and locals in a scope (scope.go), and turns each block into its part of the policy.
//     Most types of block have a file of their name.
//  4. Check one build (check_roots.go, check_tools.go). The decoder looks for blocks that contradict each other,
//     as soon as it has decoded the blocks concerned.
//  5. Check all builds together (check_builds.go, goname.go), and return a [Config].
//
// [LoadCeiling] reads a ceiling's file with the same parser and scope.
//
// [Config.Explain] and [Config.Run] then judge calls against a build. [Format] needs only stage 2.
//
// # Mistakes
//
// One run reports every mistake that it can find. So a decoding function returns no error: it adds a [Problem]
// to the decoder's list, uses a zero or default value, and goes on. An expression that fails gives HCL's unknown
// value, which is not reported again wherever it is used. A check that would be misled by such a substitute
// first asks body.valid. A policy with any problem gives an [*Error] and no Config.
//
// # Values
//
// HCL changes the Unicode form of every string, so the parser hides the affected characters behind stand-ins
// (standins.go). A new type of attribute must pass each string that it takes out of HCL through standIns.restore.
// A stand-in may have another length, so right after parsing each position is moved back to the typed text (position.go).
// Each expression is charged to a budget before it is evaluated (budget.go), so a short policy cannot fill the memory.
//
// # Disabled blocks
//
// Several oidc, store, state or telemetry blocks may stand in one place, if no build enables two (enabled.go).
// Each is decoded, and the address of their type, such as "http.oidc", leads to the one that the build enables.
//
// # Upstreams
//
// The parameters of an upstream's tool come from the lock (upstream_lock.go), and its param blocks only narrow them.
// Each such block is read once, with no need of the lock (param_rule.go), and then held against the locked parameter
// of each tool that it binds (narrowing.go). [ParseUnlocked] leaves out the second step.
//
// # Declarations
//
// Each type of block is declared once, as a blockType, and each attribute once, with its type and its help.
// The parser's schemas, [Describe] and the manual's tables all come from these declarations.
// To add an attribute, declare it in its block's file and read it there:
//
//	var rootCreate = rootBlock.flag("create", "Make the folder if it is missing.")
//
//	root.Create = rootCreate.read(b)
//
// To add a block, declare its blockType, list it in policyFile or in the block around it, and call its decoding
// function from decodeBuild. A top-level block that repeats needs a label. If other blocks refer to it, also
// list it in newScope. After either change,
// "go test ./docs -update" rewrites the tables of docs/language.md.
//
// # Addresses
//
// An address, such as "tool.log.exec.argv", names a part of a policy. Problems, refusals and lint findings use
// addresses to point at the source: see [Build.Range]. What a tool has from its upstream, such as its exec block, can
// be addressed under the tool too.
package dsl
