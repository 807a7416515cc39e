package dsl

import (
	"runtime"
	"strings"
)

// withSlashes writes the quoted host paths in an explanation as every system but Windows does.
func withSlashes(text string) string {
	if runtime.GOOS != "windows" {
		return text
	}
	return strings.ReplaceAll(text, `\\`, "/")
}
