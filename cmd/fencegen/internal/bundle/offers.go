package bundle

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

type tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// toolsOf returns each tool that the server lists under some choice of the settings.
func toolsOf(p *policy.Policy) []tool {
	var tools []tool
	for i := range p.Tools {
		t := &p.Tools[i]
		if !t.Unlisted || p.EverLive(t) {
			tools = append(tools, tool{Name: t.Name, Description: p.Summary(t, grantFor(p, t))})
		}
	}
	return tools
}

// grantFor returns a grant under which the tool is live, since its description depends on that. It prefers the default mode.
func grantFor(p *policy.Policy, t *policy.Tool) policy.Grant {
	standard := policy.Grant{Mode: p.Mode(p.DefaultMode), AllowExec: true}
	if t.Refused(standard) == nil {
		return standard
	}
	for i := range p.Modes {
		grant := policy.Grant{Mode: &p.Modes[i], AllowExec: true}
		if t.Refused(grant) == nil {
			return grant
		}
	}
	return standard
}

type prompt struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Arguments   []string `json:"arguments,omitempty"`
	// Text holds ${arguments.NAME} in place of each argument.
	Text string `json:"text"`
}

// promptsOf returns the prompts that a manifest can state exactly, since a host may compare them with what the server sends.
func promptsOf(p *policy.Policy) []prompt {
	var prompts []prompt
	for _, declared := range p.Prompts {
		if !isPlainTemplate(&declared) {
			continue
		}
		listed := prompt{Name: declared.Name, Description: declared.Description}
		references := map[string]string{}
		for _, param := range declared.Params {
			listed.Arguments = append(listed.Arguments, param.Name)
			references[param.Name] = "${arguments." + param.Name + "}"
		}
		listed.Text = declared.Render(references)
		prompts = append(prompts, listed)
	}
	return prompts
}

// isPlainTemplate reports whether a prompt is only its text with the user's arguments put in.
// A manifest has no attachments, no defaults, and no way to escape "${".
func isPlainTemplate(p *policy.Prompt) bool {
	hasDefault := slices.ContainsFunc(p.Params, func(param policy.Param) bool { return param.Default != "" })
	return len(p.Attach) == 0 && !hasDefault && !strings.Contains(p.Render(nil), "${")
}
