package generator

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isQuotable reports whether hclString can quote the text.
func isQuotable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func checkQuotable(texts []string) error {
	for _, text := range texts {
		if !isQuotable(text) {
			return fmt.Errorf("init cannot write %q, which has a control character or is not UTF-8", text)
		}
	}
	return nil
}

var hclEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", "$${", "%{", "%%{")

// hclString quotes text that has no control character. hclwrite would change the text to NFC, and so name another folder.
func hclString(text string) string { return `"` + hclEscaper.Replace(text) + `"` }

func hclStrings(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = hclString(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
