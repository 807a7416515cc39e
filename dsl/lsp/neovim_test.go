package lsp

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var luaBlock = regexp.MustCompile("(?s)```lua\r?\n(.*?)```")

// Neovim gets its whole configuration from the manual, and runs the steps of testdata/neovim.lua.
func TestNeovimGetsEachFeature(t *testing.T) {
	if _, err := exec.LookPath("nvim"); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	setUp := luaBlock.FindStringSubmatch(contentOf(t, "../../docs/editors.md"))
	if setUp == nil {
		t.Fatal("the manual has no Lua")
	}
	home := t.TempDir()
	config := filepath.Join(home, "init.lua")
	must(t, os.WriteFile(config, []byte(setUp[1]), 0o600))
	script, err := filepath.Abs("testdata/neovim.lua")
	must(t, err)
	project := filepath.Join(t.TempDir(), "my 政策 100%")
	must(t, os.CopyFS(project, os.DirFS("testdata/project")))
	path := buildCommand(t) + string(os.PathListSeparator) + os.Getenv("PATH")

	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	defer cancel()
	nvim := exec.CommandContext(ctx, "nvim", "--headless", "-n", "-i", "NONE", "-u", config, "-l", script)
	nvim.Dir = project
	nvim.Env = append(nvim.Environ(), "PATH="+path)
	for _, folder := range []string{"CONFIG", "DATA", "STATE", "CACHE"} {
		nvim.Env = append(nvim.Env, "XDG_"+folder+"_HOME="+home)
	}
	printed, err := nvim.CombinedOutput()
	if err != nil || !strings.Contains(string(printed), "every step passed") {
		t.Fatalf("%v\n%s", err, printed)
	}
	t.Logf("%s", printed)
}
