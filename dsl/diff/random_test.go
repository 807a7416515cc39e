package diff

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// genes are the choices that make up a policy, by name, so that to change one leaves the rest alone.
type genes struct {
	random *rand.Rand
	values map[string]int
	read   []string
}

func pick[T any](g *genes, name string, choices ...T) T {
	if _, ok := g.values[name]; !ok {
		g.values[name] = g.random.IntN(1 << 20)
	}
	g.read = append(g.read, name)
	return choices[g.values[name]%len(choices)]
}

func some(g *genes, name string, choices []string) []string {
	return slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return pick(g, name+"."+choice, true, false, false) })
}

var (
	randomFolders  = []string{"/w", "/w/d", "/w/d/e", "/x", "~/h", "."}
	randomFiles    = []string{"a.pem", "B.PEM", "a.key", "f", "d", "d/a.pem", "d/f", "d/e", "e/f", ".", "../f", "../d/f", "d/", "f/", "d/e/"}
	randomPatterns = []string{"", "", "", "", "", "", "*.pem", "a.*", "!a.pem", "/f", "d/", "d/*", "!f", "**/e/**", "[ab].PEM", "*", "!d", "!d/", "!*/"}
	randomValues   = []policy.JSON{`"a"`, `"b"`, `"ab"`, `"-a"`, `""`, `"abc"`, `"f"`, `"/x/f"`, "-1", "0", "2", "9", "0.5"}
)

