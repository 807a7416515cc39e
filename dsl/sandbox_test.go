package dsl

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// policyWith decodes the blocks, after a root and two modes that run commands. A semicolon is a line break.
func policyWith(t *testing.T, blocks string) *policy.Policy {
	t.Helper()
	const start = `server "s" {};root "work" {;path = "/work";history {};};mode "readonly" { exec = "on" };` +
		`mode "write" {;write = [root.work];exec = "on";};`
	config, err := parseText(strings.ReplaceAll(start+blocks, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return config.Builds[0].Policy
}

// commandWith is a tool named "t" with these attributes in its exec block.
func commandWith(attributes string) string {
	return `;tool "t" {;description = "d";annotations { read_only = true };exec {;argv = ["ls"];` + attributes + `;};};`
}

func TestDefaultsAreResolved(t *testing.T) {
	p := policyWith(t, `sandbox "dev" {}`+commandWith("sandbox = sandbox.dev"))
	sandbox := &policy.Sandbox{Name: "dev", Memory: 8 * policy.GiB, Processes: 1024, Disk: 10 * policy.GiB, Fallback: policy.FallbackReadOnly}
	if diff := cmp.Diff(&policy.Exec{Program: "ls", Args: []policy.Arg{}, OKExit: []int{0}, Sandbox: sandbox}, p.Tool("t").Exec); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(&policy.History{Keep: 7 * policy.Day, MaxSize: policy.GiB}, p.Root("work").History); diff != "" {
		t.Error(diff)
	}
}

func TestToolchainsAreSortedAndComeOnce(t *testing.T) {
	p := policyWith(t, `sandbox "dev" { toolchains = ["rust", "go", "rust", "node"] }`+commandWith("sandbox = sandbox.dev"))
	if diff := cmp.Diff([]string{"go", "node", "rust"}, p.Tool("t").Exec.Toolchains); diff != "" {
		t.Error(diff)
	}
	if p.Tool("t").Opaque() {
		t.Error("a toolchain's cache is an effect that the tool must declare")
	}
}

func TestDirIsARootOrAParameter(t *testing.T) {
	for _, c := range []struct{ param, dir, wantDir, wantParam string }{
		{dir: "root.work", wantDir: "work"},
		{param: `param "folder" { type = path }`, dir: "param.folder", wantParam: "folder"},
		{param: `param "folder" {;type = path;default = ".";}`, dir: `"${param.folder}"`, wantParam: "folder"},
	} {
		exec := policyWith(t, `tool "t" {;description = "d";`+c.param+`;exec {;argv = ["ls"];dir = `+c.dir+`;};}`).Tool("t").Exec
		if exec.Dir != c.wantDir || exec.DirParam != c.wantParam {
			t.Errorf("dir = %s gives root %q and parameter %q", c.dir, exec.Dir, exec.DirParam)
		}
	}
}

func TestAnExecBlockAddsToItsSandbox(t *testing.T) {
	p := policyWith(t, `sandbox "dev" {
		env         = { A = "sandbox", B = "sandbox", C = "sandbox" }
		pass_env    = ["D", "E", "F"]
		read_paths  = ["/a", "/b"]
		write_paths = ["/cache"]
	}`+commandWith(`
		sandbox     = sandbox.dev
		env         = { B = "own", D = "own" }
		pass_env    = ["C", "F"]
		read_paths  = ["/b", "/c"]
		write_paths = ["/log"]
	`)+strings.Replace(commandWith("sandbox = sandbox.dev"), `"t"`, `"other"`, 1))
	for tool, want := range map[string][][]string{
		"t":     {{"A=sandbox", "B=own", "D=own"}, {"E", "C", "F"}, {"/a", "/b", "/c"}, {"/cache", "/log"}},
		"other": {{"A=sandbox", "B=sandbox", "C=sandbox"}, {"D", "E", "F"}, {"/a", "/b"}, {"/cache"}},
	} {
		exec := p.Tool(tool).Exec
		if diff := cmp.Diff(want, [][]string{exec.Env, exec.PassEnv, exec.ReadPaths, exec.WritePaths}); diff != "" {
			t.Errorf("%s: %s", tool, diff)
		}
	}
}

func TestTheExecBlocksNetworkReplacesTheSandboxes(t *testing.T) {
	for _, c := range []struct {
		sandbox, own string
		whole        bool
		hosts        string
	}{
		{sandbox: `["A.example.", "a.example", "*.B.example:8443"]`, own: "null", hosts: "a.example *.b.example:8443"},
		{sandbox: `["a.example"]`, own: `["b.example"]`, hosts: "b.example"},
		{sandbox: `["a.example"]`, own: "false"},
		{sandbox: `["a.example"]`, own: "[]"},
		{sandbox: `["a.example"]`, own: "true", whole: true},
		{sandbox: "true", own: `["a.example"]`, hosts: "a.example"},
		{sandbox: "true", own: "[]"},
		{sandbox: `"true"`, own: "null", whole: true},
		{sandbox: "[]", own: "null"},
	} {
		p := policyWith(t, `sandbox "dev" { network = `+c.sandbox+` }`+commandWith("sandbox = sandbox.dev;network = "+c.own))
		tool := p.Tool("t")
		if tool.Exec.Network != c.whole || strings.Join(tool.Exec.Hosts, " ") != c.hosts {
			t.Errorf("%+v: got %t and %q", c, tool.Exec.Network, tool.Exec.Hosts)
		}
		if got := tool.WidestEffects().OpenWorld; got != (c.whole || c.hosts != "") {
			t.Errorf("%+v: open_world is %t", c, got)
		}
	}
}

func TestAnExecBlockWithNoArgvConfiguresTheShell(t *testing.T) {
	before := *policy.FindBuiltin(policy.ShellBuiltin).Exec
	const exec = `exec {;sandbox = sandbox.dev;scratch = [root.work];ok_exit = [0, 1];opt_in = true;timeout = "5m";};`
	p := policyWith(t, `sandbox "dev" { env = { A = "b" } };tool "run_command" {;`+exec+`};tool "sh" {;builtin = "run_command";`+exec+`}`)
	want := before
	want.Scratch = []string{"work"}
	want.Env = []string{"A=b"}
	want.OKExit = []int{0, 1}
	want.Sandbox = p.Tools[0].Exec.Sandbox
	for _, tool := range p.Tools {
		can := tool.Abilities()
		if diff := cmp.Diff(&want, can.Exec); diff != "" {
			t.Errorf("%s: %s", tool.Name, diff)
		}
		if !can.BuiltIn || !can.AlwaysStaged || tool.Timeout != 5*time.Minute {
			t.Errorf("%s: got %+v and a timeout of %s", tool.Name, can, tool.Timeout)
		}
	}
	if diff := cmp.Diff(&before, policy.FindBuiltin(policy.ShellBuiltin).Exec); diff != "" {
		t.Errorf("the built-in itself changed: %s", diff)
	}
}

func TestAToolWithAnArgvIsThePolicysOwn(t *testing.T) {
	for _, name := range []string{policy.ShellBuiltin, policy.UndoChangeBuiltin} {
		p := policyWith(t, strings.Replace(commandWith(""), `"t"`, `"`+name+`"`, 1))
		if can := p.Tool(name).Abilities(); can.BuiltIn || can.Exec.Program != "ls" {
			t.Errorf("%s: got %+v", name, can)
		}
	}
}

func TestApprovalTakesABoolOrChanges(t *testing.T) {
	for value, want := range map[string][2]bool{
		`true`:                      {true, false},
		`"true"`:                    {true, false},
		`"false"`:                   {false, false},
		`null`:                      {false, false},
		`"changes"`:                 {false, true},
		`true ? "changes" : false`:  {false, true},
		`false ? "changes" : true`:  {true, false},
		`false ? "changes" : false`: {false, false},
	} {
		p := policyWith(t, `sandbox "dev" {};tool "run_command" {;approval = `+value+`;exec { sandbox = sandbox.dev };}`)
		if got := [2]bool{p.Tools[0].Approval, p.Tools[0].ApprovesChanges}; got != want {
			t.Errorf("%s: got %v, want %v", value, got, want)
		}
	}
}

func TestOtherThingsMayStillBeNamedSandbox(t *testing.T) {
	p := policyWith(t, `variable "sandbox" { default = "false" };locals { sandbox = [for sandbox in [{ sandbox = "/s" }] : sandbox.sandbox] };`+
		`root "sandbox" { path = local.sandbox[0] };mode "sandbox" {}`+commandWith("sandbox = var.sandbox;dir = root.sandbox"))
	if exec := p.Tool("t").Exec; !exec.Unsandboxed || exec.Dir != "sandbox" || p.Root("sandbox").Path != "/s" {
		t.Errorf("got %+v", exec)
	}
}
