package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// greek shares no character with any other text of these tests, so that each part of a value can be found.
const greek = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠ"

func serveWithSecret(t *testing.T, value string, files disk) server {
	secrets := secret.New(map[string]string{"api": value})
	return serveSecrets(t, confine.Host{}, 2*policy.KiB, secrets, guarded(files.create(t)))
}

func (s server) expectNoPart(format string, args ...any) string {
	s.t.Helper()
	call := fmt.Sprintf(format, args...)
	text := s.call(call)
	if strings.ContainsAny(text, greek) || strings.HasPrefix(text, "Refused") {
		s.t.Fatalf("%s: %q", call, text)
	}
	return text
}

func TestNoCutSplitsASecret(t *testing.T) {
	// One value is longer than an excerpt and what a search reads around that.
	for _, value := range []string{greek, greek + strings.Repeat("Α", 1500) + "Β"} {
		// Every cut falls into a value, at one of the offsets.
		for offset := 0; offset < len(greek); offset += 7 {
			repeated := strings.Repeat(value, 6000/len(value)+1)
			line := strings.Repeat(".", offset) + repeated + "needle" + strings.Repeat(".", offset) + repeated
			wide, err := plaintext.UTF16LE.Encode(t.Context(), []byte(line))
			must(t, err)
			s := serveWithSecret(t, value, disk{
				"a":    line + "\nthe last line\n",
				"wide": string(wide),
				"long": line + strings.Repeat(".", blockSize) + "\nthe last line\n",
			})
			for _, name := range []string{"a", "wide", "long"} {
				like(t, s.expectNoPart(`read_text_file "path":%q`, name), "…[secret api]…Continue with byteOffset=…")
				like(t, s.expectNoPart(`read_text_file "path":%q,"byteOffset":%d`, name, offset+4), "[secret api]…")
				like(t, s.expectNoPart(`search_text "path":%q,"pattern":"needle"`, name), "…[secret api]needle…")
			}
			s.expectNoPart(`read_multiple_files "paths":["a","wide"]`)
			s.expectNoPart(`search_text "path":".","pattern":"last","context":1`)
			like(t, s.expectNoPart(`edit_file "path":"a","edits":[{"oldText":"needle","newText":"pin"}]`), "…The diff is cut…")
			like(t, s.expectNoPart(`edit_file "path":"a","edits":[{"oldText":"x\nthe last line","newText":""}]`), "Error: …")
		}
	}
}

func TestASecretInTheClosestLines(t *testing.T) {
	wanted := strings.Repeat("some words ", 44)
	s := serveWithSecret(t, greek, disk{"a": wanted + greek + "\n"})
	like(t, s.expectNoPart(`edit_file "path":"a","edits":[{"oldText":"%s!","newText":""}]`, wanted), "…words [secret api][…]")
}

func TestASecretOfSeveralLines(t *testing.T) {
	value := greek + "\n" + greek[2:] + "\nΑ"
	s := serveWithSecret(t, value, disk{"a": "first\n" + value + "\nlast\n"})
	same(t, s.call(`read_text_file "path":"a"`), "first\n[secret api]\nlast\n")
	same(t, s.call(`read_text_file "path":"a","head":2`), "first\n[secret api]")
	same(t, s.call(`read_text_file "path":"a","tail":2`), "[secret api]\nlast")
	same(t, s.call(`search_text "path":"a","pattern":"first","context":2`), "a:1:first\na-2-[secret api]\na-3-[secret api]")
}
