package dsl

import (
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	rootSchema  = schema("path env mount create deny protect ignore max_file_size quota expire_after reject_secrets per_user", "store:kind")
	storeSchema = schema("path dsn_env", "")
)

const maxRoots = 100

func (d *decoder) decodeRoots() {
	for i, block := range d.blocks["root"] {
		b := d.open(block, "root."+block.Labels[0], rootSchema)
		root := b.root()
		if i == maxRoots {
			d.problems.add(block.DefRange, "Too many roots", "A policy has at most %d.", maxRoots)
		}
		if i < maxRoots && b.sound() {
			b.checkOverlap(&root)
		}
		d.policy.Roots = append(d.policy.Roots, root)
	}
	d.checkPrivateFiles()
}

func (b *body) root() policy.Root {
	folder := b.checked("path", pathProblem)
	patternProblem := func(text string) string { return patternProblem(folder, text) }
	root := policy.Root{
		Name:          b.label(),
		Path:          folder,
		Env:           b.checked("env", variableProblem),
		Mount:         b.checked("mount", mountProblem),
		Create:        b.flag("create", false),
		Deny:          b.texts("deny", `".env"`, patternProblem),
		Protect:       b.texts("protect", `".git/"`, patternProblem),
		Ignore:        b.texts("ignore", `"node_modules/"`, patternProblem),
		MaxFileSize:   b.size("max_file_size", 1, anySize, 0),
		Quota:         b.size("quota", 1, anySize, 0),
		ExpireAfter:   b.duration("expire_after", 0),
		RejectSecrets: b.flag("reject_secrets", false),
		PerUser:       b.flag("per_user", false),
	}
	if store := b.child("store", storeSchema); store != nil {
		root.Store = store.store()
		b.forbid("A root with a store has no folder.", "path", "env", "create")
	} else {
		b.require("path", `"~/work"`)
	}
	if root.PerUser {
		b.checkIdentity("per_user")
	}
	return root
}

func (b *body) store() *policy.Store {
	switch b.label() {
	case "sqlite":
		b.require("path", `"~/.local/state/memory.db"`)
		b.forbid("An SQLite store is a file.", "dsn_env")
	case "postgres":
		b.require("dsn_env", `"DATABASE_URL"`)
		b.forbid("A PostgreSQL store is found by its connection string.", "path")
	default:
		b.problems.add(b.block.LabelRanges[0], "Unknown store "+quoted(b.label()), "%s", Suggest(b.label(), []string{"sqlite", "postgres"}))
	}
	return &policy.Store{Kind: policy.StoreKind(b.label()), SQLitePath: b.checked("path", pathProblem), PostgresDSNEnv: b.checked("dsn_env", variableProblem)}
}

// checkOverlap finds in the text what would otherwise stop the server at start-up.
func (b *body) checkOverlap(root *policy.Root) {
	for _, other := range b.policy.Roots {
		at := b.ranges["root."+other.Name]
		pair := policy.Policy{Roots: []policy.Root{
			{Name: other.Name, Path: other.Path, Mount: other.Mount, Store: other.Store},
			{Name: root.Name, Path: root.Path, Mount: root.Mount, Store: root.Store},
		}}
		switch _, err := pair.Layout(Nowhere); {
		case root.Env != "" && root.Env == other.Env:
			b.invalid("env", "Root %q (%s:%d) takes the same variable, and two roots cannot share a folder.", other.Name, at.Filename, at.Start.Line)
		case root.Mount != "" && other.Mount != "" && (policy.Contains(root.Mount, other.Mount) || policy.Contains(other.Mount, root.Mount)):
			b.invalid("mount", "It overlaps the mount of root %q (%s:%d). Choose another name.", other.Name, at.Filename, at.Start.Line)
		case sameStore(root.Store, other.Store):
			b.problems.add(b.ranges[b.address+".store"], "Two roots share a store",
				"Root %q (%s:%d) has the same one, so each could read and change the other's files. Give each a database of its own.", other.Name, at.Filename, at.Start.Line)
		case err != nil && other.Path != "":
			b.invalid("path", "The %s. The other is at %s:%d.", strings.NewReplacer(Nowhere.Home, "~", Nowhere.Dir, ".").Replace(err.Error()), at.Filename, at.Start.Line)
		}
	}
}

