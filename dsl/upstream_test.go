package dsl

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const gatewayPolicy = `server "s" {}
root "docs" { path = "/docs" }
root "tmp" { path = "/scratch" }
root "other" { path = "/other" }
root "work" {
  path = "/work"
  deny = [".env"]
  history {}
}
secret "api" { env = "API_TOKEN" }
sandbox "dev" { read_paths = ["/opt"] }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
upstream "writer" {
  per_call = true
  roots    = [root.docs, root.work]
  exec {
    argv        = ["server"]
    scratch     = [root.tmp]
    writes      = [root.work]
    env         = { TOKEN = secret.api }
    sandbox     = sandbox.dev
    timeout     = "5s"
  }
}
upstream "web" {
  roots = [root.work]
  http {
    url   = "https://mcp.example.com/mcp"
    token = secret.api
  }
  param "path" {
    type   = path
    access = "write"
  }
}
upstream "child" {
  exec { argv = ["server"] }
}
upstream "reader" {
  exec { argv = ["server"] }
}
tool "write_file" {
  upstream      = upstream.writer
  upstream_tool = "save"
  modes         = [mode.write]
  approval      = "changes"
  param "text" { value = "x" }
  param "path" {
    type   = path
    access = "write"
  }
  annotations { read_only = false }
}
tool "peek" {
  upstream      = upstream.writer
  upstream_tool = "save"
  timeout       = "9s"
  param "text" { omit = true }
  annotations { read_only = true }
}
tool "save" {
  upstream = upstream.web
  modes    = [mode.write]
  annotations { read_only = false }
}
tool "later" {
  upstream = upstream.child
  enabled  = false
  annotations { read_only = true }
}
tool "search" {
  upstream = upstream.reader
  annotations { read_only = true }
}
`

