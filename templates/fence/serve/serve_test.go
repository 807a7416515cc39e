package serve

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestStartUp(t *testing.T) {
	for _, tt := range []struct{ env, arg, want string }{
		{"", "--describe", "write  live"},
		{"MCP_MODE=ReadOnly", "--describe", "write  stub: write can change files"},
		{"MCP_MODE=admin", "--describe", `has no mode "admin"; its modes are readonly, write`},
		{"MCP_ALLOW_EXEC=true", "--describe", "set it to 1"},
		{"MCP_ROOTS=/srv", "--describe", "MCP_ROOTS"},
		{"", "--http", "needs an http block"},
		{"", "--verbose", "unknown flag"},
		{"", "--help", "readonly or write (default write)"},
	} {
		r := newRig(t)
		name, value, _ := strings.Cut(tt.env, "=")
		r.env[name] = value
		var said strings.Builder
		if err := r.Run(t.Context(), r.host(nil, &said, tt.arg)); err != nil {
			said.WriteString(err.Error())
		}
		if !strings.Contains(said.String(), tt.want) {
			t.Errorf("%s %s: got %s, want %s", tt.env, tt.arg, &said, tt.want)
		}
	}
}

func TestEveryRevisionListsAndCalls(t *testing.T) {
	for _, protocol := range []string{"2024-11-05", "2025-03-26", "2025-06-18", legacyProtocol, ModernProtocol} {
		r := newRig(t)
		session := r.connect(protocol, nil)
		listed, err := session.ListTools(t.Context(), &mcp.ListToolsParams{})
		must(t, err)
		if hints := listed.Tools[0].Annotations; hints.ReadOnlyHint || !*hints.DestructiveHint || *hints.OpenWorldHint {
			t.Errorf("%s: %+v", protocol, hints)
		}
		if got := r.call(session, writing("")); got != "done" || session.InitializeResult().ProtocolVersion != protocol {
			t.Errorf("%s: got %q in %s", protocol, got, session.InitializeResult().ProtocolVersion)
		}
	}
}

func TestANestedRootIsDescribedAsItsOuterRootLeavesIt(t *testing.T) {
	for access, outer := range map[string]policy.Root{
		"writable":  {},
		"read-only": {Protect: []string{"vendor/"}},
		"denied":    {Deny: []string{"vendor/"}},
	} {
		r := newRig(t)
		inner := filepath.Join(r.root, "vendor")
		must(t, os.Mkdir(inner, 0o755))
		outer.Name = "work"
		outer.Path = r.root
		r.Policy.Roots = []policy.Root{outer, {Name: "vendor", Path: inner}}
		r.Policy.Modes[1].Write = []string{"work", "vendor"}
		var said, logged strings.Builder
		host := r.host(nil, &said, "--describe")
		host.Stderr = &logged
		must(t, r.Run(t.Context(), host))

		if !regexp.MustCompile(`\n  vendor +` + access + ` `).MatchString(said.String()) {
			t.Errorf("want vendor to be %s:\n%s", access, &said)
		}
		restricted := access != "writable"
		if strings.Contains(said.String(), `"vendor/"`) != restricted || strings.Contains(logged.String(), "root=vendor") != restricted {
			t.Errorf("%s: it said\n%s\nand logged %s", access, &said, &logged)
		}
	}
}