func (g *genes) patterns(name string) []string {
	all := []string{pick(g, name+"1", randomPatterns...), pick(g, name+"2", randomPatterns...)}
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

func (g *genes) policy() *policy.Policy {
	g.read = nil
	p := &policy.Policy{Build: "s", Server: "s"}
	var roots []string
	suffix := pick(g, "rename", "", "2")
	for _, name := range some(g, "root", []string{"p", "q", "r"}) {
		roots = append(roots, name+suffix)
		p.Roots = append(p.Roots, policy.Root{
			Name: name + suffix, Path: pick(g, name+".path", randomFolders...), Mount: pick(g, name+".mount", "", "", "", "", "", "", "", "/w/"+name),
			Deny: g.patterns(name + ".deny"), Protect: g.patterns(name + ".protect"),
			MaxFileSize: pick[policy.Size](g, name+".size", 0, 0, 2, 30), RejectSecrets: pick(g, name+".secrets", false, true),
			History: g.history(name),
		})
		root := &p.Roots[len(p.Roots)-1]
		root.Protect = append(root.Protect, pick(g, name+".git", nil, []string{".git/"}, []string{".git/"}, []string{".git/", "!/d/.git/"})...)
	}
	someRoots := func(name string, among []string) []string {
		return slices.DeleteFunc(slices.Clone(among), func(root string) bool { return pick(g, name+root[:1], true, false, false) })
	}
	modes := append(some(g, "mode", []string{"m", "n"}), "o")
	for _, name := range modes {
		p.Modes = append(p.Modes, policy.Mode{Name: name, Write: someRoots(name+".write", roots), Exec: pick(g, name+".exec", policy.ExecOff, policy.ExecOptIn, policy.ExecOn)})
	}
	p.DefaultMode = pick(g, "default", modes...)
	for _, name := range some(g, "tool", []string{"t", "u", "v"}) {
		t := policy.Tool{
			Name: name, Roots: someRoots(name+".roots", roots), Modes: some(g, name+".modes", modes), Approval: pick(g, name+".approval", false, false, false, true),
			Builtin: pick(g, name+".kind", "read_file", "write_file", "move_file", "inspect_workspace", "create_directory", "memory", "run_command", "run_command", "undo_change", "git", "git", "", "", "", ""),
		}
		if t.Builtin == "git" {
			t.Builtin = pick(g, name+".git", "git_status", "git_diff_staged", "git_diff_unstaged", "git_add", "git_add", "git_reset", "git_create_branch", "git_checkout")
		}
		if pick(g, name+".reversed", false, true) {
			slices.Reverse(t.Roots)
		}
		if t.Builtin == "" {
			for _, param := range some(g, name+".params", []string{"x", "y"}) {
				t.Params = append(t.Params, g.param(name, param))
			}
			if pick(g, name+".command", false, true) {
				t.Exec = &policy.Exec{Program: "ls", Writes: someRoots(name+".writes", t.Roots), OptIn: pick(g, name+".opt_in", false, true)}
				for _, param := range t.Params {
					t.Exec.Args = append(t.Exec.Args, policy.Arg{Words: []policy.Word{{{Text: pick(g, name+".prefix", "", "=")}, {Param: param.Name}}}})
				}
				g.start(&t)
			} else {
				t.Handler = &policy.Handler{}
			}
		}
		if t.IsCommand() && !t.Abilities().Git && pick(g, name+".staged", true, true, false) {
			g.stage(&t, someRoots(name+".scratch", t.Roots))
		}
		p.Tools = append(p.Tools, t)
	}
	return p
}

// start chooses a command's program, and the folder in which it starts.
func (g *genes) start(t *policy.Tool) {
	t.Exec.Program = pick(g, t.Name+".program", "ls", "ls", "./bin/ls")
	switch pick(g, t.Name+".dir", "none", "root", "param", "param") {
	case "root":
		if len(t.Roots) > 0 {
			t.Exec.Dir = pick(g, t.Name+".dir.root", t.Roots...)
		}
	case "param":
		t.Params = append(t.Params, policy.Param{Name: "from", Type: policy.TypePath, Default: `"."`}, policy.Param{Name: "in", Type: policy.TypePath, Default: `"."`})
		t.Exec.DirParam = pick(g, t.Name+".dir.param", "from", "in")
	}
}

func (g *genes) history(root string) *policy.History {
	if pick(g, root+".history", false, true) {
		return nil
	}
	return &policy.History{Keep: pick[time.Duration](g, root+".keep", 1, 2), MaxSize: pick[policy.Size](g, root+".max_size", 1, 2)}
}

// stage moves a command into a named sandbox.
func (g *genes) stage(t *policy.Tool, scratch []string) {
	exec := *t.Abilities().Exec
	exec.Scratch = scratch
	exec.Sandbox = &policy.Sandbox{
		Name:      pick(g, t.Name+".sandbox", "a", "b"),
		Memory:    pick[policy.Size](g, t.Name+".memory", 1, 2),
		Processes: pick(g, t.Name+".processes", 1, 2),
		Disk:      pick[policy.Size](g, t.Name+".disk", 1, 2),
		Fallback:  pick(g, t.Name+".fallback", policy.FallbackRefuse, policy.FallbackReadOnly, policy.FallbackReadOnly, policy.FallbackBasic),
	}
	exec.Toolchains = pick(g, t.Name+".toolchains", nil, []string{"go"}, []string{"go"}, []string{"go", "node"})
	exec.Network = pick(g, t.Name+".network", false, false, false, true)
	if !exec.Network {
		exec.Hosts = pick(g, t.Name+".hosts", nil, []string{"a.example.com"}, []string{"*.example.com"}, []string{"a.example.com:443", "example.com:22"})
	}
	t.Exec = &exec
	t.ApprovesChanges = !t.Approval && pick(g, t.Name+".changes", false, false, true)
}

func (g *genes) param(tool, name string) policy.Param {
	at := tool + "." + name + "."
	p := policy.Param{
		Name: name, Type: pick(g, at+"type", policy.TypeString, policy.TypePath, policy.TypeInteger, policy.TypeNumber),
		List: pick(g, at+"list", false, false, false, true), Optional: pick(g, at+"optional", false, true), AllowDash: pick(g, at+"dash", false, true),
	}
	values := []policy.JSON{`"a"`, `"ab"`, `"/x/f"`}
	if p.Type == policy.TypeInteger || p.Type == policy.TypeNumber {
		values = []policy.JSON{"0", "2", "9"}
		p.Min = pick[policy.JSON](g, at+"min", "", "0", "2")
		p.Max = pick[policy.JSON](g, at+"max", "", "2", "9")
	} else {
		p.Pattern = pick(g, at+"pattern", "", "", "[ab]+", "a.*")
		p.NotPattern = pick(g, at+"not", "", "", "b", "^b")
		p.MaxLength = pick(g, at+"length", 0, 0, 1, 2)
	}
	if p.Type == policy.TypePath {
		p.Access = pick(g, at+"access", policy.Read, policy.Write)
	}
	invalid := func(value policy.JSON) bool { return !sample.Accepts(&p, value) }
	p.Enum = slices.DeleteFunc(slices.Clone(values[:pick(g, at+"enum", 0, 0, 0, 1, 3)]), invalid)
	if value := pick(g, at+"default", append(values, "", "", "")...); value != "" && !p.List && !invalid(value) {
		p.Default = value
	}
	return p
}

// randomPair makes a policy, and another that differs in one or two choices.
func randomPair(random *rand.Rand) (before, after *dsl.Config) {
	for {
		g := &genes{random: random, values: map[string]int{}}
		old := g.policy()
		if _, err := old.Layout(dsl.Nowhere); err != nil || len(old.Roots) == 0 || len(old.Tools) == 0 {
			continue
		}
		for range 1 + random.IntN(2) {
			g.values[g.read[random.IntN(len(g.read))]] += 1 + random.IntN(2)
		}
		now := g.policy()
		if _, err := now.Layout(dsl.Nowhere); err == nil {
			return &dsl.Config{Builds: []*dsl.Build{{Policy: old}}}, &dsl.Config{Builds: []*dsl.Build{{Policy: now}}}
		}
	}
}

func oneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// randomArgs knows nothing of what changed, and shares no code with the search for examples.
func randomArgs(random *rand.Rand, t *policy.Tool, roots []policy.Root) policy.JSON {
	var needs, members []string
	if len(t.Actions()) > 0 {
		action := oneOf(random, t.Actions())
		needs = action.Needs
		members = []string{`"command":"` + action.Name + `"`}
	}
	for _, p := range t.Parameters() {
		if needs != nil && !slices.Contains(needs, p.Name) || needs == nil && (random.IntN(12) == 0 || !p.Required() && (t.Builtin == "read_file" || random.IntN(2) == 0)) {
			continue
		}
		value := oneOf(random, randomValues[:8])
		switch {
		case p.Fills != "":
			value = oneOf(random, []policy.JSON{`"a"`, `"a"`, `"abc"`, sample.String("ASIA" + strings.Repeat("0", 16))})
		case p.Type == policy.TypeInteger || p.Type == policy.TypeNumber:
			value = oneOf(random, randomValues[8:])
		case t.Builtin == policy.GitAddBuiltin && p.List, p.Type == policy.TypePath && (t.Builtin != "" || random.IntN(2) == 0):
			root := oneOf(random, roots)
			top := oneOf(random, []string{"", root.Mount, dirOf(&root), dirOf(&root)})
			value = sample.String(policy.Join(top, oneOf(random, randomFiles)))
		}
		if p.List {
			value = "[" + value + "]"
		}
		members = append(members, `"`+p.Name+`":`+string(value))
	}
	return policy.JSON("{" + strings.Join(members, ",") + "}")
}