// sameStore judges the text. The server checks again once variables and links are known.
func sameStore(a, b *policy.Store) bool {
	switch {
	case a == nil || b == nil:
		return false
	case a.SQLitePath != "" && b.SQLitePath != "":
		return Nowhere.Expand(a.SQLitePath) == Nowhere.Expand(b.SQLitePath)
	}
	return a.PostgresDSNEnv != "" && a.PostgresDSNEnv == b.PostgresDSNEnv
}

func (d *decoder) checkPrivateFiles() {
	check := func(address, file string) {
		if root := d.rootAround(file); root != "" {
			d.problems.add(d.build.Range(address), "The file is inside a root", "Tools could reach it through root %q. Move it out.", root)
		}
	}
	if audit := d.policy.Audit; audit != nil && audit.Path != "" {
		check("audit.path", audit.Path)
		for _, root := range d.policy.Roots {
			if sameStore(root.Store, &policy.Store{SQLitePath: audit.Path}) {
				d.problems.add(d.build.Range("audit.path"), "The audit log is a store", "It is the database of root %q, which its lines would damage. Choose another file.", root.Name)
			}
		}
	}
	for _, root := range d.policy.Roots {
		if root.Store != nil && root.Store.SQLitePath != "" {
			check("root."+root.Name+".store.path", root.Store.SQLitePath)
		}
	}
}

// rootAround names a root whose folder holds the file, as far as the text shows.
func (d *decoder) rootAround(file string) string {
	for _, root := range d.policy.Roots {
		if root.Path != "" && policy.Contains(Nowhere.Expand(root.Path), Nowhere.Expand(file)) {
			return root.Name
		}
	}
	return ""
}

func pathProblem(text string) string {
	switch {
	case text == "" || strings.ContainsFunc(text, unicode.IsControl):
		return `Write a path with no control character, as in "~/work". A backslash in a string is written "\\".`
	case text[0] == '$' || text[0] == '%' && strings.Count(text, "%") > 1:
		return `Variables are not expanded here. Start with "~/" for the home folder, or set env on a root.`
	case text[0] == '~' && text != "~" && text[1] != '/':
		return `Only "~" and "~/" mean the home folder. For a name that starts with "~", write "./~name".`
	}
	return ""
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func variableProblem(name string) string {
	switch {
	case !variableName.MatchString(name):
		return `Write the name of an environment variable, with no "$", as in "MCP_ROOTS".`
	case name == policy.ModeEnv || name == policy.AllowExecEnv:
		return "The server gives that variable another meaning. Choose another."
	}
	return ""
}

func mountProblem(mount string) string {
	if !strings.HasPrefix(mount, "/") || mount == "/" || path.Clean(mount) != mount ||
		strings.ContainsAny(mount, `\%`) || strings.ContainsFunc(mount, unicode.IsControl) {
		return `Write a plain absolute name with no trailing slash, as in "/memories".`
	}
	return ""
}

var braceList = regexp.MustCompile(`(^|[^\[])\{.*,.*\}`)

func patternProblem(folder, text string) string {
	switch body := strings.TrimPrefix(text, "!"); {
	case strings.HasPrefix(body, "~/"):
		return `A pattern is relative to its root, and "~" is not expanded. Write the path from the root, as in "/.ssh/".`
	case len(folder) > 1 && folder[0] == '/' && strings.HasPrefix(body, path.Clean(folder)+"/") && body != path.Clean(folder)+"/":
		return `A pattern is relative to its root, so leave out the root's own path. For a folder of that name inside it, leave out the first "/".`
	case braceList.MatchString(body):
		return `As in gitignore, braces make no list. Write a pattern for each choice, or "[{]" for the character.`
	}
	if _, err := policy.ParsePattern(text); err != nil {
		return "It would not match as meant: " + err.Error() + "."
	}
	return ""
}
