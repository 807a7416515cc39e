package assist

import "github.com/fencegen/fencegen/dsl/markdown"

// functionHelps has the parameters of each function, and what it does in Markdown.
var functionHelps = map[string]struct{ parameters, meaning string }{
	"concat":     {parameters: "list, …", meaning: "Joins lists into one, in order."},
	"contains":   {parameters: "list, value", meaning: "Whether the list has the value."},
	"flatten":    {parameters: "list", meaning: "Replaces each list inside a list with its items."},
	"format":     {parameters: "template, value, …", meaning: "Puts the values into a template such as `\"%s-%d\"`."},
	"formatlist": {parameters: "template, list, …", meaning: "A list with the result of `format` for each item."},
	"join":       {parameters: "separator, list", meaning: "Joins strings into one, with the separator between them."},
	"lower":      {parameters: "text", meaning: "The text in lower case."},
	"merge":      {parameters: "object, …", meaning: "Joins objects into one. Where two have a key, the later one wins."},
	"replace":    {parameters: "text, old, new", meaning: "The text with each `old` replaced by `new`."},
	"split":      {parameters: "separator, text", meaning: "A list of the parts of the text between the separators."},
	"trimspace":  {parameters: "text", meaning: "The text without white space at either end."},
	"upper":      {parameters: "text", meaning: "The text in upper case."},
}

func signatureOf(function string) string {
	return function + "(" + functionHelps[function].parameters + ")"
}

func functionHelp(function string) string {
	return paragraphs(markdown.Code(signatureOf(function)), functionHelps[function].meaning)
}

// functionNames offers every function, with parentheses if they are wanted.
func functionNames(withParentheses bool) []Completion {
	var found []Completion
	for _, name := range language().Functions {
		item := Completion{Label: name, Kind: KindFunction, Detail: signatureOf(name), Help: functionHelp(name), Text: name}
		if withParentheses {
			item.Snippet = name + "($0)"
		}
		found = append(found, item)
	}
	return found
}
