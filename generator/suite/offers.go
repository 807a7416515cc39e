package suite

import (
	"encoding/json"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// offers returns a file that each resource's glob matches, and valid arguments for each prompt.
func offers(p *policy.Policy) []cross.Offer {
	var list []cross.Offer
	for _, tool := range p.OfferTools() {
		offer := cross.Offer{Tool: tool.Name}
		if tool.Resource != nil {
			glob, _ := policy.ParseGlob(tool.Resource.Glob) // The policy is valid.
			offer.Example, _ = sample.Path(glob)
		} else {
			offer.Args = promptArgs(tool.Prompt)
		}
		list = append(list, offer)
	}
	return list
}

// promptArgs returns a value for each required parameter, as the string that a client would send.
// It returns "" if it finds none for one of them.
func promptArgs(prompt *policy.Prompt) string {
	sent := map[string]string{}
	for _, param := range prompt.Params {
		if !param.Required() {
			continue
		}
		value, _ := sample.Item(&param)
		text := string(value)
		_ = json.Unmarshal([]byte(value), &text) // A number or a bool stays as it is written.
		if text == "" {
			return ""
		}
		sent[param.Name] = text
	}
	encoded, _ := json.Marshal(sent) // Strings always encode.
	return string(encoded)
}

// offerTest returns a test block about a resource or a prompt, with the URIs that it reads.
func offerTest(p *policy.Policy, test dsl.Test, tool *policy.Tool) cross.Test {
	declared := plainTest(p, test)
	var sent map[string]string
	_ = json.Unmarshal([]byte(test.Args), &sent) // The arguments of such a test are strings.
	if tool.Resource != nil {
		declared.Paths = []string{sent[policy.URIParam]}
		return declared
	}
	arguments, refusal := tool.ParseArguments(tool.Prompt.ArgumentsFrom(sent))
	if refusal == nil {
		declared.Paths = tool.Prompt.Attachments(arguments.Texts())
	}
	return declared
}
