package handlers

import (
	"context"
	"strings"

	"example.com/style/mcp/handlers/settings"
)

// CheckStyle serves the tool check_style. The guard has checked its arguments.
func (h *Handlers) CheckStyle(ctx context.Context, in CheckStyleArgs) (CheckStyleOutput, error) {
	var out CheckStyleOutput
	text, err := in.File.ReadAll()
	if err != nil {
		return out, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		for word := range strings.FieldsSeq(line) {
			if better, found := h.glossary.Better(word); found {
				out.Findings = append(out.Findings, CheckStyleOutputFindings{Line: int64(i + 1), Word: word, Better: better})
			}
		}
	}
	if limit := int(settings.VarMaxFindings(ctx)); len(out.Findings) > limit {
		out.Findings = out.Findings[:limit]
	}
	return out, nil
}
