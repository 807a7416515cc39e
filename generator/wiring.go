package generator

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fenceversion"
)

// wiring says which code of the runtime serves one build.
type wiring struct {
	Policy *policy.Policy
	// Factories has one entry for each tool that some mode makes live.
	Factories []factory
	// Handlers are those of the tools that are written in Go.
	Handlers []goTool
	// HasUpstreams is whether some tool passes its calls on to an upstream.
	HasUpstreams bool
	// Offers is the code that answers for resources and prompts, if there is any.
	Offers string
	// HTTP is the code of the network transport, if there is one.
	HTTP string
	// State is the code that opens the state folder, and History that of --history and --undo, if there is any.
	State   string
	History string
	// Memory is the code of --memory, Replicas that of the shared state, and Telemetry that of the exporters, if there is any.
	Memory    string
	Replicas  string
	Telemetry string
	// openers has the code that opens the store of each memory tool's root, by the root's name.
	openers map[string]string
	// packages are those of the runtime that main imports.
	packages []string
}

// factory is the code of a tool's guard.Factory.
type factory struct {
	Tool string
	Code string
}

// wireBuilds returns the wiring of each build, in their order.
func wireBuilds(config *dsl.Config) ([]*wiring, error) {
	var wirings []*wiring
	for _, build := range config.Builds {
		w, err := wire(build.Policy)
		if err != nil {
			return nil, err
		}
		wirings = append(wirings, w)
	}
	return wirings, nil
}

func wire(p *policy.Policy) (*wiring, error) {
	w := &wiring{Policy: p, openers: map[string]string{}}
	w.need("guard", "serve")
	for i := range p.Tools {
		tool := &p.Tools[i]
		if !p.EverLive(tool) {
			continue
		}
		code, err := w.wireTool(tool)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", tool.Name, err)
		}
		w.Factories = append(w.Factories, factory{Tool: tool.Name, Code: code})
	}
	w.wireOffers()
	switch {
	case p.HTTP != nil && p.HTTP.OIDC != nil:
		w.need("remote", "remote/oidc")
		w.HTTP = "remote.Serve(oidc.New)"
	case p.HTTP != nil:
		w.need("remote")
		w.HTTP = "remote.Serve(nil)"
	}
	if p.HTTP != nil && p.HTTP.State != nil {
		w.need("remote/replicas")
		w.Replicas = "replicas.Open"
	}
	if p.Telemetry {
		w.need("telemetry")
		w.Telemetry = "telemetry.Start"
	}
	w.Memory = w.memoryCommand()
	if p.UsesState() {
		w.need("history")
		w.State = "history.Start"
	}
	if slices.ContainsFunc(p.Roots, func(root policy.Root) bool { return root.History != nil }) {
		w.History = "history.Operate"
	}
	return w, nil
}

// need records that main imports these packages of the runtime.
func (w *wiring) need(packages ...string) {
	w.packages = append(w.packages, packages...)
}

// wireTool records what a tool needs, and returns the code of its factory.
func (w *wiring) wireTool(tool *policy.Tool) (string, error) {
	switch tool.Abilities().Kind {
	case policy.KindFile:
		handler := policy.FindBuiltin(tool.Builtin).Handler
		pkg, _, _ := strings.Cut(handler, ".")
		w.need(pkg)
		return "guard.Plain(" + handler + ")", nil
	case policy.KindMemory:
		return w.wireMemory(w.Policy.Root(tool.Roots[0]))
	case policy.KindHistory:
		w.need("history")
		return "history.New", nil
	case policy.KindCommand:
		return w.wireCommand(tool.Abilities()), nil
	case policy.KindUpstream:
		return w.wireUpstream(tool.Abilities()), nil
	case policy.KindHandler:
		handler := newGoTool(*tool)
		w.Handlers = append(w.Handlers, handler)
		w.need("handler")
		return "own.Tool(call" + handler.Method + ")", nil
	}
	return "", fmt.Errorf("no code serves a tool of the kind %q", tool.Kind)
}

