package dsl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

const everyday = `server "s" {
  instructions = <<-TEXT
    読んでから答える。
    Second line.
  TEXT
}
root "work" { path = "~/work" }
tool "read_file" {}
`

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	want, err := parseText(everyday)
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(everyday, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, text := range map[string]string{"BOM": "\uFEFF" + everyday, "CRLF": crlf, "UTF-16": utf16, "no final newline": strings.TrimSpace(everyday)} {
		got, err := parseText(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want.Builds[0].Policy, got.Builds[0].Policy); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnotherEncodingIsNamed(t *testing.T) {
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String(everyday)
	unmarked, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(everyday)
	for _, text := range []string{shiftJIS, unmarked, strings.ReplaceAll(everyday, "\n", "\r"), "server \"s\" { instructions = \"caf\xe9 noir\" }\n"} {
		if problems := problemsOf(t, text); !strings.Contains(problems[0].Detail, "UTF-8") {
			t.Errorf("%.30q: got %v", text, problems)
		}
	}
}

func TestAFolderMergesItsPolicyFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"Policy.HCL":       `server "s" {}`,
		"roots.policy.hcl": `root "work" { path = "~/work" }`,
		"tools.policy.hcl": `tool "read_file" { roots = [root.work] }`,
		"other.hcl":        "not a policy",
		"._a.policy.hcl":   "what macOS leaves in an archive",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	config, err := Load(dir)
	if err != nil || len(config.Sources) != 3 || config.Builds[0].Policy.Tool("read_file") == nil {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestFormatKeepsBOMAndLineEnds(t *testing.T) {
	got, err := Format([]Source{{Name: "policy.hcl", Data: []byte("\uFEFFserver \"s\" {\r\nversion=\"1\"\r\n}\r\n")}})
	if want := "\uFEFFserver \"s\" {\r\n  version = \"1\"\r\n}\r\n"; err != nil || string(got[0].Data) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
