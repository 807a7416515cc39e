package command

import (
	"runtime"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestReplyNamesWhatTheSandboxStopped(t *testing.T) {
	for _, tt := range []struct {
		line string
		// cause is part of the one line that starts "Sandbox: ".
		cause string
		// advice is the only setting that the log may name, if any.
		advice string
	}{
		{line: "cat ../outside/file", cause: "outside the folders", advice: "read_paths"},
		{line: "cat ../outside/file | wc -l", cause: "outside the folders", advice: "read_paths"},
		{line: "cat sub/.env", cause: "the policy denies"},
		{line: "echo x >new", cause: "but not change it", advice: "writes"},
		{line: "rm notes.txt", cause: "but not change it", advice: "writes"},
		{line: "cat /proc/self/stat", cause: "no access to /proc"},
		{line: `echo >~/a; chmod +x ~/a`, cause: "mode, owner or times", advice: "writes"},
		{line: `echo >~/a; ~/a`, cause: "mode, owner or times", advice: "writes"},
		{line: "setsid -w true", cause: "one group"},
		{line: "kill 0", cause: "one group"},
		{line: "kill -TERM -$$", cause: "one group"},
		{line: "installed", cause: "is installed, but", advice: "read_paths"},
	} {
		t.Run(tt.line, func(t *testing.T) {
			w := newWorld(t)
			w.write("bin/installed", "#!/bin/sh\n")
			w.env["PATH"] += ":" + w.top + "/bin"
			w.declare("sh", "-c", tt.line)
			got := w.call().Text
			_, note, _ := strings.Cut(got, "\nSandbox: ")
			if !strings.Contains(note, tt.cause) || strings.Contains(note, "\n") {
				t.Errorf("got %q, want one last line with %q", got, tt.cause)
			}
			for _, setting := range []string{"read_paths", "writes", "network = true"} {
				_, hint, _ := strings.Cut(w.log.String(), "hint=")
				if strings.Contains(hint, setting) != (setting == tt.advice) {
					t.Errorf("the hint is %q, want advice of %q alone", hint, tt.advice)
				}
			}
		})
	}
}

func TestOrdinaryFailureIsNotBlamedOnTheSandbox(t *testing.T) {
	w := newWorld(t)
	for _, line := range []string{
		"exit 3", "cat missing", "no-such-program", "echo Permission denied",
		"chmod -x notes.txt; ./notes.txt", "chmod 0 sub/.env; cat sub/.env",
	} {
		if got := w.shell(line); strings.Contains(got.Text, "Sandbox: ") {
			t.Errorf("%s: got %q", line, got.Text)
		}
	}
	w.declare("sh", "-c", "echo cat: /x: Permission denied >&2; exit 1").Unsandboxed = true
	if got := w.call(); strings.Contains(got.Text, "Sandbox: ") {
		t.Errorf("with no sandbox: got %q", got.Text)
	}
}

func TestSandboxLineFitsInTheResultAndHidesAMount(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots[0].Mount = "/project"
	w.declare("sh", "-c", `seq 9000; cat "$PWD/.env"`)
	got := w.call()
	expect(t, got, "Error: ", "cat: /project/.env", "\nSandbox: the command was refused a file that the policy denies")
	if len(got.Text) > int(w.rules.MaxResult) || !strings.HasSuffix(got.Text, "Leave that file out.") || strings.Contains(got.Text, w.work) {
		t.Errorf("got %d bytes: %q", len(got.Text), got.Text)
	}
}

func TestNoSettingsWithCredentialsAreGranted(t *testing.T) {
	for _, granted := range systemPaths(false, nil) {
		for _, private := range []string{
			"/etc/shadow", "/etc/npmrc", "/etc/pip.conf", "/etc/environment", "/etc/maven/settings.xml", "/etc/ssl/private",
			"/etc/ssl/certs/server.pem", "/etc/pki/tls/certs/localhost.pem", "/etc/java-17-openjdk/management", "/etc/java-17-openjdk/net.properties",
		} {
			if policy.Contains(granted, private) {
				t.Errorf("%s grants %s", granted, private)
			}
		}
	}
}

func TestRootInEtcIsLeftToItsOwnRules(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no /etc, and no sandbox to grant it to")
	}
	root := policy.Place{Root: &policy.Root{}, Dir: "/etc"}
	for _, granted := range systemPaths(true, []policy.Place{root}) {
		if policy.Contains("/etc", granted) {
			t.Errorf("%s is granted", granted)
		}
	}
}
