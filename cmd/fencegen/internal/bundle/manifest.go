package bundle

import (
	"fmt"
	"strings"
)

// manifestVersion is the revision of the MCPB specification that the manifest follows.
const manifestVersion = "0.3"

// manifest is the content of manifest.json.
type manifest struct {
	ManifestVersion string        `json:"manifest_version"`
	Name            string        `json:"name"`
	Version         string        `json:"version"`
	Description     string        `json:"description"`
	LongDescription string        `json:"long_description"`
	Author          author        `json:"author"`
	Server          server        `json:"server"`
	Compatibility   compatibility `json:"compatibility"`
	Settings        settings      `json:"user_config,omitempty"`
	Tools           []tool        `json:"tools,omitempty"`
	Prompts         []prompt      `json:"prompts,omitempty"`
	// HasOtherPrompts tells the host that the server has prompts that are not listed.
	HasOtherPrompts bool `json:"prompts_generated,omitempty"`
}

type author struct {
	Name string `json:"name"`
}

type server struct {
	Type       string `json:"type"`
	EntryPoint string `json:"entry_point"`
	Launch     launch `json:"mcp_config"`
}

// launch is how the host starts the server. The host replaces each ${...} in it, and has no way
// to escape one, so it holds no text from the policy but the names of the build and of variables.
type launch struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

type compatibility struct {
	Platforms []string `json:"platforms"`
}

func (b *Bundle) manifest() manifest {
	prompts := promptsOf(b.policy)
	return manifest{
		ManifestVersion: manifestVersion,
		Name:            b.policy.Build,
		Version:         b.version,
		// A manifest has no field for the processor, so the description names it.
		Description:     fmt.Sprintf("An MCP server that enforces a policy, for %s on %s.", b.target.system(), b.target.Arch),
		LongDescription: b.longDescription(),
		// A manifest must have an author, and a policy names none.
		Author:          author{Name: b.policy.Server},
		Server:          server{Type: "binary", EntryPoint: b.entryPoint(), Launch: b.launch()},
		Compatibility:   compatibility{Platforms: []string{b.target.platform()}},
		Settings:        b.settings,
		Tools:           toolsOf(b.policy),
		Prompts:         prompts,
		HasOtherPrompts: len(prompts) < len(b.policy.Prompts),
	}
}

func (b *Bundle) launch() launch {
	start := launch{Command: "${__dirname}/" + b.entryPoint(), Args: []string{}, Env: map[string]string{}}
	for _, s := range b.settings {
		reference := "${user_config." + s.variable + "}"
		// A host expands a list only among the arguments.
		if s.Multiple {
			start.Args = append(start.Args, reference)
		} else {
			start.Env[s.variable] = reference
		}
	}
	return start
}

// longDescription returns Markdown. The notes are a code block, so that the paths in them stay text.
func (b *Bundle) longDescription() string {
	text := "`" + PageFile + "` in this bundle says what each tool may do.\n"
	if notes := b.notes(); len(notes) > 0 {
		text += "\n    " + strings.Join(notes, "\n    ") + "\n"
	}
	return text
}
