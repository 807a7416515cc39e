package main

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/startup"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// installation is a compiled server, and what a client needs to start it.
type installation struct {
	policy *policy.Policy
	binary string
	// start is the folder that the policy's relative paths are to start from. The entries must name it,
	// since Claude Desktop starts a server in "/", and VS Code can start one in the home folder.
	start string
}

// startFolder returns the folder in which clients should start the server: the current one, or else the
// output folder. It skips a folder that holds the home folder, and returns a placeholder if both do.
func startFolder(site policy.Site, output string) string {
	for _, folder := range []string{site.Dir, output} {
		if !policy.Contains(withoutLinks(folder), withoutLinks(site.Home)) {
			return folder
		}
	}
	return filepath.FromSlash("/path/to/folder")
}

func withoutLinks(folder string) string {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return resolved
	}
	return folder
}

// print writes the lines that add the server to a client.
func (in installation) print(out io.Writer) {
	name := in.policy.Build
	fmt.Fprintf(out, "\nClaude Code:\n  %s\n", in.claudeCodeLine())
	fmt.Fprintf(out, "Claude Desktop, under \"mcpServers\" in claude_desktop_config.json:\n  %s: %s\n", sample.String(name), in.desktopEntry())
	fmt.Fprintf(out, "VS Code:\n  code --add-mcp %s\n", shellWord(in.vsCodeEntry()))
	if in.isForWindows() {
		fmt.Fprintf(out, "VS Code, in PowerShell:\n  code --add-mcp %s\n", powerShellJSON(in.vsCodeEntry()))
	}
	fmt.Fprintf(out, "\n%s\n", strings.Join(in.hints(), "\n"))
}

func (in installation) isForWindows() bool { return filepath.Ext(in.binary) == ".exe" }

func (in installation) claudeCodeLine() string {
	line := "claude mcp add " + in.policy.Build
	variables := grantVariables(in.policy)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		line += " -e " + shellWord(name+"="+variables[name])
	}
	return line + " -- " + shellWord(in.binary)
}

// envMember returns the "env" member that follows an entry's others, or "" if there are no variables.
func envMember(variables map[string]string) string {
	if len(variables) == 0 {
		return ""
	}
	return `, "env": ` + jsonObject(variables)
}

func (in installation) vsCodeEntry() string {
	entry := fmt.Sprintf(`{"name": %s, "command": %s`, sample.String(in.policy.Build), sample.String(in.binary))
	if dependsOnStart(in.policy) {
		entry += fmt.Sprintf(`, "cwd": %s`, sample.String(in.start))
	}
	return entry + envMember(grantVariables(in.policy)) + "}"
}

// desktopEntry returns the entry for Claude Desktop, which has no setting for a server's working folder.
// Relative roots are made absolute through their variables. If that is not enough, a shell changes folder first.
func (in installation) desktopEntry() string {
	variables := grantVariables(in.policy)
	if roots, enough := in.rootVariables(); enough {
		maps.Copy(variables, roots)
		return fmt.Sprintf(`{"command": %s%s}`, sample.String(in.binary), envMember(variables))
	}
	if in.isForWindows() {
		return fmt.Sprintf(`{"command": "cmd", "args": %s%s}`, jsonArray("/d", "/c", "cd", "/d", in.start, "&&", in.binary), envMember(variables))
	}
	return fmt.Sprintf(`{"command": "/bin/sh", "args": %s%s}`, jsonArray("-c", `cd "$0" && exec "$1"`, in.start, in.binary), envMember(variables))
}

// rootVariables returns the variables that make the relative roots absolute, and whether no relative path is then left.
func (in installation) rootVariables() (variables map[string]string, enough bool) {
	variables = map[string]string{}
	for _, root := range startup.RelativeRoots(in.policy, runtime.GOOS) {
		folder := filepath.Join(in.start, root.Path)
		// The variable holds a list, so it cannot name a folder with the list's separator in it.
		if root.Env == "" || strings.ContainsRune(folder, filepath.ListSeparator) {
			return nil, false
		}
		variables[root.Env] = folder
	}
	return variables, !hasRelativeFile(in.policy)
}

func (in installation) hints() []string {
	hints := grantHints(in.policy)
	if dependsOnStart(in.policy) {
		hints = append(hints, "The policy has relative paths. In Claude Code they start from the folder in which you run it.",
			fmt.Sprintf("In the other entries they start from %s: change that to the folder that you mean.", in.start))
	}
	for _, root := range in.policy.Roots {
		if root.Env != "" {
			hints = append(hints, fmt.Sprintf("%s picks another folder for root %s.", root.Env, root.Name))
		}
		if root.StoreKind() == policy.StorePostgres {
			hints = append(hints, fmt.Sprintf(`Root %s needs %s. Add it to the entry's "env": a desktop client does not get your shell's variables.`,
				root.Name, root.Store.PostgresDSNEnv))
		}
		if root.StoreKind() == policy.StoreS3 {
			hints = append(hints, fmt.Sprintf(`Root %s needs AWS credentials for the bucket %s. Add the AWS_* variables that you use to the entry's "env".`,
				root.Name, root.Store.S3Bucket))
		}
	}
	if in.policy.UsesState() {
		hints = append(hints, fmt.Sprintf(`If your shell sets %s, add it to the entry's "env" too, or the server will keep its state where your shell does not look.`,
			policy.StateEnv))
	}
	hints = append(hints, serviceHints(in.policy)...)
	return append(hints, "Run it with --describe to see what it would serve.")
}

// serviceHints are about the parts of a policy that the entries, which use stdio, do not show.
func serviceHints(p *policy.Policy) []string {
	var hints []string
	if len(p.Roles) > 0 {
		hints = append(hints, "These entries use stdio, where roles bind nothing: whoever starts the server has every tool and root of its mode.")
	}
	if len(p.Roles) > 0 && p.HTTP != nil {
		hints = append(hints, fmt.Sprintf("With --http each caller's roles choose the mode, and %s must not be set.", policy.ModeEnv))
	}
	if p.HTTP != nil && p.HTTP.State != nil {
		hints = append(hints, fmt.Sprintf("With --http it needs %[1]s or %[1]s_FILE, for the database that its replicas share.", p.HTTP.State.PostgresDSNEnv))
	}
	if p.Telemetry {
		hints = append(hints, "It exports traces and metrics as the OTEL_* variables say. OTEL_EXPORTER_OTLP_ENDPOINT names the collector.")
	}
	return hints
}

// dependsOnStart reports whether the folder in which the server starts changes what it reaches.
func dependsOnStart(p *policy.Policy) bool {
	return len(startup.RelativeRoots(p, runtime.GOOS)) > 0 || hasRelativeFile(p)
}

// hasRelativeFile reports whether the policy has a relative path other than a root's.
func hasRelativeFile(p *policy.Policy) bool { return len(startup.RelativeFiles(p, runtime.GOOS)) > 0 }

// jsonArray and jsonObject put a space after each comma and colon, which encoding/json does not do on one line.
func jsonArray(texts ...string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = string(sample.String(text))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func jsonObject(values map[string]string) string {
	var members []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		members = append(members, fmt.Sprintf("%s: %s", sample.String(key), sample.String(values[key])))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
