package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// token shares no character with any other text of these tests, so that each part of it can be found.
const token = "QWXZJQWXZJ0QWXZJQWXZJ"

// giveSecret declares the secret "api", and gives it to the command as TOKEN.
func (w *world) giveSecret(exec *policy.Exec) {
	w.policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}}
	w.env["API"] = token
	exec.SecretEnv = []policy.SecretVariable{{Name: "TOKEN", Secret: "api"}}
}

func TestACommandGetsItsSecret(t *testing.T) {
	w := newWorld(t)
	w.giveSecret(w.declare("sh", "-c", `echo "${#TOKEN} $TOKEN ${API:-unset}"; printf %.5s "$TOKEN" >&2; printf %s "${TOKEN#?????}" >&2`))
	expect(t, w.call(), "Exit status 0.", "stdout:\n21 [secret api] unset\nstderr:\n[secret api]")
}

func TestNoPartOfASecretIsLeftAtACut(t *testing.T) {
	w := newWorld(t)
	w.giveSecret(w.declare("sh", "-c", `for i in $(seq 2000); do printf %s "$TOKEN"; done`))
	for extra := range policy.Size(3) {
		w.rules.MaxResult = policy.KiB + 6*extra
		result := w.call()
		expect(t, result, "Exit status 0.", "[secret api]", "[Cut: ")
		if strings.ContainsAny(result.Text, "QWXZJ") {
			t.Errorf("got %q", result.Text)
		}
	}
}

func TestAProgramInARootGetsNoSecret(t *testing.T) {
	for name, program := range map[string]string{
		"by its path":      "work/tool",
		"through a link":   "outside/link",
		"by a link inside": "work/link",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.policy.Modes[0].Write = nil
			must(t, os.Symlink(w.write("work/tool", "#!/bin/sh\n"), filepath.Join(w.top, "outside/link")))
			must(t, os.Symlink(w.write("outside/tool", "#!/bin/sh\n"), filepath.Join(w.work, "link")))
			exec := w.declare(filepath.Join(w.top, program))
			expect(t, w.call(), "Exit status 0.")
			w.giveSecret(exec)
			if w.tool().Refusal == nil {
				t.Error("the tool is live")
			}
			expect(t, w.call(), "Refused (secret): tool would give a secret to", "inside a root")
			exec.SecretEnv = nil
			exec.PassEnv = []string{"API"}
			expect(t, w.call(), "Refused (secret)")
		})
	}
}

func TestAProgramThatHasMovedIntoARootGetsNoSecret(t *testing.T) {
	w := newWorld(t)
	program := w.write("outside/tool", "#!/bin/sh\n")
	exec := w.declare(program)
	exec.Unsandboxed = true
	w.giveSecret(exec)
	tool := w.tool()
	expect(t, tool.Call(t.Context(), noArguments), "Exit status 0.")
	must(t, os.Remove(program))
	must(t, os.Symlink(w.write("work/tool", "#!/bin/sh\n"), program))
	expect(t, tool.Call(t.Context(), noArguments), "Refused (secret)")
}

func TestTheShellGetsNoSecret(t *testing.T) {
	w := newWorld(t)
	shell := *policy.FindBuiltin(policy.ShellBuiltin).Exec
	w.rules.Exec = &shell
	w.giveSecret(&shell)
	expect(t, w.shell("true"), "Refused (secret)", "whatever it is told to run")
	shell.SecretEnv = nil
	expect(t, w.shell(`echo "${API:-unset}"`), "Exit status 0.", "unset")
}

func TestASecretsFileIsLeftOutOfTheSystemsFolders(t *testing.T) {
	// Any small text file of the system will do.
	const file = "/usr/lib/os-release"
	w := newWorld(t)
	w.declare("cat", file)
	if result := w.call(); result.IsError {
		unavailable(t, "commands cannot read %s here: %s", file, result.Text)
	}
	w.policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}}
	w.env["API_FILE"] = file
	expect(t, w.call(), "Error: exit status 1.", "Permission denied")
}
