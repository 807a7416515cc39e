package generator

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// wiring is what the Go templates know of one build.
type wiring struct {
	*renderer
	Policy    *policy.Policy
	Factories []factory
	// Handlers are the tools in Go that some mode makes live.
	Handlers []goTool
	// HTTP is the code of the network transport, if there is one.
	HTTP string
	// packages are those of the runtime that main imports.
	packages []string
}

// factory is the code of a tool's guard.Factory.
type factory struct{ Tool, Code string }

func wire(p *policy.Policy, r *renderer) wiring {
	w := wiring{renderer: r, Policy: p, packages: []string{"guard", "serve"}}
	for i := range p.Tools {
		if tool := &p.Tools[i]; p.EverLive(tool) {
			w.Factories = append(w.Factories, factory{tool.Name, w.factoryOf(tool)})
		}
	}
	switch {
	case p.HTTP != nil && p.HTTP.OIDC != nil:
		w.HTTP = w.using("remote.Serve(oidc.New)", "remote", "remote/oidc")
	case p.HTTP != nil:
		w.HTTP = w.using("remote.Serve(nil)", "remote")
	}
	return w
}

func (w *wiring) using(code string, packages ...string) string {
	w.packages = append(w.packages, packages...)
	return code
}

func (w *wiring) factoryOf(tool *policy.Tool) string {
	switch {
	case tool.Handler != nil:
		w.Handlers = append(w.Handlers, newGoTool(*tool))
		return w.using("own.Tool(call"+w.Handlers[len(w.Handlers)-1].Method+")", "handler")
	case tool.IsCommand():
		return w.using("command.New", "command")
	case tool.Builtin != policy.MemoryBuiltin:
		handler := policy.FindBuiltin(tool.Builtin).Handler
		pkg, _, _ := strings.Cut(handler, ".")
		return w.using("guard.Plain("+handler+")", pkg)
	}
	switch store := w.Policy.Root(tool.Roots[0]).Store; {
	case store == nil:
		return w.using("memory.New(memory.OpenFolder)", "memory")
	case store.SQLitePath != "":
		return w.using("memory.New(sqlite.Open)", "memory", "memory/sqlite")
	}
	return w.using("memory.New(postgres.Open)", "memory", "memory/postgres")
}

// Imports returns those of main.
func (w wiring) Imports() []string {
	var imports []string
	for _, pkg := range w.packages {
		imports = append(imports, w.Runtime+"/"+pkg)
	}
	if len(w.Handlers) > 0 {
		imports = append(imports, w.Import+"/"+handlersFolder)
	}
	slices.Sort(imports)
	return slices.Compact(imports)
}