func mustParseLocked(t *testing.T, text string) *Config {
	t.Helper()
	config, err := parseLocked(text, fixtureLock(t))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAnUpstreamsToolGetsItsChildAndRoots(t *testing.T) {
	p := mustParseLocked(t, gatewayPolicy).Builds[0].Policy
	writer := p.Tool("write_file")
	want := &policy.Upstream{
		Name:     "writer",
		PerCall:  true,
		Protocol: "2025-11-25",
		Tool: policy.Definition{
			Name:        "save",
			InputSchema: `{"properties":{"path":{"type":"string"},"text":{"type":"string"}},"required":["path"],"type":"object"}`,
		},
		Fixed: []policy.Constant{{Name: "text", Value: `"x"`}},
	}
	reader := p.Tool("peek")
	for _, diff := range []string{
		cmp.Diff(want, writer.Abilities().Upstream),
		cmp.Diff([]policy.Param{{Name: "path", Type: policy.TypePath, Access: policy.Write}}, writer.Params),
		cmp.Diff([]string{"work", "tmp", "docs"}, writer.Roots),
		cmp.Diff([]string{"work"}, writer.Exec.Writes),
		cmp.Diff([]string{"api"}, writer.Secrets()),
		cmp.Diff(5*time.Second, writer.Timeout),
		cmp.Diff(writer.Exec, reader.Exec, cmpopts.IgnoreFields(policy.Exec{}, "Writes")),
		cmp.Diff([]string(nil), reader.Exec.Writes),
		cmp.Diff([]string{"text"}, reader.Upstream.Omitted),
		cmp.Diff(9*time.Second, reader.Timeout),
		cmp.Diff([]string{"api"}, p.Tool("save").Secrets()),
		cmp.Diff([]string(nil), p.Tool("search").Roots),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestEveryUpstreamIsListedWithAProbe(t *testing.T) {
	config, err := ParseUnlocked([]Source{{Name: "policy.hcl", Data: []byte(gatewayPolicy)}})
	if err != nil {
		t.Fatal(err)
	}
	got := config.Builds[0].Upstreams
	want := []Upstream{
		{Name: "writer", Argv: []string{"server"}, Tools: []string{"save"}},
		{Name: "web", URL: "https://mcp.example.com/mcp", Tools: []string{"save"}},
		{Name: "child", Argv: []string{"server"}},
		{Name: "reader", Argv: []string{"server"}, Tools: []string{"search"}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Upstream{}, "Probe")); diff != "" {
		t.Fatal(diff)
	}
	for _, upstream := range got {
		can := upstream.Probe.Abilities()
		if can.Kind != policy.KindUpstream || can.ChangesRoots || upstream.Probe.Timeout == 0 {
			t.Errorf("the probe of %s is %+v", upstream.Name, upstream.Probe)
		}
	}
}

func TestAddressesOfAToolLeadToItsUpstream(t *testing.T) {
	config := mustParseLocked(t, gatewayPolicy)
	build := config.Builds[0]
	writer := build.Policy.Tool("write_file")
	for address, want := range map[string]string{
		"secret.api":                                     `secret "api"`,
		"upstream.web.http.url":                          "url ",
		"upstream.web.param.path":                        `param "path" {`,
		"tool.save.param.path.access":                    "access",
		"tool.write_file.exec.writes":                    "writes ",
		"tool.write_file.exec.network":                   "exec {",
		"tool.write_file.roots":                          "roots    = [root.docs",
		"tool.write_file.timeout":                        `timeout     = "5s"`,
		"tool.write_file.param.text.value":               `param "text" { value`,
		"tool.peek.timeout":                              `timeout       = "9s"`,
		"tool.search.roots":                              `upstream "reader"`,
		build.GrantAddress(writer, "read_paths", "/opt"): `sandbox "dev"`,
		build.GrantAddress(writer, "env", "A=b"):         "env         = {",
	} {
		if got := config.sourceLine(build.Range(address)); !strings.HasPrefix(got, want) {
			t.Errorf("%s leads to %q, want %q", address, got, want)
		}
	}
}

func TestExplainSaysWhereACallGoes(t *testing.T) {
	config := mustParseLocked(t, gatewayPolicy)
	for _, c := range []struct {
		tool, args string
		want       []string
	}{
		{tool: "write_file", args: `{"path": "a/../b"}`, want: []string{
			"asks: write_file",
			`Calls:   tool "save" of upstream writer, in a new child for each call`,
			`Sends:   {"path":"/work/b","text":"x"}`,
			`Runs:    ["server"]`,
			"Secret:  needs secret.api, from API_TOKEN or API_TOKEN_FILE",
			"Sandbox: sandbox.dev",
			"History: keeps what it replaces",
		}},
		{tool: "save", args: `{"path": "b"}`, want: []string{
			"of upstream web, at https://mcp.example.com/mcp",
			"Secret:  needs secret.api",
			"Note:    the upstream is not confined",
			"History: misses its changes to root work",
		}},
		{tool: "search", args: `{"owner": "o"}`, want: []string{"in a lasting child", `Sends:   {"owner":"o"}`, "Sandbox: the basic one"}},
		{tool: "write_file", args: `{"path": ".env"}`, want: []string{"Refused (path)", `deny = [".env"]`}},
		{tool: "write_file", args: `{"path": "a", "text": "y"}`, want: []string{"Refused (argument)"}},
		{tool: "save", args: `{"path": 1}`, want: []string{"Refused (argument)", `policy.hcl:35: param "path" {`}},
	} {
		got, err := config.Explain(config.Builds[0], Nowhere, Test{Tool: c.tool, Mode: "write", Args: policy.JSON(c.args)})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range c.want {
			if !strings.Contains(withSlashes(got.String()), want) {
				t.Errorf("%s %s lacks %q:\n%s", c.tool, c.args, want, got)
			}
		}
	}
}

func TestTestsOfAnUpstreamsTool(t *testing.T) {
	const test = `test "t" {
  tool   = tool.peek
  args   = { path = "a", text = "b" }
  expect = "refused"
  %s
}`
	problems := problemsOf(t, gatewayPolicy+strings.Replace(test, "%s", "", 1))
	if len(problems) != 1 || problems[0].Summary != `Unknown parameter "text"` {
		t.Errorf("got %v, want the omitted parameter to be unknown", problems)
	}
	config := mustParseLocked(t, gatewayPolicy+strings.Replace(test, "%s", `reason = "argument"`, 1))
	if err := config.Run(config.Builds[0], config.Builds[0].Tests[0]); err != nil {
		t.Error(err)
	}
}

func TestEndpointsThatAreAccepted(t *testing.T) {
	for _, url := range []string{"https://a.example:8443/mcp?toolsets=issues", "http://localhost:3000", "http://[::1]/mcp"} {
		if problem := endpointProblem(url); problem != "" {
			t.Errorf("%s: %s", url, problem)
		}
	}
}
