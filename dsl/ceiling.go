package dsl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

var ceilingBlock = &blockType{
	name: "ceiling",
	help: "The most that a policy may grant. `fencegen lint --ceiling` holds every build to it.",
}

var (
	ceilingDeny    = ceilingBlock.texts("deny", `".env"`, "Patterns that every root must deny.")
	ceilingProtect = ceilingBlock.texts("protect", `".git/"`, "Patterns that every writable root must protect or deny.")
	ceilingRoots   = ceilingBlock.texts("roots_under", `"/srv/acme"`,
		"Folders, absolute or `~/…`. Each root, and each entry of `read_paths` and `write_paths`, must be in one. `[]` allows none.")
	ceilingHosts = ceilingBlock.texts("hosts", `"*.example.com"`,
		"All that a command or an upstream may reach, each `host`, `*.domain` or `host:port`. `[]` allows none.")
	ceilingEnforce = ceilingBlock.texts("enforce", `"no-sandbox"`, "Lint rules that must have no finding or warning, whatever a `lint:allow` comment says.")
)

// Ceiling is the most that a policy may grant. Package lint holds a policy to it.
type Ceiling struct {
	// Deny and Protect are patterns, as in a root.
	Deny    []string
	Protect []string
	// RootsUnder has folders that are absolute or start with "~". It counts only if BindsFolders is set, and then also if it is empty.
	RootsUnder   []string
	BindsFolders bool
	// Hosts are written as in a sandbox's network list. It counts only if BindsHosts is set, and then also if it is empty.
	Hosts      []string
	BindsHosts bool
	// Enforce has the ids of lint rules. Only package lint knows which exist: see [Ceiling.CheckEnforce].
	Enforce []string

	doc *document
	// enforceRanges has where each item of Enforce is written.
	enforceRanges []hcl.Range
}

// Range returns where an attribute of the ceiling block, such as "deny", is written.
func (c *Ceiling) Range(attribute string) hcl.Range {
	return c.doc.ranges[ceilingBlock.name+"."+attribute]
}

// CheckEnforce returns an [*Error] if Enforce has an id that is not among the known ones.
func (c *Ceiling) CheckEnforce(known []string) error {
	doc := document{topLevel: ceilingFile, sources: c.doc.sources, standIns: c.doc.standIns}
	for i, id := range c.Enforce {
		if !slices.Contains(known, id) {
			doc.problems.add(c.enforceRanges[i], "Unknown rule "+quoted(id), "%s", Suggest(id, known))
		}
	}
	if len(doc.problems) > 0 {
		return newError(&doc)
	}
	return nil
}

func decodeCeiling(b *body) *Ceiling {
	checkPattern := func(text string) string { return patternProblem("", text) }
	c := &Ceiling{
		Deny:         ceilingDeny.readChecked(b, checkPattern),
		Protect:      ceilingProtect.readChecked(b, checkPattern),
		RootsUnder:   ceilingRoots.readChecked(b, fixedFolderProblem),
		BindsFolders: b.has(ceilingRoots),
		Hosts:        ceilingHosts.readChecked(b, ceilingHostProblem),
		BindsHosts:   b.has(ceilingHosts),
		Enforce:      ceilingEnforce.readChecked(b, emptyProblem),
		doc:          b.doc,
	}
	for i := range c.Enforce {
		c.enforceRanges = append(c.enforceRanges, b.rangeOfItem(ceilingEnforce, i))
	}
	if b.valid() && !c.bindsAnything() {
		b.problems.add(b.block.DefRange, "The ceiling binds nothing",
			"Every policy would pass. Give it a pattern in deny or protect, a rule in enforce, or roots_under or hosts.")
	}
	return c
}

func (c *Ceiling) bindsAnything() bool {
	isNoException := func(pattern string) bool { return !strings.HasPrefix(pattern, "!") }
	hasPattern := slices.ContainsFunc(slices.Concat(c.Deny, c.Protect), isNoException)
	return hasPattern || c.BindsFolders || c.BindsHosts || len(c.Enforce) > 0
}

// fixedFolderProblem checks a folder that must mean the same wherever a server starts.
func fixedFolderProblem(folder string) string {
	if problem := pathProblem(folder); problem != "" {
		return problem
	}
	elements := strings.Split(folder, "/")
	switch {
	case strings.Contains(folder, `\`):
		return `Write "/" between folders, on every system.`
	case strings.ContainsAny(folder, "$*"):
		return "Neither variables nor wildcards are expanded here. Name the folder that holds them all."
	case elements[0] != "" && elements[0] != "~" && !windowsDrive.MatchString(elements[0]):
		return `A relative path depends on where a server starts. Write an absolute one, or start with "~/".`
	case slices.Contains(elements, ".."):
		return `Where ".." leads depends on the machine. Write the path without it.`
	}
	return ""
}

// windowsDrive matches the first element of a path such as "C:/work".
var windowsDrive = regexp.MustCompile(`^[A-Za-z]:$`)

func ceilingHostProblem(text string) string {
	if text == "*" {
		return "To allow every host, leave hosts out."
	}
	return hostProblem(text)
}
