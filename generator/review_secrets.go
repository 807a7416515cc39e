package generator

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (b *buildReview) secretFacts() factList {
	var secrets factList
	for _, secret := range b.policy.Secrets {
		var facts factList
		facts.add("Read from", markdown.Code(secret.Env)+", or from the file that "+markdown.Code(secret.FileEnv())+" names")
		if receivers := b.receiversOf(secret.Name); len(receivers) > 0 {
			facts.addList("Given to", "", receivers)
		} else {
			facts.add("Given to", "nothing")
		}
		secrets.addList("Secret "+markdown.Code(secret.Name), "", facts)
	}
	return secrets
}

// receiversOf has a line for each way in which code other than the server's gets a secret.
func (b *buildReview) receiversOf(secret string) factList {
	var lines []string
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		can := tool.Abilities()
		receiver := "Tool " + markdown.Code(tool.Name)
		if can.Upstream != nil {
			receiver = "Upstream " + markdown.Code(can.Upstream.Name)
		}
		switch {
		case can.Kind == policy.KindHandler:
			lines = append(lines, "Any handler that asks for it")
		case can.Exec != nil:
			for _, variable := range can.Exec.SecretEnv {
				if variable.Secret == secret {
					lines = append(lines, receiver+", as the variable "+markdown.Code(variable.Name))
				}
			}
		case can.Upstream != nil && can.Upstream.Token == secret:
			lines = append(lines, receiver+", as its token")
		}
	}
	slices.Sort(lines)
	var facts factList
	for _, line := range slices.Compact(lines) {
		facts = append(facts, fact{label: line})
	}
	return facts
}
