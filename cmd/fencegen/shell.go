package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:=+@%,-]+$`)

// shellWord quotes text for a POSIX shell, where it needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var (
	// specialToWindows matches the characters that PowerShell or cmd.exe would interpret.
	// They include curly quotes, at which PowerShell also ends a string.
	specialToWindows = regexp.MustCompile(`[\p{Z}\x{85}'‘’‚‛&|<>^%!()]`)
	doubleQuote      = regexp.MustCompile(`(\\*)"`)
)

// powerShellJSON quotes valid JSON as an argument of a batch file, which "code" is on Windows.
//
// Every version of PowerShell hands such an argument to cmd.exe unchanged, and the program then strips
// bare double quotes. So each double quote gets a backslash, and the backslashes before it are doubled.
// Versions differ in how they pass spaces, so those and the other special characters become JSON escapes.
func powerShellJSON(text string) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(text)) // it fails only on invalid JSON
	escaped := specialToWindows.ReplaceAllStringFunc(compact.String(), func(character string) string {
		return fmt.Sprintf(`\u%04x`, []rune(character)[0])
	})
	return "'" + doubleQuote.ReplaceAllString(escaped, `$1$1\"`) + "'"
}

// commandOn returns the command line of a subcommand for the policy at a path.
func commandOn(subcommand, path string) string {
	if path == "." {
		return "fencegen " + subcommand
	}
	return "fencegen " + subcommand + " " + shellWord(path)
}
