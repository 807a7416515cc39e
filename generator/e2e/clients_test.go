//go:build linux

package e2e

import (
	"encoding/json"
	"regexp"
	"testing"
)

// clientEntry is how a client is told to start a server.
type clientEntry struct {
	Command string
	Args    []string
	Env     map[string]string
	Cwd     string
}

// startFrom starts the server as a client would whose own folder is the given one.
func (e clientEntry) startFrom(t *testing.T, dir string) *server {
	t.Helper()
	l := launch{argv: append([]string{e.Command}, e.Args...), dir: dir}
	if e.Cwd != "" {
		l.dir = e.Cwd
	}
	for name, value := range e.Env {
		l.env = append(l.env, name+"="+value)
	}
	return l.start(t)
}

func lineAfter(t *testing.T, printed, start string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^  ` + start + `(.*)$`).FindStringSubmatch(printed)
	if match == nil {
		t.Fatalf("no line starts with %s in:\n%s", start, printed)
	}
	return match[1]
}

func TestPrintedEntriesServeTheFolderOfTheBuild(t *testing.T) {
	for name, variable := range map[string]string{"a root with a variable": `env = "MCP_ROOTS"`, "a root with none": ""} {
		t.Run(name, func(t *testing.T) {
			project := folder(t) + "/Ann's $notes"
			plant(t, project, "a.txt", "From the project.",
				"policy.hcl", "server \"notes\" {}\nroot \"work\" {\npath = \".\"\n"+variable+"\n}\ntool \"read_text_file\" {}\n")
			printed := typed(t, project, "fencegen build")
			for client, text := range map[string]string{
				"Claude Desktop": lineAfter(t, printed, `"notes": `),
				"VS Code":        typed(t, project, "printf %s "+lineAfter(t, printed, "code --add-mcp ")),
			} {
				var entry clientEntry
				must(t, json.Unmarshal([]byte(text), &entry))
				s := entry.startFrom(t, folder(t, "a.txt", "From where "+client+" runs."))
				expect(t, s.call("read_text_file", `{"path": "a.txt"}`), "From the project.")
			}
		})
	}
}
