package generator

import (
	"regexp"
	"strings"
)

const longestStarterName = 40

var notInStarterName = regexp.MustCompile(`[^a-z0-9]+`)

// Starter returns a safe first policy for a server that is named after its folder.
func Starter(folder string) ([]byte, error) {
	name := notInStarterName.ReplaceAllString(strings.ToLower(folder), "-")
	name = strings.Trim(name, "-")
	// The name becomes that of a folder, and Go gives two such names a meaning of its own.
	if name == "" || len(name) > longestStarterName || name == "vendor" || name == "testdata" {
		name = "my-tools"
	}
	return execute("starter.hcl.tmpl", name)
}
