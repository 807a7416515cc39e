package main

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// printClients prints the lines that add a server to a client.
func printClients(p *policy.Policy, binary string) {
	command := sample.String(binary)
	fmt.Printf(`
Claude Code:
  claude mcp add %[1]s -- %[2]s
Claude Desktop, under "mcpServers" in claude_desktop_config.json:
  "%[1]s": {"command": %[3]s}
VS Code:
  code --add-mcp %[4]s
`, p.Build, shellWord(binary), command, shellWord(fmt.Sprintf(`{"name": "%s", "command": %s}`, p.Build, command)))
	var hints []string
	if len(p.Modes) > 1 {
		hints = append(hints, policy.ModeEnv+" in its environment picks another mode.")
	}
	for _, root := range p.Roots {
		// A desktop client may start a server in "/".
		if root.Store == nil && !strings.HasPrefix(root.Path, "~") && !path.IsAbs(root.Path) && !filepath.IsAbs(root.Path) {
			hints = append(hints, fmt.Sprintf("Root %s is %q, from wherever the client starts the server.", root.Name, root.Path))
		}
		if root.Env != "" {
			hints = append(hints, fmt.Sprintf("%s picks another folder for root %s.", root.Env, root.Name))
		}
	}
	fmt.Printf("\n%s\n", strings.Join(append(hints, "Run it with --describe to see what it would serve."), "\n"))
}

var plainWord = regexp.MustCompile(`^[\w./:=+@%,-]+$`)

// shellWord quotes text for a POSIX shell, where it needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
