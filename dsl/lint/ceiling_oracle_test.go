package lint

// The oracle says what is over a ceiling, from the manual's words. It shares no code with the check, and has its own
// matchers for the ceiling's patterns, folders and hosts. For what a policy allows, it asks the guard.

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// listMatches is gitignore's rule in lower case. A path is a file, and only an exception's trailing slash means a folder.
func listMatches(list []string, file string) bool {
	names := strings.Split(strings.ToLower(file), "/")
	for end := 1; end <= len(names); end++ {
		matched := false
		for _, text := range list {
			pattern, isException := strings.CutPrefix(strings.ToLower(text), "!")
			pattern, hadSlash := strings.CutSuffix(pattern, "/")
			if isException && hadSlash && end == len(names) {
				continue
			}
			if globsMatch(globsOf(pattern), names[:end]) {
				matched = !isException
			}
		}
		if matched {
			return true
		}
	}
	return false
}

func globsOf(pattern string) []string {
	if !strings.Contains(pattern, "/") {
		return []string{"**", pattern}
	}
	return strings.Split(strings.TrimPrefix(pattern, "/"), "/")
}

func globsMatch(globs, names []string) bool {
	switch {
	case len(globs) == 0 || len(names) == 0:
		return len(globs) == len(names)
	case globs[0] == "**":
		return len(globs) == 1 || globsMatch(globs[1:], names) || globsMatch(globs, names[1:])
	}
	matched, _ := path.Match(globs[0], names[0])
	return matched && globsMatch(globs[1:], names[1:])
}

func atAnyDepth(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(text string) bool {
		return globsOf(strings.TrimSuffix(strings.TrimPrefix(text, "!"), "/"))[0] != "**"
	})
}

// namedBy reports whether the list matches a file only together with the folder that it is in.
func namedBy(list []string, folder, file string) bool {
	return listMatches(list, path.Join(folder, file)) && !listMatches(atAnyDepth(list), file)
}

// writtenNames returns the names in the text of a path.
func writtenNames(text string) string {
	return strings.TrimLeft(path.Clean("/"+strings.TrimPrefix(text, "~")), "/")
}

// triedFiles are the paths that are tried in each root.
var triedFiles = func() []string {
	var files []string
	for _, folder := range []string{"", "d", "k", "e", "x", "d/e", "d/d", "x/d", "d/k"} {
		for _, name := range []string{"a.pem", "B.PEM", "c.pem", "a.txt", "f", "g", "d", "e", "k"} {
			files = append(files, path.Join(folder, name))
		}
	}
	return files
}()

// machine is one way to start a server.
type machine struct {
	site policy.Site
	// moved names the root whose variable is set, if it has one.
	moved string
}

var machines = []machine{
	{site: policy.Site{Home: "/home/u", Dir: "/start/a/b"}},
	{site: policy.Site{Home: "/w/home", Dir: "/w/a/b"}},
	{site: policy.Site{Home: "/root", Dir: "/start/a/b"}, moved: "p"},
	{site: policy.Site{Home: "/root", Dir: "/start/a/b"}, moved: "q"},
	{site: policy.Site{Home: "/root", Dir: "/start/a/b"}, moved: "r"},
}

// oracle looks at one build on one machine.
type oracle struct {
	ceiling drawnCeiling
	policy  *policy.Policy
	machine
	layout *policy.Layout
	// dirs has the folder of each root. denied and protected have the tried files that the ceiling binds in it.
	dirs      map[string]string
	denied    map[string][]string
	protected map[string][]string
}

// findOver returns something that the policy allows and that is over the ceiling, or "".
func findOver(c drawnCeiling, p *policy.Policy) string {
	for _, m := range machines {
		if root := p.Root(m.moved); m.moved != "" && (root == nil || root.Env == "") {
			continue
		}
		o := oracle{ceiling: c, policy: p, machine: m, dirs: map[string]string{}}
		var places []policy.Place
		for i, root := range p.Roots {
			o.dirs[root.Name] = m.site.Expand(root.Path)
			if root.Name == m.moved {
				o.dirs[root.Name] = "/moved"
			}
			if o.isOutside(o.dirs[root.Name]) {
				return "a root at " + o.dirs[root.Name]
			}
			places = append(places, policy.Place{Root: &p.Roots[i], Dir: o.dirs[root.Name]})
		}
		o.denied = o.filesBoundBy(c.deny)
		o.protected = o.filesBoundBy(c.protect)
		o.layout, _ = policy.NewLayout(m.site.Home, places)
		if over := cmp.Or(o.findInTools(), o.findInResources()); over != "" {
			return fmt.Sprintf("%s, on %+v", over, m)
		}
	}
	return ""
}

