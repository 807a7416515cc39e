package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestShellWordSurvivesTheShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a sh on Windows splits its own command line by other rules")
	}
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	for _, word := range []string{"/srv/bin/notes", "/my tools/it's", `{"a": "$HOME\n"}`, "a;b", "*", "~", "~/x", ""} {
		if got, err := exec.Command("sh", "-c", "printf '[%s]' "+shellWord(word)).Output(); err != nil || string(got) != "["+word+"]" {
			t.Errorf("%q arrives as %q (%v)", word, got, err)
		}
	}
}

var windowsPaths = []struct{ path, quoted string }{
	{`C:\bin\notes.exe`, `'{\"command\":\"C:\\bin\\notes.exe\"}'`},
	{`C:\Program Files (x86)\a`, `'{\"command\":\"C:\\Program\u0020Files\u0020\u0028x86\u0029\\a\"}'`},
	{`C:\R&D\%PATH%^!`, `'{\"command\":\"C:\\R\u0026D\\\u0025PATH\u0025\u005e\u0021\"}'`},
	{"C:\\Ann's ‘日本’\u3000$x`", `'{\"command\":\"C:\\Ann\u0027s\u0020\u2018日本\u2019\u3000$x` + "`" + `\"}'`},
	{`D:\`, `'{\"command\":\"D:\\\\\"}'`},
}

func TestPowerShellQuoting(t *testing.T) {
	for _, c := range windowsPaths {
		if got := powerShellJSON(jsonObject(map[string]string{"command": c.path})); got != c.quoted {
			t.Errorf("%s is quoted as %s, want %s", c.path, got, c.quoted)
		}
	}
}

// On any system, PowerShell's legacy mode builds and splits a command line as Windows does for a batch file.
func TestJSONSurvivesPowerShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script needs printf, and one on Windows splits its command line by other rules")
	}
	if _, err := exec.LookPath("pwsh"); err != nil {
		t.Skip("needs pwsh")
	}
	script := "$PSNativeCommandArgumentPassing = 'Legacy'\n"
	for _, c := range windowsPaths {
		script += "printf '%s\\n' " + powerShellJSON(jsonObject(map[string]string{"command": c.path})) + "\n"
	}
	pwsh := exec.CommandContext(t.Context(), "pwsh", "-NoProfile", "-Command", script)
	pwsh.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	printed, err := pwsh.Output()
	arguments := strings.Split(strings.TrimSpace(string(printed)), "\n")
	if err != nil || len(arguments) != len(windowsPaths) {
		t.Fatalf("%v\n%s", err, printed)
	}
	for i, c := range windowsPaths {
		var entry struct{ Command string }
		if err := json.Unmarshal([]byte(arguments[i]), &entry); err != nil || entry.Command != c.path {
			t.Errorf("%s arrives as %s (%v)", c.path, arguments[i], err)
		}
	}
}
