package serve

import (
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAToolOfAnUnknownKindIsAStubThatIsNotReadOnly(t *testing.T) {
	for _, mode := range []string{"readonly", "write"} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t)
			r.env[policy.ModeEnv] = mode
			// With everything else granted, the kind is the only reason to refuse the tool in write mode.
			r.env[policy.AllowExecEnv] = "1"
			r.Policy.Mode(mode).Exec = policy.ExecOptIn
			r.Policy.Tools[0].Kind = "webhook"
			r.Policy.Tools[0].Claims.ReadOnly = policy.Yes
			session := r.connect(legacyProtocol, nil)

			listed, err := session.ListTools(t.Context(), &mcp.ListToolsParams{})
			must(t, err)
			if len(listed.Tools) != 1 {
				t.Fatalf("%d tools are listed, want 1", len(listed.Tools))
			}
			const cause = "a kind that this server does not know"
			tool := listed.Tools[0]
			if !strings.Contains(tool.Description, cause) {
				t.Errorf("the description is not a stub's: %s", tool.Description)
			}
			hints := tool.Annotations
			if hints.ReadOnlyHint || !*hints.DestructiveHint || !*hints.OpenWorldHint {
				t.Errorf("the hints are not the worst case: %+v", hints)
			}

			reply := r.call(session, writing(""))
			if !strings.HasPrefix(reply, "Refused (mode)") || !strings.Contains(reply, cause) {
				t.Errorf("got %q, want a refusal", reply)
			}
			if r.ran.Load() > 0 {
				t.Error("the call reached the handler")
			}
		})
	}
}

func TestAStoreOfAnUnknownKindStopsTheStart(t *testing.T) {
	for _, kind := range []policy.StoreKind{policy.StorePostgres, "tape"} {
		for _, args := range [][]string{nil, {"--describe"}} {
			r := newRig(t)
			notes := policy.Root{Name: "notes", Mount: "/notes", Store: &policy.Store{Kind: kind, PostgresDSNEnv: "DSN"}}
			r.Policy.Roots = append(r.Policy.Roots, notes)

			err := r.Run(t.Context(), r.host(strings.NewReader(""), io.Discard, args...))
			if kind == policy.StorePostgres {
				must(t, err)
			} else if err == nil || !strings.Contains(err.Error(), `root "notes"`) {
				t.Errorf("with arguments %v: got %v, want an error about the root", args, err)
			}
		}
	}
}