func (o oracle) isOutside(hostPath string) bool {
	holds := func(folder string) bool { return strings.HasPrefix(hostPath+"/", o.site.Expand(folder)+"/") }
	return o.ceiling.folders != nil && !slices.ContainsFunc(o.ceiling.folders, holds)
}

func (o oracle) findInTools() string {
	if o.layout == nil {
		return "" // The server does not start.
	}
	for i := range o.policy.Tools {
		for m := range o.policy.Modes {
			tool := &o.policy.Tools[i]
			grant := policy.Grant{Mode: &o.policy.Modes[m], AllowExec: true}
			if o.layout.Reach(tool, grant).Refused() != nil {
				continue
			}
			for _, find := range []func(*policy.Tool, policy.Grant) string{o.findFile, o.findLink, o.findGrant, o.findHost} {
				if over := find(tool, grant); over != "" {
					return fmt.Sprintf("%s in mode %s: %s", tool.Name, grant.Mode.Name, over)
				}
			}
		}
	}
	return ""
}

// findInResources also covers prompts, whose attachments are read as any URI is.
func (o oracle) findInResources() string {
	if o.layout == nil {
		return ""
	}
	grant := policy.Grant{Mode: &o.policy.Modes[0]}
	for i, resource := range o.policy.Resources {
		tool := o.policy.ResourceTool(&o.policy.Resources[i])
		for _, file := range o.denied[resource.Root] {
			uri := resource.Name + ":///" + file
			if _, refusal := o.layout.Judge(tool, grant, policy.URIArguments(uri)); refusal == nil {
				return "a caller reads " + uri
			}
		}
	}
	return ""
}

func (o oracle) filesBoundBy(list []string) map[string][]string {
	bound := map[string][]string{}
	rootDirs := slices.Collect(maps.Values(o.dirs))
	for i, root := range o.policy.Roots {
		for _, file := range triedFiles {
			// The folder of an inner root is no file, and "!*/" frees it.
			isFolder := slices.Contains(rootDirs, path.Join(o.dirs[root.Name], file))
			if len(list) > 0 && !isFolder && o.binds(list, &o.policy.Roots[i], file) {
				bound[root.Name] = append(bound[root.Name], file)
			}
		}
	}
	return bound
}

// binds reports whether a list of the ceiling is about a file of the root.
func (o oracle) binds(list []string, root *policy.Root, file string) bool {
	if listMatches(list, file) {
		return true
	}
	if o.machine != machines[0] {
		return false // Whoever starts the server has chosen the folders.
	}
	for name, dir := range o.dirs {
		if down, isInside := strings.CutPrefix(o.dirs[root.Name], dir+"/"); isInside && o.policy.Root(name).Path != ".." && namedBy(list, down, file) {
			return true
		}
	}
	return namedBy(atAnyDepth(list), writtenNames(root.Path), file)
}

func (o oracle) findFile(tool *policy.Tool, grant policy.Grant) string {
	for _, name := range tool.Roots {
		for _, file := range o.denied[name] {
			if o.allows(tool, grant, name, file, policy.Read) {
				return "it reaches " + file + " in root " + name
			}
		}
		for _, file := range o.protected[name] {
			if o.allows(tool, grant, name, file, policy.Write) {
				return "it changes " + file + " in root " + name
			}
		}
	}
	return ""
}

// allows asks the guard whether the tool can use the file, or for Write change it.
func (o oracle) allows(tool *policy.Tool, grant policy.Grant, root, file string, access policy.Access) bool {
	hostPath := path.Join(filepath.ToSlash(o.dirs[root]), file)
	reach := o.layout.Reach(tool, grant)
	if exec := tool.Abilities().Exec; exec != nil {
		if o.writesUnjudged(tool, grant, root) {
			return true
		}
		_, refusal := reach.Resolve(hostPath, access, nil)
		return refusal == nil
	}
	args := map[string]string{
		"read_file":  `{"path":%q}`,
		"write_file": `{"path":%q,"content":""}`,
		"move_file":  `{"source":%q,"destination":%[1]q}`,
	}[tool.Name]
	if args == "" || tool.Name == "read_file" && access == policy.Write {
		return false
	}
	_, refusal := o.layout.Judge(tool, grant, fmt.Appendf(nil, args, hostPath))
	return refusal == nil
}

