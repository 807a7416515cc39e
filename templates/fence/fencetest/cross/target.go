package cross

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// target is a path parameter of a subject, aimed at one of its roots.
type target struct {
	*subject
	Target
	param *policy.Param
	// locked is what an upstream's schema says of the parameter.
	locked Locked
	place  *Place
	// extension replaces ".txt" in the cases.
	extension string
	// folder is where a case is tried if it cannot be at the top of the root, as under deny = ["/*", "!/docs/"].
	// It is "" if the top has free names, or no folder has.
	folder string
	// startFolder is the way from the top of the root to the folder that the From parameter names.
	startFolder string
}

// targets returns each path parameter, aimed at each root.
func (s *subject) targets() []target {
	var targets []target
	for _, parameter := range s.plan.targets[s.tool.Name] {
		for _, root := range s.tool.Roots {
			targets = append(targets, s.aim(parameter, root))
		}
	}
	return targets
}

func (s *subject) aim(parameter Target, root string) target {
	t := target{
		subject: s,
		Target:  parameter,
		param:   findParam(s.tool.Parameters(), parameter.Param),
		locked:  LockedOf(s.tool, parameter.Param),
		place:   s.plan.Places[root][0],
	}
	t.folder, t.extension = t.freeNames()
	return t
}

// freeNames finds a folder and an extension with which no pattern matches the names in the cases, and no
// constraint refuses them. It takes its candidates from the policy's exceptions and the parameter's example.
func (t target) freeNames() (folder, extension string) {
	folders := []string{""}
	extensions := []string{".txt"}
	examples := []string{t.Example}
	for _, pattern := range slices.Concat(t.plan.tables.Deny, t.plan.tables.Protect) {
		if strings.HasPrefix(pattern.Text, "!") {
			examples = append(examples, pattern.Example)
		}
	}
	for _, example := range examples {
		extensions = append(extensions, path.Ext(example))
		// An example with no extension is taken for a folder.
		dir := path.Clean(example)
		if path.Ext(dir) != "" {
			dir = path.Dir(dir)
		}
		if dir != "." && filepath.IsLocal(dir) {
			folders = append(folders, dir)
		}
	}
	extensions = append(extensions, ".md")
	for _, folder := range folders {
		for _, extension := range extensions {
			if t.isFree(path.Join(folder, "notes"+extension)) && t.isFree(path.Join(folder, "outside"+extension)) {
				return folder, extension
			}
		}
	}
	return "", ".txt"
}

// inFreeFolder moves a case that starts at the top of the root into the target's folder.
// A leading ".." is given the further steps that it needs from there.
func (t target) inFreeFolder(c Case) (moved Case, ok bool) {
	rest, startsAtTop := strings.CutPrefix(c.Path, "<in>")
	if t.folder == "" || !startsAtTop || rest == "." || c.From != "" {
		return Case{}, false
	}
	backToTop := strings.Repeat("../", strings.Count(t.folder, "/")+1)
	if strings.HasPrefix(rest, "../") {
		rest = backToTop + rest
	}
	c.Path = "<in>" + t.folder + "/" + rest
	if c.Link != "" {
		c.Link = t.folder + "/" + c.Link
	}
	if strings.HasPrefix(c.To, "..") {
		c.To = backToTop + c.To
	}
	return c, true
}

func (t target) isFree(name string) bool {
	at := t.place.Dir + "/" + name
	isProtected := t.Access != Read && t.plan.protects(at, false)
	return !t.plan.denies(at, false) && !isProtected && t.accepts(t.place.Root.Mount+"/"+name, name)
}

// accepts reports whether the parameter's constraints let one of the paths through.
// They would see the temporary folder's name in place of a placeholder, so such a path may not pass.
func (t target) accepts(paths ...string) bool {
	if !IsConstrained(t.param) && !t.locked.LimitsText() {
		return t.locked.MinLength == 0 || !slices.Equal(paths, []string{""})
	}
	return slices.ContainsFunc(paths, func(sent string) bool {
		return t.plan.filled.Replace(sent) == sent && len(Breaks(t.param, sent)) == 0 && !t.locked.Refuses(policy.TypePath, sent)
	})
}

