package dsl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var resourceBlock = &blockType{
	name:    "resource",
	help:    "Offers the files of a root that match a glob as [MCP resources](resources.md). Its name is the scheme of their URIs.",
	label:   "name",
	repeats: true,
}

var (
	resourceRoot        = resourceBlock.reference("root", "root", "The root that holds the files. Its `deny` applies. Required.")
	resourceGlob        = resourceBlock.text("glob", "Must match a file's whole path from the root, as `\"docs/**/*.md\"` does. Required.")
	resourceDescription = resourceBlock.text("description", "For the user and the model.")
	resourceEnabled     = resourceBlock.flag("enabled", "`false` leaves it out of the build.").trueByDefault()
	resourceScopes      = resourceBlock.texts("scopes", `"docs:read"`, "OAuth scopes that a remote caller needs. On stdio none is checked.")
	resourceRoles       = resourceBlock.references("roles", "role", "A remote caller needs one of them. Without it, every caller.")
)

// uriScheme is the part of RFC 3986's syntax that a label can have. Clients turn a scheme into lower case.
var uriScheme = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// clientSchemes are those whose URIs a client may rewrite, or open without asking the server.
var clientSchemes = []string{"blob", "data", "file", "ftp", "http", "https", "javascript", "mailto", "ui", "ws", "wss"}

// decodeResources needs the roots and the memory tools.
func (d *decoder) decodeResources() {
	memoryRoots := d.memoryRoots()
	for _, block := range d.doc.blocksOf(resourceBlock) {
		b := d.openLabeled(resourceBlock, block)
		resource := decodeResource(b)
		if memoryRoots[resource.Root] != nil {
			b.reportInvalid(resourceRoot, "Root %q is the memory tool's, whose rules only that tool enforces. Name another.", resource.Root)
		}
		if resourceEnabled.read(b) {
			d.policy.Resources = append(d.policy.Resources, resource)
		}
	}
}

func decodeResource(b *body) policy.Resource {
	checkScheme(b)
	b.require(resourceRoot, "root.docs")
	b.require(resourceGlob, `"**/*.md"`)
	return policy.Resource{
		Name:        b.label(),
		Description: resourceDescription.read(b),
		Root:        resourceRoot.read(b),
		Glob:        resourceGlob.readChecked(b, globProblem),
		Scopes:      readScopes(b, resourceScopes),
		Roles:       readRoles(b, resourceRoles),
		Timeout:     b.toolDefaults.timeout,
	}
}

func checkScheme(b *body) {
	name := b.label()
	at := b.block.LabelRanges[0]
	switch {
	case !plainName.MatchString(name):
		// The name has been reported.
	case !uriScheme.MatchString(name):
		b.problems.add(at, "Invalid resource name", `It is the scheme of URIs, so it takes only lower-case letters, digits and "-". Did you mean %q?`,
			strings.TrimLeft(strings.ToLower(strings.ReplaceAll(name, "_", "-")), "-"))
	case slices.Contains(clientSchemes, name):
		b.problems.add(at, "Invalid resource name", "It is the scheme of URIs, and clients have their own use for %s:. Choose another.", name)
	}
}

func globProblem(glob string) string {
	switch {
	case glob == "":
		return `Write a glob, such as "**/*.md".`
	case strings.HasPrefix(glob, "!"):
		return `A glob has no exceptions. To keep files out, add them to the root's deny.`
	case strings.HasSuffix(glob, "/"):
		return `A glob matches files. For all that a folder holds, end it with "/**".`
	case strings.HasPrefix(glob, "~/"):
		return `A glob starts at the root, as in "docs/*.md".`
	case strings.Contains(strings.ReplaceAll(glob, `\{`, ""), "{"):
		return `A glob has no {a,b}. Write a resource block for each, or "\\{" for the character.`
	}
	if _, err := policy.ParseGlob(glob); err != nil {
		return "It is not a valid glob: " + err.Error() + "."
	}
	return ""
}

// URIPrefixes returns how the URIs of each of the policy's resources start, as in "runbooks:///".
func URIPrefixes(p *policy.Policy) []string {
	var prefixes []string
	for _, resource := range p.Resources {
		prefixes = append(prefixes, resource.Name+":///")
	}
	return prefixes
}
