package lint

// This file checks a ceiling's roots_under.

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *ceilingReview) checkRootFolder(b *build, root *policy.Root) {
	if !c.BindsFolders {
		return
	}
	address := "root." + root.Name
	if len(c.RootsUnder) == 0 {
		b.reportWorded(address, wording{
			message: fmt.Sprintf("Root %q is declared, and %s allows none.", root.Name, cite(c.Ceiling, "roots_under")),
			fix:     "Remove the root.",
		})
		return
	}
	if root.Env != "" {
		b.reportWorded(address+".env", wording{
			message: fmt.Sprintf("The variable %s can move root %q to any folder, also %s.", root.Env, root.Name, c.outsideFolders()),
			fix:     "Remove env. To give each deployment its own folder, use a variable block and environments.",
		})
	}
	switch root.StoreKind() {
	case policy.StoreFolder:
		if !isUnder(root.Path, c.RootsUnder) {
			b.report(address+".path", "Root %q is %s.", root.Name, c.describeOutside(root.Path))
		}
	case policy.StoreSQLite:
		if !isUnder(root.Store.SQLitePath, c.RootsUnder) {
			b.report(address+".store.path", "The database of root %q is %s.", root.Name, c.describeOutside(root.Store.SQLitePath))
		}
	case policy.StorePostgres, policy.StoreS3:
		// Such a root reaches no file of the server's machine.
	default:
		b.report(address+".store", "Root %q is in a store of an unknown kind, which may be %s.", root.Name, c.outsideFolders())
	}
}

func (c *ceilingReview) checkGrantedFolders(b *build, t *liveTool) {
	if !c.BindsFolders {
		return
	}
	for _, granted := range grantedPaths(t) {
		switch {
		case strings.Contains(granted.path, "$"):
			granted.report(b, t, fmt.Sprintf("%q, which a variable can move %s", granted.path, c.outsideFolders()), "")
		case !isUnder(granted.path, c.RootsUnder):
			granted.report(b, t, c.describeOutside(granted.path), "")
		}
	}
}

// checkReplaceableFolders reports a root or an entry inside a folder that a command changes unjudged.
// The command could put a link in its place, which the server follows at its next start.
func (c *ceilingReview) checkReplaceableFolders(b *build) {
	if len(c.RootsUnder) == 0 {
		return
	}
	unjudged := unjudgedFolders(b)
	describe := func(path string) string {
		for at := locate(path); len(at.names) > 0; {
			at.names = at.names[:len(at.names)-1]
			if folder, ok := unjudged[at.key()]; ok {
				return fmt.Sprintf("%q, which a command that writes %q could replace with a link to a folder %s", path, folder, c.outsideFolders())
			}
		}
		return ""
	}
	for _, root := range b.Policy.Roots {
		if problem := describe(root.Path); problem != "" {
			b.reportWorded("root."+root.Name+".path", wording{
				message: fmt.Sprintf("Root %q is %s.", root.Name, problem),
				fix:     `Run that command in a named sandbox, with no fallback = "basic".`,
			})
		}
	}
	for _, t := range b.tools {
		for _, granted := range grantedPaths(t) {
			if problem := describe(granted.path); problem != "" {
				granted.report(b, t, problem, "Move the two apart, or name only the outer one.")
			}
		}
	}
}

// unjudgedFolders returns the entries of write_paths, and the folders of the roots that the basic sandbox grants whole.
// Each is under the key of its location.
func unjudgedFolders(b *build) map[string]string {
	folders := map[string]string{}
	for _, t := range b.tools {
		if !t.can.Sandboxed {
			continue
		}
		for _, path := range t.can.Exec.WritePaths {
			folders[locate(path).key()] = path
		}
		for _, name := range t.Roots {
			if t.mayRunUnstaged() && t.isGrantedWrite(name) {
				path := b.Policy.Root(name).Path
				folders[locate(path).key()] = path
			}
		}
	}
	return folders
}

// describeOutside quotes a path, and says why it is not proved to be in the ceiling's folders.
func (c *ceilingReview) describeOutside(path string) string {
	if locate(path).start == "." && len(c.RootsUnder) > 0 {
		return fmt.Sprintf("%q, which depends on where the server starts, and so may be %s", path, c.outsideFolders())
	}
	return fmt.Sprintf("%q, which is %s", path, c.outsideFolders())
}

func (c *ceilingReview) outsideFolders() string {
	return fmt.Sprintf("outside %s: [%s]", cite(c.Ceiling, "roots_under"), quotedList(c.RootsUnder))
}

// grantedPath is an entry of a command's read_paths or write_paths.
type grantedPath struct {
	path       string
	isWritable bool
}

func grantedPaths(t *liveTool) []grantedPath {
	if !t.isCommand() {
		return nil
	}
	var all []grantedPath
	for _, path := range t.can.Exec.ReadPaths {
		all = append(all, grantedPath{path: path})
	}
	for _, path := range t.can.Exec.WritePaths {
		all = append(all, grantedPath{path: path, isWritable: true})
	}
	return all
}

// report records a finding at the attribute that has the entry. The object completes "Tool x can read".
func (p grantedPath) report(b *build, t *liveTool, object, fix string) {
	attribute := "read_paths"
	verb := "read"
	if p.isWritable {
		attribute = "write_paths"
		verb = "change"
	}
	b.reportShare(share{
		tool:    t,
		cause:   b.GrantAddress(t.Tool, attribute, p.path),
		variant: p.path,
		describe: func(g group) wording {
			return wording{message: fmt.Sprintf("%s can %s %s.", g.subject(), verb, object), fix: fix}
		},
	})
}
