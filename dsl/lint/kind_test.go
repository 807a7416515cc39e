package lint

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// brokenRules returns the ids of the rules that have a finding or a warning, sorted.
func brokenRules(config *dsl.Config) []string {
	report := Check(config, testSite)
	var ids []string
	for _, finding := range slices.Concat(report.Findings, report.Warnings) {
		ids = append(ids, finding.Rule)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestAToolOfAnUnknownKindIsTheWorstCase(t *testing.T) {
	// The policy lies in a root that protects it, which stops a file tool and not a command.
	source := root(`path = "."; deny = preset.secrets; protect = ["*.hcl"]`) + writeMode +
		block(`tool "read_file"`, `description = "Looks."`)
	// Claims of safety count for nothing.
	claims := policy.Claims{ReadOnly: policy.Yes}
	for name, edit := range map[string]func(*policy.Policy){
		"added": func(p *policy.Policy) {
			p.Tools = append(p.Tools, policy.Tool{
				Name:        "new",
				Kind:        "future",
				Description: "Looks.",
				Claims:      claims,
				Roots:       []string{"work"},
				Modes:       []string{"readonly", "write"},
			})
		},
		"changed": func(p *policy.Policy) {
			p.Tool("read_file").Kind = "future"
			p.Tool("read_file").Claims = claims
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := parse(t, "policy.hcl", source)
			if diff := cmp.Diff([]string{"unused-mode"}, brokenRules(config)); diff != "" {
				t.Errorf("with known kinds (-want +got):\n%s", diff)
			}
			edit(config.Builds[0].Policy)
			want := []string{"hidden-destruction", "no-sandbox", "policy-writable", "readonly-mode-writes", "startup-files-unprotected"}
			if diff := cmp.Diff(want, brokenRules(config)); diff != "" {
				t.Errorf("with an unknown kind (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAStoreOfAnUnknownKindMayHoldAnyFile(t *testing.T) {
	config := parse(t, "policy.hcl", root(`mount = "/memories"; store "sqlite" { path = "/n.db" }`)+writeMode+memory)
	if got := brokenRules(config); len(got) > 0 {
		t.Errorf("with a known store, got %v", got)
	}
	config.Builds[0].Policy.Root("work").Store.Kind = "future"
	if diff := cmp.Diff([]string{"secrets-not-denied", "startup-files-unprotected"}, brokenRules(config)); diff != "" {
		t.Errorf("with an unknown store (-want +got):\n%s", diff)
	}
}
