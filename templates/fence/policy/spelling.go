package policy

import (
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

const (
	// MaxPathLength is the longest path, in bytes, that a call may send.
	MaxPathLength = 4096
	// MaxDepth is the most elements that a path may have below its root. The cost of checking one grows with their square.
	MaxDepth = 128
)

// spellingProblem says what is wrong with the text of a path, or returns "".
func spellingProblem(path string) string {
	switch {
	case path == "":
		return "is empty"
	case len(path) > MaxPathLength:
		return fmt.Sprintf("is longer than %d bytes", MaxPathLength)
	case strings.Contains(path, "\x00"):
		return "holds a NUL character"
	case hidesParent(path):
		return `hides ".." behind a backslash or percent-encoding`
	}
	return ""
}

// hidesParent reports whether the path has a ".." that only another program would see: one
// that decodes "%2e" or splits at a backslash. The server itself uses the path as it was sent.
func hidesParent(path string) bool {
	if !strings.ContainsAny(path, `\%`) {
		return false
	}
	for element := range strings.SplitSeq(path, "/") {
		parts := strings.FieldsFunc(percentDecode(element), func(r rune) bool { return r == '/' || r == '\\' })
		if element != ".." && slices.Contains(parts, "..") {
			return true
		}
	}
	return false
}

// percentDecode differs from url.PathUnescape in going on past a stray "%",
// which would otherwise shield the rest of the text.
func percentDecode(text string) string {
	var decoded []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if b, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				decoded = append(decoded, b...)
				i += 2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return string(decoded)
}

// isWindowsAlias reports whether Windows may take the name for another one: a
// stream ("a::$DATA"), a short name ("CONFIG~1.YAM"), or a trailing dot or space.
func isWindowsAlias(name string) bool {
	if runtime.GOOS != "windows" {
		return false
	}
	stem, _, _ := strings.Cut(name, ".")
	unnumbered := strings.TrimRight(stem, "0123456789")
	isShortName := len(stem) <= 8 && unnumbered != stem && strings.HasSuffix(unnumbered, "~")
	isStream := strings.Contains(name, ":")
	endsInDotOrSpace := strings.TrimRight(name, ". ") != name
	return isShortName || isStream || endsInDotOrSpace
}
