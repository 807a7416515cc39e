package generator

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/generator/suite"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// upstreamsConfig has a child for each call, a lasting one, and an upstream over HTTP.
func upstreamsConfig(t testing.TB) *dsl.Config {
	t.Helper()
	config, err := dsl.Load("suite/testdata/upstreams")
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// forbidUpstreams is the factory of every upstream's tool. It keeps the server from starting.
func forbidUpstreams(context.Context, guard.Setup) (guard.Handler, error) {
	return nil, errors.New("the suite must not set up an upstream")
}

// weakenings each take one check from the server, but not from the suite. row is in the name of a row that must then fail.
var weakenings = map[string]struct {
	weaken func(*policy.Policy)
	row    string
}{
	"a fixed parameter is open": {
		weaken: func(p *policy.Policy) {
			tool := p.Tool("issue")
			tool.Upstream.Fixed = nil
			tool.Params = append(tool.Params, policy.Param{Name: "owner", Default: `"acme"`})
		},
		row: "issue/owner:_fixed",
	},
	"an omitted parameter is open": {
		weaken: func(p *policy.Policy) {
			tool := p.Tool("read")
			tool.Upstream.Omitted = nil
			tool.Params = append(tool.Params, policy.Param{Name: "tail", Type: policy.TypeNumber, Optional: true})
		},
		row: "read/tail:_omitted",
	},
	"an enum is not narrowed": {
		weaken: func(p *policy.Policy) { paramOf(p, "issue", "method").Enum = nil },
		row:    "issue/method:_not_in_enum",
	},
	"the locked schema is not checked": {
		weaken: func(p *policy.Policy) { p.Tool("issue").Upstream.Tool.InputSchema = `{"type":"object"}` },
		row:    "issue/number:_against_the_locked_schema",
	},
	"a nested path is plain text": {
		weaken: func(p *policy.Policy) {
			fields := paramOf(p, "patch", "edits").Fields
			fields[slices.IndexFunc(fields, policy.Param.Writes)].Type = policy.TypeString
		},
		row: "patch/edits.file:_work:_dot-dot",
	},
	"a tool is live in every mode": {
		weaken: func(p *policy.Policy) { p.Tool("comment").Modes = []string{"readonly", "write"} },
		row:    "readonly/comment/stub",
	},
}

func paramOf(p *policy.Policy, tool, name string) *policy.Param {
	params := p.Tool(tool).Params
	return &params[slices.IndexFunc(params, func(param policy.Param) bool { return param.Name == name })]
}

// The failing suite runs in a child process, so that its failure is not this test's.
func TestSuiteFailsWhereAnUpstreamIsLessGuarded(t *testing.T) {
	t.Parallel()
	const variable = "FENCEGEN_TEST_WEAKENING"
	if name := os.Getenv(variable); name != "" {
		build := upstreamsConfig(t).Builds[0]
		tables := suite.Tables(build)
		weakenings[name].weaken(build.Policy)
		runTables(t, build.Policy, tables)
		return
	}
	for name, weakening := range weakenings {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$/^(Modes|Arguments|Escapes)$")
		child.Env = append(child.Environ(), variable+"="+name)
		printed, err := child.CombinedOutput()
		if err == nil || !strings.Contains(string(printed), weakening.row) {
			t.Errorf("where %s, want a failed row %q, got %v:\n%s", name, weakening.row, err, printed)
		}
	}
}
