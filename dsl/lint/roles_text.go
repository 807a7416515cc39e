package lint

// This file finds a hidden root's mount or path in the text that the policy has the server show.

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// shownText is a text of the policy that a caller can read, and the address at which it is written.
type shownText struct{ address, text string }

func checkHiddenRootNamed(b *build, root hiddenRoot) {
	texts := b.textsShownTo(root.outsiders)
	for _, location := range locationsOf(root.Root) {
		mention := mentionOf(location)
		for _, shown := range texts {
			if mention.MatchString(shown.text) {
				b.report(shown.address, "This names %q, and callers from whom root %q is hidden can read it.", location, root.Name)
			}
		}
	}
}

// locationsOf returns the root's mount and path. A path of one name needs a slash after it, or any word would match.
func locationsOf(root *policy.Root) []string {
	var locations []string
	if root.Mount != "" {
		locations = append(locations, root.Mount)
	}
	switch folder := path.Clean(root.Path); {
	case strings.Trim(folder, "./~") == "":
		// Such a path tells nothing of the root.
	case strings.ContainsAny(folder, `/\`):
		locations = appendNew(locations, folder)
	case "/"+folder != root.Mount:
		locations = append(locations, folder+"/")
	}
	return locations
}

// mentionOf matches the location where it is not part of a longer name.
func mentionOf(location string) *regexp.Regexp {
	const noNameCharacter = `[^\pL\pN_-]`
	expression := `(?:^|` + noNameCharacter + `)` + regexp.QuoteMeta(location)
	if !strings.HasSuffix(location, "/") {
		expression += `(?:$|` + noNameCharacter + `)`
	}
	return regexp.MustCompile(expression)
}

// textsShownTo returns the policy's own texts that a caller with one of the grants can read.
func (b *build) textsShownTo(grants []policy.Grant) []shownText {
	texts := []shownText{{address: "server.instructions", text: b.Policy.Instructions}}
	for _, grant := range grants {
		texts = append(texts, shownText{address: "mode." + grant.Mode.Name + ".refusal", text: grant.Mode.Refusal})
	}
	for i := range b.Policy.Tools {
		tool := &b.Policy.Tools[i]
		address := "tool." + tool.Name
		isLive := b.isLiveForAny(tool, grants)
		if isLive {
			texts = append(texts, shownText{address: address + ".description", text: tool.Description})
		}
		if !isLive && tool.Unlisted {
			continue
		}
		// A stub has another description, and all the rest.
		texts = append(texts, shownText{address: address + ".title", text: tool.Title})
		texts = append(texts, shownText{address: address + ".refusal", text: tool.Refusal})
		texts = append(texts, paramTexts(address, tool.Params)...)
	}
	texts = append(texts, b.offerTextsShownTo(grants)...)
	return slices.DeleteFunc(texts, func(shown shownText) bool { return shown.text == "" })
}

// paramTexts returns what an input schema shows of the parameters, which are in the block at the address.
func paramTexts(block string, params []policy.Param) []shownText {
	var texts []shownText
	for _, param := range params {
		address := block + ".param." + param.Name
		texts = append(texts,
			shownText{address: address + ".description", text: param.Description},
			shownText{address: address + ".default", text: string(param.Default)},
			shownText{address: address + ".pattern", text: param.Pattern},
			shownText{address: address + ".not_pattern", text: param.NotPattern},
		)
		for _, value := range param.Enum {
			texts = append(texts, shownText{address: address + ".enum", text: string(value)})
		}
		texts = append(texts, paramTexts(address, param.Fields)...)
	}
	return texts
}
