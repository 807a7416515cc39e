package assist

import (
	"bytes"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// perEnvironment says something of each build of the last valid policy. It names the environments only if they differ.
func (c *cursor) perEnvironment(describe func(*dsl.Build) string) string {
	var texts []string
	environments := map[string][]string{}
	for _, build := range c.config.Builds {
		text := describe(build)
		if environments[text] == nil {
			texts = append(texts, text)
		}
		environments[text] = append(environments[text], build.Environment)
	}
	if len(texts) > 1 {
		for i, text := range texts {
			texts[i] = paragraphs("**In "+codeList(environments[text])+"**", text)
		}
	}
	if !c.isCompiled() {
		texts = append(texts, "*This is from the last version of the policy that had no mistakes.*")
	}
	return paragraphs(texts...)
}

// wasCompiled reports whether the last valid policy has a top-level block with this type and label.
func (c *cursor) wasCompiled(keyword, label string) bool {
	if c.config == nil {
		return false
	}
	for _, b := range c.config.Syntax {
		if b.Type == keyword && slices.Equal(b.Labels, []string{label}) {
			return true
		}
	}
	return false
}

// isCompiled reports whether the last valid policy is the one that the files hold now.
func (c *cursor) isCompiled() bool {
	return slices.EqualFunc(c.files, c.config.Sources, func(file *outline, source dsl.Source) bool {
		text, err := dsl.Source{Data: file.Text}.Text()
		return err == nil && bytes.Equal(text, source.Data)
	})
}

// usersOf names the modes that grant writing in a root, and the resources that offer its files.
func (c *cursor) usersOf(root string) string {
	if !c.wasCompiled("root", root) {
		return ""
	}
	return c.perEnvironment(func(build *dsl.Build) string {
		return paragraphs(writersOf(build.Policy, root), resourcesIn(build.Policy, root))
	})
}

func writersOf(p *policy.Policy, root string) string {
	var modes []string
	for _, mode := range p.Modes {
		if slices.Contains(mode.Write, root) {
			modes = append(modes, mode.Name)
		}
	}
	if len(modes) == 0 {
		return "No mode has it in `write`."
	}
	return "Modes that have it in `write`: " + codeList(modes) + "."
}
