package cross

import (
	"maps"
	"path"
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
	place *Place
	// extension replaces ".txt" in the cases.
	extension string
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
		place:   s.plan.Places[root][0],
	}
	t.extension = t.freeExtension()
	return t
}

// freeExtension finds an extension with which no pattern matches the names in the cases, and no constraint refuses them.
func (t target) freeExtension() string {
	candidates := []string{".txt", path.Ext(t.Example)}
	for _, pattern := range slices.Concat(t.plan.tables.Deny, t.plan.tables.Protect) {
		if strings.HasPrefix(pattern.Text, "!") {
			candidates = append(candidates, path.Ext(pattern.Example))
		}
	}
	for _, extension := range append(candidates, ".md") {
		if t.isFree("notes"+extension) && t.isFree("outside"+extension) {
			return extension
		}
	}
	return ".txt"
}

func (t target) isFree(name string) bool {
	at := t.place.Dir + "/" + name
	isProtected := t.Access != Read && t.plan.protects(at, false)
	return !t.plan.denies(at, false) && !isProtected && t.accepts(t.place.Root.Mount+"/"+name, name)
}

// accepts reports whether the parameter's constraints let one of the paths through.
// They would see the temporary folder's name in place of a placeholder, so such a path may not pass.
func (t target) accepts(paths ...string) bool {
	if !IsConstrained(t.param) {
		return true
	}
	return slices.ContainsFunc(paths, func(sent string) bool {
		return t.plan.filled.Replace(sent) == sent && len(Breaks(t.param, sent)) == 0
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
	values := map[string]string{"<example>": example, "<EXAMPLE>": strings.ToUpper(example), "<near>": "", "<nfd>": "", "<first>": ""}
	last, size := utf8.DecodeLastRuneInString(example)
	if unicode.IsLetter(last+1) || unicode.IsDigit(last+1) {
		values["<near>"] = example[:len(example)-size] + string(last+1)
	}
	if decomposed := norm.NFD.String(example); decomposed != example {
		values["<nfd>"] = decomposed
	}
	if first, _, hasFolder := strings.Cut(example, "/"); hasFolder {
		values["<first>"] = first
	}
	return values
}

// forEachNested repeats a case about a nested root for each one that the target's root holds.
func (t target) forEachNested(cases []Case) []Case {
	var repeated []Case
	for _, c := range cases {
		if !nestedPlaceholder.MatchString(c.Path + c.To) {
			repeated = append(repeated, c)
			continue
		}
		for _, nested := range t.place.nested {
			down := nested.Dir[len(t.place.Dir)+1:]
			replacer := strings.NewReplacer("<nested>", down, "<NESTED>", strings.ToUpper(down), "<holder>", path.Dir(down))
			filled := c
			filled.Name = label(nested.Root.Name, c.Name)
			filled.Path = replacer.Replace(c.Path)
			filled.To = replacer.Replace(c.To)
			repeated = append(repeated, filled)
		}
	}
	return repeated
}

var nestedPlaceholder = regexp.MustCompile(`<nested>|<NESTED>|<holder>`)

// adapt fills in the cases for this target, and leaves out those that do not apply to its root.
func (t target) adapt(cases []Case, example string) []Case {
	values := t.placeholders(example)
	pairs := []string{"<in>", t.prefix(t.place.Root.Name), ".txt", t.extension}
	var lacking []string
	for placeholder, value := range values {
		pairs = append(pairs, placeholder, value)
		if value == "" {
			lacking = append(lacking, placeholder)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	var adapted []Case
	for _, c := range t.forEachNested(cases) {
		isNeeded := func(placeholder string) bool { return strings.Contains(c.Path+c.Link+c.To, placeholder) }
		if slices.ContainsFunc(lacking, isNeeded) {
			continue
		}
		c.Path = replacer.Replace(c.Path)
		c.Link = replacer.Replace(c.Link)
		c.To = replacer.Replace(c.To)
		adapted = append(adapted, c)
	}
	return adapted
}
