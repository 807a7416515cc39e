package generator

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file shows what the lock has of a tool. An upstream wrote that text, so all of it goes into code spans.

// lockedTextFacts gives the title and the description, and says whose the model gets.
func lockedTextFacts(tool *policy.Tool) factList {
	locked := tool.Upstream.Tool
	var facts factList
	if tool.Title == "" {
		facts.addCode("Title, from the lock", locked.Title)
	} else {
		facts.addCode("Locked title, which that replaces", locked.Title)
	}
	if tool.Description == "" {
		facts.addLines("Description, from the lock", locked.Description)
	} else {
		facts.addLines("Description", tool.Description)
		facts.addLines("Locked description, which that replaces", locked.Description)
	}
	return facts
}

// addLines is addCode for a text that may have many lines. Each becomes an item, so that a change to one shows as such.
func (l *factList) addLines(label, text string) {
	if !strings.Contains(text, "\n") {
		l.addCode(label, text)
		return
	}
	*l = append(*l, fact{label: label, items: codeFacts(strings.Split(text, "\n")), ordered: true})
}

// upstreamParamFacts puts each locked parameter in one list, by what the policy does with it.
func upstreamParamFacts(tool *policy.Tool, upstream *policy.Upstream) factList {
	var fixed factList
	for _, constant := range upstream.Fixed {
		fixed.addCode(markdown.Code(constant.Name), string(constant.Value))
	}
	var narrowed []policy.Param
	var open []policy.Param
	for _, param := range tool.Params {
		if isNarrowed(param) {
			narrowed = append(narrowed, param)
		} else {
			open = append(open, param)
		}
	}
	paths := declaredPaths("", tool.Params)
	isGuardedOrHidden := func(dotted string) bool {
		holdsIt := func(param policy.Param) bool { return strings.HasPrefix(dotted+".", param.Name+".") }
		return slices.Contains(paths, dotted) || !slices.ContainsFunc(tool.Params, holdsIt)
	}
	unguarded := slices.DeleteFunc(dsl.PathLikeParams(upstream.Tool), isGuardedOrHidden)

	var facts factList
	facts.addList("Fixed parameters, which are hidden and always sent", "", fixed)
	facts.addList("Omitted parameters, which are hidden and never sent", "", codeFacts(upstream.Omitted))
	facts.addList("Parameters that the policy narrows", "", paramFacts("", narrowed))
	facts.addList("Parameters that only the locked schema checks", "", paramFacts("", open))
	facts.addList("Parameters that look like paths, and are **not guarded as paths**", "", codeFacts(unguarded))
	return facts
}

// isNarrowed reports whether the policy has a check of its own for the parameter, or for one of its fields.
func isNarrowed(param policy.Param) bool {
	return param.Type == policy.TypePath || len(constraintPhrases(param)) > 0 || slices.ContainsFunc(param.Fields, isNarrowed)
}

// declaredPaths returns the dotted names of the path parameters.
func declaredPaths(prefix string, params []policy.Param) []string {
	var names []string
	for _, param := range params {
		if param.Type == policy.TypePath {
			names = append(names, prefix+param.Name)
		}
		names = append(names, declaredPaths(prefix+param.Name+".", param.Fields)...)
	}
	return names
}

// schemaFacts shows a whole schema, since the model reads the descriptions in it. Each property gets a line.
func schemaFacts(schema policy.JSON) factList {
	if schema == "" {
		return nil
	}
	var keywords map[string]json.RawMessage
	var properties map[string]json.RawMessage
	if json.Unmarshal([]byte(schema), &keywords) != nil || json.Unmarshal(keywords["properties"], &properties) != nil || len(properties) == 0 {
		return codeFacts([]string{string(schema)})
	}
	var facts factList
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		facts.addCode(markdown.Code(name), string(properties[name]))
	}
	delete(keywords, "properties")
	var rest bytes.Buffer
	encoder := json.NewEncoder(&rest)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(keywords) // Each value has just been parsed.
	facts.addCode("The rest", strings.TrimSuffix(rest.String(), "\n"))
	return facts
}
