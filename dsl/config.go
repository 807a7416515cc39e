package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Config is a valid policy.
type Config struct {
	Server string
	// Builds has one build for each environment, or one in all if there is none.
	Builds []*Build
	// Handlers are the tools written in Go, disabled ones too, so that their methods still compile.
	Handlers []policy.Tool
	// Sources are the files as they were parsed: UTF-8, with LF line ends. Those of imports follow the policy's own.
	// The lock is not among them. The byte offsets of every range, also in Syntax, count in their Data.
	Sources []Source
	// Lock is nil if the policy has no upstream, and after [ParseUnlocked].
	Lock *lock.File
	// LockName is the path of the lock, whether or not it exists.
	LockName string
	// Syntax has the top-level blocks of the policy's own files.
	Syntax hclsyntax.Blocks
	// Imports are in the order of the source.
	Imports []Import
	// Referenced holds the address of everything that an expression names, such as "var.checkout".
	Referenced map[string]bool
	// Variables names the declared variables.
	Variables []string
	// ImportsRuntime is whether generated code imports the runtime from fencegen's module. Otherwise it has a copy.
	ImportsRuntime bool
}

// Build is the policy as one environment resolves it.
type Build struct {
	// Environment is "" if the policy declares none.
	Environment string
	Policy      *policy.Policy
	Tests       []Test
	// Upstreams has every upstream block, also one that no tool uses.
	Upstreams []Upstream
	// ranges has where each address is written. All builds of a policy share it.
	ranges map[string]hcl.Range
	// aliases leads from the address of something that a tool has from its upstream to the address where that is written.
	aliases map[string]string
	// sandboxes has the sandbox blocks, by name.
	sandboxes map[string]*declaredSandbox
	// defaultModeRange is where the environment replaces the server's default_mode, if it does.
	defaultModeRange hcl.Range
}

// Range returns where the part of the policy with this address is written, or
// else the nearest block around it. An address is a path of block types, labels
// and an attribute, as in "root.work.deny", "tool.log.exec.argv",
// "tool.log.param.count.max", "server.default_mode" or "var.checkout".
//
// For an upstream's tool, an address such as "tool.read.exec.argv" leads to the upstream block.
func (b *Build) Range(address string) hcl.Range {
	if address == "server.default_mode" && !b.defaultModeRange.Empty() {
		return b.defaultModeRange
	}
	whole := address
	for {
		if alias, ok := b.aliases[address]; ok {
			return b.Range(alias + whole[len(address):])
		}
		if at, ok := b.ranges[address]; ok {
			return at
		}
		end := strings.LastIndexByte(address, '.')
		if end < 0 {
			return b.ranges["server"]
		}
		address = address[:end]
	}
}

// Select returns the build of the named environment, or all builds for "".
func (c *Config) Select(environment string) ([]*Build, error) {
	if environment == "" {
		return c.Builds, nil
	}
	var names []string
	for _, build := range c.Builds {
		if build.Environment == environment {
			return []*Build{build}, nil
		}
		names = append(names, build.Environment)
	}
	if slices.Contains(names, "") {
		return nil, fmt.Errorf("there is no environment %q: the policy declares none", environment)
	}
	return nil, fmt.Errorf("there is no environment %q. %s", environment, Suggest(environment, names))
}

// Nowhere is the site at which a policy is judged when the answer must not depend on the machine.
var Nowhere = policy.Nowhere

// Parse resolves the files of one policy, and its lock if that is among them.
// A policy with mistakes gives an *Error, and no files give [ErrNoPolicy].
func Parse(sources []Source) (*Config, error) {
	files, lockSource := splitLock(sources)
	doc, err := parseFiles(files)
	if err != nil {
		return nil, err
	}
	doc.addLock(lockSource)
	return doc.config()
}

// ParseUnlocked is [Parse] for the program that writes the lock. It ignores the lock, so the tools of upstreams have
// no definitions and no parameters. It also ignores the tests, which may be about tools that are not yet allowed.
func ParseUnlocked(sources []Source) (*Config, error) {
	files, _ := splitLock(sources)
	doc, err := parseFiles(files)
	if err != nil {
		return nil, err
	}
	delete(doc.blocks, testBlock.name)
	return doc.config()
}

// parseFiles returns an error if the files are too broken to decode.
func parseFiles(files []Source) (*document, error) {
	if len(files) == 0 {
		return nil, ErrNoPolicy
	}
	doc, ok := parse(files)
	if !ok {
		return nil, newError(doc)
	}
	return doc, nil
}

func (doc *document) config() (*Config, error) {
	doc.addImports()
	config := doc.resolve()
	if len(doc.problems) > 0 {
		return nil, newError(doc)
	}
	return config, nil
}
