package generator

import (
	"fmt"
	"strings"
)

// oddSchemes are the names of resources, which are also the schemes of their URIs.
var oddSchemes = []string{"a", "type", "time", "policy", "x-", "nul"}

func (w *policyWriter) writeOffers() {
	// attachable has the resources that every build has.
	var attachable []string
	// Few policies have roles, so each of those may have resources.
	if len(w.roots) > 0 && (len(w.roles) > 0 || w.oneIn(2)) {
		for _, name := range w.some(oddSchemes, 2) {
			w.block("resource", name, func() {
				w.set("root", w.roots...)
				w.set("glob", `"**/*.md"`, `"/docs/**"`, "\"`\\\"[0-9]?\"", `"日本語/time.Hour"`)
				w.maybe("description", oddTexts...)
				w.writeAudience()
				if !w.maybe("enabled", w.condition()) {
					attachable = append(attachable, name)
				}
			})
		}
	}
	if w.oneIn(2) {
		for _, name := range w.some(oddNames, 2) {
			w.block("prompt", name, func() { w.writePrompt(attachable) })
		}
	}
}

func (w *policyWriter) writeAudience() {
	if w.hasOIDC && w.oneIn(2) {
		w.set("scopes", `["docs:read", "a'b"]`)
	}
	w.maybeSetRoles()
}

func (w *policyWriter) writePrompt(resources []string) {
	w.set("description", oddTexts...)
	w.writeAudience()
	w.maybe("enabled", w.condition())
	text := strings.TrimSuffix(w.pick(oddTexts...), `"`)
	var attachments []string
	for _, name := range w.some(oddNames, 3) {
		w.block("param", name, func() {
			itemType := w.pick("string", "integer", "number", "bool")
			w.set("type", itemType)
			w.maybe("description", oddTexts...)
			w.writeConstraints(itemType, false)
		})
		text += fmt.Sprintf(" ${param.%s}", name)
		if len(resources) > 0 {
			attachments = append(attachments, w.pick("param."+name, fmt.Sprintf(`"%s:///${param.%s}.md"`, w.pick(resources...), name)))
		}
	}
	w.set("text", text+`"`)
	w.set("attach", hclList(attachments...))
}
