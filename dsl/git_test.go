package dsl

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAnExecBlockConfiguresAGitBuiltin(t *testing.T) {
	config, err := parseText(`server "s" {}
root "work" {
  path    = "/work"
  protect = [".git/"]
}
mode "readonly" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "save" {
  builtin = "git_commit"
  exec {
    env        = { GIT_AUTHOR_NAME = "Agent" }
    pass_env   = ["TZ"]
    read_paths = ["/objects"]
    opt_in     = true
    sandbox    = true
    timeout    = "7s"
  }
}`)
	if err != nil {
		t.Fatal(err)
	}
	tool := config.Builds[0].Policy.Tool("save")
	want := &policy.Exec{
		Program:       "git",
		WritesGranted: true,
		OKExit:        []int{0},
		Env:           []string{"GIT_AUTHOR_NAME=Agent"},
		PassEnv:       []string{"TZ"},
		ReadPaths:     []string{"/objects"},
		OptIn:         true,
	}
	if diff := cmp.Diff(want, tool.Exec); diff != "" {
		t.Error(diff)
	}
	if !tool.Abilities().Git || tool.Timeout != 7*time.Second {
		t.Errorf("got %+v with a timeout of %s", tool.Abilities(), tool.Timeout)
	}
	if builtin := policy.FindBuiltin(policy.GitCommitBuiltin).Exec; builtin.OptIn || builtin.Env != nil {
		t.Errorf("the block changed the built-in itself: %+v", builtin)
	}
}

// The root is writable and does not protect .git/, which only a git built-in needs.
func TestAToolWithAnArgvIsNoGitBuiltin(t *testing.T) {
	tool := policyWith(t, `tool "git_log" {;description = "d";exec {;argv = ["git", "log", "-3"];dir = root.work;};}`).Tool("git_log")
	if can := tool.Abilities(); can.Git || can.BuiltIn || len(tool.Parameters()) > 0 {
		t.Errorf("got %+v, with parameters %v", can, tool.Parameters())
	}
	if got, want := tool.Exec.String(), `["git", "log", "-3"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWritableRootsMustProtectGitFolders(t *testing.T) {
	root := func(name, path, patterns string) string {
		return `root "` + name + `" {;path = "` + path + `";` + patterns + ";};"
	}
	work := func(patterns string) string { return root("work", "/work", patterns) }
	const (
		gitLog      = `tool "git_log" {};`
		protected   = `protect = [".git/"]`
		environment = `environment "dev" {};environment "prod" { modes = [mode.readonly] }`
		unprotected = `Root "work" must protect .git/`
	)
	for name, c := range map[string]struct{ blocks, writes, want string }{
		"no pattern":             {blocks: work("") + gitLog, want: unprotected},
		"protected":              {blocks: work(protected) + gitLog},
		"by the preset":          {blocks: work("protect = preset.startup_files") + gitLog},
		"denied":                 {blocks: work(`deny = [".git"]`) + gitLog},
		"only ignored":           {blocks: work(`ignore = [".git/"]`) + gitLog, want: unprotected},
		"only at the top":        {blocks: work(`protect = ["/.git/"]`) + gitLog, want: unprotected},
		"only below the top":     {blocks: work(`protect = ["*/.git/"]`) + gitLog, want: unprotected},
		"only what is inside":    {blocks: work(`protect = ["**/.git/*"]`) + gitLog, want: unprotected},
		"freed again":            {blocks: work(`protect = [".git/", "!.git/"]`) + gitLog, want: unprotected},
		"by an outer root":       {blocks: root("outer", "/", protected) + work("") + gitLog},
		"by an inner root":       {blocks: work("") + root("inner", "/work/a", protected) + gitLog, want: unprotected},
		"by a root beside it":    {blocks: work("") + root("other", "/other", protected) + gitLog, want: unprotected},
		"another is not written": {blocks: work(protected) + root("other", "/other", "") + gitLog},
		"out of the tool's roots": {
			blocks: work("") + root("other", "/other", "") + `tool "git_log" { roots = [root.other] }`,
			want:   unprotected,
		},
		"a store": {
			blocks: work(protected) + gitLog + `root "notes" {;mount = "/memories";store "sqlite" { path = "/n.db" };};tool "memory" { roots = [root.notes] }`,
			writes: ", root.notes",
		},
		"written in one environment": {blocks: work("") + gitLog + environment, want: unprotected + " (environment dev)"},
		"a disabled tool":            {blocks: work("") + `tool "git_log" { enabled = false }`},
		"after a mistake in the root": {
			blocks: work("protect = preset.startup_file") + gitLog,
			want:   `Unknown preset "startup_file"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			modes := `server "s" {};mode "readonly" { exec = "on" };mode "write" { write = [root.work` + c.writes + `] };`
			_, err := parseText(strings.ReplaceAll(modes+c.blocks, ";", "\n"))
			var summaries []string
			if invalid, ok := errors.AsType[*Error](err); ok {
				for _, problem := range invalid.Problems {
					summaries = append(summaries, problem.Summary)
				}
			}
			if got := strings.Join(summaries, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