// wireOffers records the code that serves the resources and prompts.
func (w *wiring) wireOffers() {
	for _, tool := range w.Policy.OfferTools() {
		w.need("resources")
		w.Offers = "serve.AnswerOffers"
		code := "resources.NewResource"
		if tool.Prompt != nil {
			code = "resources.NewPrompt"
		}
		w.Factories = append(w.Factories, factory{Tool: tool.Name, Code: code})
	}
}

func (w *wiring) wireCommand(can policy.Abilities) string {
	switch {
	case can.Git:
		w.need("command/git")
		return "git.New"
	case can.Staged:
		parts := w.wireNamed(can.Exec)
		if parts == "" {
			return "named.New"
		}
		return "named.With(named.Parts{" + parts + "})"
	}
	w.need("command")
	return "command.New"
}

func (w *wiring) wireUpstream(can policy.Abilities) string {
	w.need("upstream")
	w.HasUpstreams = true
	switch {
	case can.Exec == nil:
		return "upstreams.Remote"
	case can.Staged:
		return "upstreams.Child(named.Child(named.Parts{" + w.wireNamed(can.Exec) + "}))"
	}
	w.need("command")
	return "upstreams.Child(command.NewChild)"
}

// wireNamed returns the fields of the named.Parts that a program needs, so that a server links no others.
func (w *wiring) wireNamed(exec *policy.Exec) string {
	w.need("command/named")
	var parts []string
	if len(exec.Hosts) > 0 {
		w.need("command/proxy")
		parts = append(parts, "Proxy: proxy.Open")
	}
	if len(exec.Toolchains) > 0 {
		w.need("command/toolchain")
		parts = append(parts, "Toolchains: toolchain.Find")
	}
	return strings.Join(parts, ", ")
}

func (w *wiring) wireMemory(root *policy.Root) (string, error) {
	w.need("memory")
	var opener string
	switch root.StoreKind() {
	case policy.StoreFolder:
		opener = "memory.OpenFolder"
	case policy.StoreSQLite:
		w.need("memory/sqlite")
		opener = "sqlite.Open"
	case policy.StorePostgres:
		w.need("memory/postgres")
		opener = "postgres.Open"
	case policy.StoreS3:
		w.need("memory/s3")
		opener = "s3.Open"
	default:
		return "", fmt.Errorf("no code serves the kind of store that root %q has", root.Name)
	}
	w.openers[root.Name] = opener
	return "memory.New(" + opener + ")", nil
}

// memoryCommand returns the code of --memory, or "" if no memory tool has been wired.
func (w *wiring) memoryCommand() string {
	if len(w.openers) == 0 {
		return ""
	}
	var entries []string
	for _, root := range slices.Sorted(maps.Keys(w.openers)) {
		entries = append(entries, strconv.Quote(root)+": "+w.openers[root])
	}
	return "memory.Operate(map[string]memory.Opener{" + strings.Join(entries, ", ") + "})"
}

// commandData is what the templates of a build's main package are given.
type commandData struct {
	*renderer
	*wiring
	lists toolLists
}

// Imports returns those of main.go.
func (d commandData) Imports() []string {
	var imports []string
	for _, pkg := range d.packages {
		imports = append(imports, d.Runtime+"/"+pkg)
	}
	if len(d.Handlers) > 0 {
		imports = append(imports, d.Import+"/"+handlersFolder)
	}
	if d.importsRuntime {
		imports = append(imports, versionPackage)
	}
	slices.Sort(imports)
	return slices.Compact(imports)
}

// VersionConstant returns the name that ties the code to the version of an imported runtime, or "" for a copy.
func (d commandData) VersionConstant() string {
	if !d.importsRuntime {
		return ""
	}
	return versionConstant(fenceversion.Version)
}

// Rules returns the statements that make the build's policy and return it.
func (d commandData) Rules() string {
	return policyStatements(d.Policy, d.lists)
}
