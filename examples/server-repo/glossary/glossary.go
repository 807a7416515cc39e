// Package glossary stands for code that the module had before it had an MCP server.
package glossary

import "strings"

// Glossary maps words to avoid to the words that the team prefers.
type Glossary map[string]string

// House returns the team's glossary.
func House() Glossary {
	return Glossary{"utilize": "use", "leverage": "use", "prior": "before"}
}

// Better returns the word to use instead, if there is one.
func (g Glossary) Better(word string) (string, bool) {
	better, found := g[strings.ToLower(strings.Trim(word, ".,;:!?"))]
	return better, found
}
