package survey

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// emptied holds a copy of a policy, in which the probe is the only tool and its roots are empty folders.
type emptied struct {
	policy *policy.Policy
	// temp holds those folders.
	temp string
	// declared has the path in the real policy of each of the folders.
	declared map[string]string
}

// withEmptyRoots returns such a policy. The caller must call remove.
func withEmptyRoots(p *policy.Policy, probe policy.Tool, site policy.Site) (*emptied, error) {
	temp, err := os.MkdirTemp("", "fencegen-lock-")
	if err != nil {
		return nil, err
	}
	e := &emptied{temp: temp, declared: map[string]string{}}
	const mode = "lock"
	e.policy = &policy.Policy{
		Build:   p.Build,
		Version: p.Version,
		Modes:   []policy.Mode{{Name: mode, Exec: policy.ExecOn}},
		Limits:  policy.Limits{Concurrency: 1},
		// As in the server, every secret is blanked and has its file hidden, whichever tool it is for.
		Secrets: p.Secrets,
		// A server needs one root that exists.
		Roots: []policy.Root{{Name: "(spare)", Path: filepath.Join(temp, "(spare)"), Create: true}},
	}
	tool := copyOfProbe(probe)
	tool.Modes = []string{mode}
	for _, root := range p.Roots {
		if root.StoreKind() != policy.StoreFolder {
			continue
		}
		// The real folder stays, out of reach, so that no grant of the sandbox can cover it.
		e.policy.Roots = append(e.policy.Roots, policy.Root{Name: root.Name + " (real)", Path: root.Path, Env: root.Env})
		if !slices.Contains(tool.Roots, root.Name) {
			continue
		}
		folder := filepath.Join(temp, root.Name)
		e.policy.Roots = append(e.policy.Roots, policy.Root{Name: root.Name, Path: folder, Create: true})
		e.declared[folder] = root.Path
		if exec := tool.Abilities().Exec; exec != nil {
			redirect(exec, site.Expand(root.Path), folder)
		}
	}
	e.policy.Tools = []policy.Tool{tool}
	return e, nil
}

// copyOfProbe returns a tool that takes no arguments and writes no root. Its Exec and Upstream may be changed.
func copyOfProbe(probe policy.Tool) policy.Tool {
	upstream := *probe.Upstream
	upstream.Tool = policy.Definition{InputSchema: `{"type":"object"}`}
	upstream.Fixed = nil
	var exec *policy.Exec
	if declared := probe.Abilities().Exec; declared != nil {
		exec = new(*declared)
		exec.Writes = nil
		exec.Scratch = nil
	}
	return policy.Tool{
		// The name starts the sentences that say why the tool cannot run.
		Name:      "it",
		Kind:      policy.KindUpstream,
		Upstream:  &upstream,
		Exec:      exec,
		Roots:     probe.Roots,
		MaxResult: 16 * policy.KiB,
		Claims:    policy.Claims{ReadOnly: policy.Yes},
	}
}

// redirect replaces each argument and variable that names a root's real folder, as in "/work" or "--root=/work".
// A server such as the official one for files would otherwise exit, since that folder does not exist for it.
func redirect(exec *policy.Exec, realFolder, folder string) {
	replace := func(text string) string {
		before, found := strings.CutSuffix(strings.TrimSuffix(text, "/"), realFolder)
		if found && (before == "" || strings.HasSuffix(before, "=")) {
			return before + folder
		}
		return text
	}
	var args []policy.Arg
	for _, argument := range exec.Expand(&policy.Arguments{}, nil) {
		args = append(args, policy.Arg{Words: []policy.Word{{{Text: replace(argument)}}}})
	}
	exec.Args = args
	exec.Env = slices.Clone(exec.Env)
	for i, entry := range exec.Env {
		exec.Env[i] = replace(entry)
	}
}

// ignoringOtherRoots returns a getenv for which MCP_ROOTS is not set unless a root takes it. A server would refuse to start.
func (e *emptied) ignoringOtherRoots(getenv func(string) string) func(string) string {
	return func(name string) string {
		takesIt := func(root policy.Root) bool { return root.Env == name }
		if name == policy.RootsEnv && !slices.ContainsFunc(e.policy.Roots, takesIt) {
			return ""
		}
		return getenv(name)
	}
}

// restoreNames puts each root's own path where a definition names its empty folder, so that the lock is the same each time.
func (e *emptied) restoreNames(tools map[string]json.RawMessage) map[string]json.RawMessage {
	var pairs []string
	// A longer name comes first, since another may be the start of it.
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(e.declared))) {
		pairs = append(pairs, inJSONString(folder), inJSONString(e.declared[folder]))
	}
	replacer := strings.NewReplacer(pairs...)
	for name, definition := range tools {
		tools[name] = json.RawMessage(replacer.Replace(string(definition)))
	}
	return tools
}

func inJSONString(text string) string {
	quoted, _ := json.Marshal(text) // A string can always be encoded.
	return string(quoted[1 : len(quoted)-1])
}

func (e *emptied) remove() {
	_ = os.RemoveAll(e.temp) // The folders are empty, and in the system's temporary folder.
}