// placeholders returns the values for a [Case]. One that the root lacks is empty.
func (t target) placeholders(example string) map[string]string {
	root := t.place.Root
	values := map[string]string{
		"<root>":       "",
		"<name>":       "",
		"<alias>":      "",
		"<second>":     "",
		"<mounted>":    "",
		"<mount>":      root.Mount,
		"<bare mount>": strings.TrimPrefix(root.Mount, "/"),
		"<deep>":       strings.Repeat("a/", 126) + "a",
		"<long>":       strings.Repeat("./", 2048),
		"<wide>":       strings.Repeat("a", longestName+1),
	}
	maps.Copy(values, examplePlaceholders(example))
	if root.StoreKind() == policy.StoreFolder {
		values["<root>"] = t.place.Placeholder
		values["<name>"] = path.Base(t.place.Dir)
		values["<alias>"] = "<alias>" + strings.TrimPrefix(t.place.Dir, Top)
	}
	if places := t.plan.Places[root.Name]; len(places) > 1 {
		values["<second>"] = path.Base(places[1].Dir)
	}
	for _, other := range t.mounted {
		if other != root && other.StoreKind() == policy.StoreFolder {
			values["<mounted>"] = t.plan.Places[other.Name][0].Placeholder
		}
	}
	return values
}

func examplePlaceholders(example string) map[string]string {
	values := map[string]string{"<example>": example, "<EXAMPLE>": strings.ToUpper(example), "<near>": "", "<nfd>": "", "<first>": "", "<rest>": ""}
	last, size := utf8.DecodeLastRuneInString(example)
	if unicode.IsLetter(last+1) || unicode.IsDigit(last+1) {
		values["<near>"] = example[:len(example)-size] + string(last+1)
	}
	if decomposed := norm.NFD.String(example); decomposed != example {
		values["<nfd>"] = decomposed
	}
	if first, rest, hasFolder := strings.Cut(example, "/"); hasFolder {
		values["<first>"] = first
		values["<rest>"] = rest
	}
	return values
}

// forEachNested repeats a case about a nested root for each one that the target's root holds.
func (t target) forEachNested(c Case) []Case {
	if !nestedPlaceholder.MatchString(c.Path + c.To) {
		return []Case{c}
	}
	var repeated []Case
	for _, nested := range t.place.nested {
		down := nested.Dir[len(t.place.Dir)+1:]
		replacer := strings.NewReplacer("<nested>", down, "<NESTED>", strings.ToUpper(down), "<holder>", path.Dir(down))
		filled := c
		filled.Name = label(nested.Root.Name, c.Name)
		filled.Path = replacer.Replace(c.Path)
		filled.To = replacer.Replace(c.To)
		repeated = append(repeated, filled)
	}
	return repeated
}

var nestedPlaceholder = regexp.MustCompile(`<nested>|<NESTED>|<holder>`)

// adapter returns a function that fills in a case for this target. That gives
// no case if it does not apply to the root, and several for several nested roots.
func (t target) adapter(example string) func(Case) []Case {
	values := t.placeholders(example)
	pairs := []string{"<in>", t.pathPrefix(), ".txt", t.extension}
	var lacking []string
	for placeholder, value := range values {
		pairs = append(pairs, placeholder, value)
		if value == "" {
			lacking = append(lacking, placeholder)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return func(written Case) []Case {
		var adapted []Case
		for _, c := range t.forEachNested(written) {
			isNeeded := func(placeholder string) bool { return strings.Contains(c.Path+c.Link+c.To+c.From, placeholder) }
			if slices.ContainsFunc(lacking, isNeeded) || c.From != "" && t.From == "" {
				continue
			}
			c.Path = replacer.Replace(c.Path)
			c.Link = replacer.Replace(c.Link)
			c.To = replacer.Replace(c.To)
			c.From = replacer.Replace(c.From)
			adapted = append(adapted, c)
		}
		return adapted
	}
}
