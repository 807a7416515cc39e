package lint

// This file has what the rules ask about resources and prompts.

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// resourcesIn returns the tools of the resources that offer files of the root.
func (b *build) resourcesIn(root string) []*liveTool {
	return slices.DeleteFunc(slices.Clone(b.offers), func(t *liveTool) bool { return !t.reaches(root) })
}

// title names the tool's block inside a sentence, as in: resource "runbooks".
func (t *liveTool) title() string {
	blockType, name, _ := strings.Cut(t.Address(), ".")
	return fmt.Sprintf("%s %q", blockType, name)
}

// presetSecretNames has a file's name for each pattern of preset.secrets that is about names, such as "a.pem" for "*.pem".
var presetSecretNames = sync.OnceValue(func() []string {
	var names []string
	for _, pattern := range dsl.Describe().Presets["secrets"] {
		if !strings.ContainsAny(pattern, "/![") {
			names = append(names, strings.ReplaceAll(pattern, "*", "a"))
		}
	}
	return names
})

// checkOfferedSecrets is checkSecrets for a root that only resources reach. It reports only the secret files that a glob matches.
// A glob such as "**/*.json" matches none of secretProbes and may still offer secrets, so the preset's names are tried too.
func checkOfferedSecrets(b *build, root *policy.Root) {
	open := b.probe.permitted(root.Name, slices.Concat(secretProbes, presetSecretNames()), policy.Read)
	for _, t := range b.resourcesIn(root.Name) {
		offered := slices.DeleteFunc(slices.Clone(open), func(file string) bool { return !offersName(t.Resource, path.Base(file)) })
		if len(offered) == 0 {
			continue
		}
		b.reportWorded("root."+root.Name+".deny", wording{
			message: fmt.Sprintf("Root %q does not deny %s, and %s offers such files.", root.Name, quotedList(appendNew(nil, offered...)), t.title()),
			fix:     b.adviseOnException(root.Deny, offered),
		})
		return
	}
}

// offersName reports whether the glob matches a file of this name in some folder.
func offersName(resource *policy.Resource, name string) bool {
	inAnyFolder := policy.Resource{Glob: path.Base(resource.Glob)}
	return inAnyFolder.Matches(name)
}

// checkEmptyResources reports each resource whose glob is proved to match no file that it may offer.
func checkEmptyResources(b *build) {
	for i := range b.Policy.Resources {
		resource := &b.Policy.Resources[i]
		// The rule restricted-root reports a root that is out of reach as a whole.
		if b.probe.isDenied(resource.Root) {
			continue
		}
		if text, isEmpty := b.explainEmpty(resource); isEmpty {
			b.reportWorded("resource."+resource.Name+".glob", text)
		}
	}
}

// explainEmpty says why a resource offers no file, if that can be proved.
func (b *build) explainEmpty(resource *policy.Resource) (text wording, isEmpty bool) {
	root := b.Policy.Root(resource.Root)
	// As a pattern the glob also matches all that a matching folder holds, so a proof about the pattern holds for the glob.
	pattern := "/" + strings.TrimPrefix(resource.Glob, "/")
	denier := root
	if !b.review.covers(root.Deny, []string{pattern}) {
		denier = b.overrulingRoot(root, denyAttribute, "!"+pattern)
	}
	if denier != nil {
		return wording{message: fmt.Sprintf("Resource %q offers nothing: root %q denies all that %q matches.", resource.Name, denier.Name, resource.Glob)}, true
	}
	for _, inner := range b.Policy.Nested(root) {
		folder, _ := below(b.probe.places[root.Name].Dir, b.probe.places[inner].Dir)
		if folder != "" && b.review.covers([]string{"/" + escapeGlob.Replace(folder) + "/**"}, []string{pattern}) {
			return wording{
				message: fmt.Sprintf("Resource %q offers nothing: all that %q matches belongs to root %q.", resource.Name, resource.Glob, inner),
				fix:     fmt.Sprintf("Set root = root.%s, and write the glob from that folder.", inner),
			}, true
		}
	}
	return wording{}, false
}

// offerTextsShownTo returns the texts of the resources and the prompts that a caller with one of the grants gets.
// A resource or a prompt that is for other roles is not listed at all, so it shows no text.
func (b *build) offerTextsShownTo(grants []policy.Grant) []shownText {
	var texts []shownText
	for _, t := range b.offers {
		if !b.isLiveForAny(t.Tool, grants) {
			continue
		}
		texts = append(texts, shownText{address: t.Address() + ".description", text: t.Description})
		if t.Prompt == nil {
			continue
		}
		for _, piece := range t.Prompt.Text {
			texts = append(texts, shownText{address: t.Address() + ".text", text: piece.Text})
		}
		texts = append(texts, paramTexts(t.Address(), t.Params)...)
	}
	return texts
}