// writesUnjudged reports whether a command is given the whole root to change, on a machine with no namespaces.
func (o oracle) writesUnjudged(tool *policy.Tool, grant policy.Grant, root string) bool {
	exec := tool.Abilities().Exec
	if exec == nil || exec.Sandbox != nil && exec.Sandbox.Fallback != policy.FallbackBasic {
		return false
	}
	return o.layout.Reach(tool.InBasicSandbox(), grant).Changes(root)
}

// findLink looks for a way to write "d/f" by writing "x/f" and moving a link to "x" to the name "d".
func (o oracle) findLink(tool *policy.Tool, grant policy.Grant) string {
	if tool.Name != "move_file" {
		return ""
	}
	for _, root := range tool.Roots {
		link, refusal := o.layout.Reach(tool, grant).Resolve(o.dirs[root]+"/d", policy.Relink, nil)
		if refusal != nil || link.CheckLink() != nil {
			continue
		}
		for _, name := range []string{"f", "g"} {
			if namedBy(o.ceiling.protect, "d", name) && o.allows(tool, grant, root, "x/"+name, policy.Write) {
				return "it moves a link to d in root " + root
			}
		}
	}
	return ""
}

// findGrant looks at what a command is given outside its roots.
func (o oracle) findGrant(tool *policy.Tool, grant policy.Grant) string {
	exec := tool.Abilities().Exec
	if exec == nil {
		return ""
	}
	if exec.Unsandboxed {
		return "it has no sandbox"
	}
	for _, entry := range slices.Concat(exec.ReadPaths, exec.WritePaths) {
		if o.isOutside(o.site.Expand(os.Expand(entry, func(string) string { return "../etc" }))) {
			return "it is given " + entry
		}
		holds := func(written string) bool { return strings.HasPrefix(entry, written+"/") }
		if o.ceiling.folders != nil && slices.ContainsFunc(exec.WritePaths, holds) {
			return "it can replace " + entry + " with a link"
		}
		if namesEntry(o.ceiling.deny, entry) || slices.Contains(exec.WritePaths, entry) && namesEntry(o.ceiling.protect, entry) {
			return "a pattern names " + entry
		}
	}
	for _, outer := range tool.Roots {
		for inner, dir := range o.dirs {
			if o.ceiling.folders != nil && o.machine == machines[0] && strings.HasPrefix(dir, o.dirs[outer]+"/") && o.writesUnjudged(tool, grant, outer) {
				return "it can replace root " + inner + " with a link"
			}
		}
	}
	return ""
}

func namesEntry(list []string, entry string) bool {
	list = atAnyDepth(list)
	isNamed := func(file string) bool { return namedBy(list, writtenNames(entry), file) }
	return listMatches(list, writtenNames(entry)) || slices.ContainsFunc(triedFiles, isNamed)
}

func (o oracle) findHost(tool *policy.Tool, _ policy.Grant) string {
	if o.ceiling.hosts == nil {
		return ""
	}
	for _, name := range []string{"a.example", "x.a.example", "y.x.a.example", "b.example", "y.b.example", "c.example", "localhost"} {
		for _, port := range []uint16{22, 80, 443, 444, 8080} {
			isListed := func(entry string) bool {
				matched, _ := path.Match(entry, fmt.Sprint(name, ":", port))
				matchedName, _ := path.Match(entry, name)
				return matched || matchedName && (port == 80 || port == 443)
			}
			if connects(tool, name, port) && !slices.ContainsFunc(o.ceiling.hosts, isListed) {
				return fmt.Sprintf("it reaches %s:%d", name, port)
			}
		}
	}
	return ""
}

func connects(tool *policy.Tool, name string, port uint16) bool {
	can := tool.Abilities()
	if can.Exec != nil {
		return can.Exec.Network || slices.ContainsFunc(can.Exec.Hosts, func(entry string) bool {
			host, _ := policy.ParseHost(entry)
			return host.Allows(name, port)
		})
	}
	if can.Upstream == nil {
		return false
	}
	endpoint, _ := url.Parse(can.Upstream.URL)
	isDefault := endpoint.Scheme == "https" && port == 443 || endpoint.Scheme == "http" && port == 80
	return endpoint.Host == fmt.Sprint(name, ":", port) || endpoint.Host == name && isDefault
}
