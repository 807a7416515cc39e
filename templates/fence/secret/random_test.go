package secret

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

// The alphabet is small, so that values overlap often. It shares nothing with markers and fillers.
var alphabet = []string{"X", "Y", "X", "Y", `"`, `\`, "/", "<", "é", "😀", "%"}

func randomText(random *rand.Rand, length int) string {
	var text strings.Builder
	for range length {
		text.WriteString(alphabet[random.IntN(len(alphabet))])
	}
	return text.String()
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func marshalled(text string) string {
	encoded, _ := json.Marshal(text) // a string can always be encoded
	return unquoted(string(encoded))
}

var spellers = []func(string) string{
	func(text string) string { return text },
	func(text string) string { return unquoted(strconv.Quote(text)) },
	func(text string) string { return marshalled(marshalled(text)) },
	func(text string) string { return unquoted(strconv.Quote(marshalled(text))) },
	marshalled,
	url.QueryEscape,
	url.PathEscape,
}

func TestRandomValues(t *testing.T) {
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		values := []string{randomText(random, 2+random.IntN(5)), randomText(random, 2+random.IntN(5))}
		s := New(map[string]string{"a": values[0], "b": values[1]})
		fail := func(format string, args ...any) {
			t.Helper()
			t.Fatalf("seed %d, values %q: %s", seed, values, fmt.Sprintf(format, args...))
		}

		// Nothing is left of a value in any spelling, wherever the text is cut.
		spelled := ";" + spellers[random.IntN(len(spellers))](values[0]) + ";"
		cut := random.IntN(len(spelled) + 1)
		for _, blanked := range []string{s.Blank(spelled), s.BlankCut(spelled[:cut]), s.BlankPart(spelled, cut, len(spelled))} {
			if strings.NewReplacer("[secret a]", "", "[secret b]", "", ";", "").Replace(blanked) != "" {
				fail("%q, cut at %d, became %q", spelled, cut, blanked)
			}
		}

		text := randomText(random, 20) + values[0] + randomText(random, 3) + values[1] + randomText(random, 20)
		blanked := s.Blank(text)
		if strings.Contains(blanked, values[0]) || strings.Contains(blanked, values[1]) || s.Blank(blanked) != blanked {
			fail("%q became %q", text, blanked)
		}
		if streamed := inRandomWrites(t, random, s, text); streamed != blanked {
			fail("%q became %q in a stream, and %q at once", text, streamed, blanked)
		}
		var decoded map[string][]string
		escaped := escapedAtRandom(random, text)
		err := json.Unmarshal(s.BlankJSON([]byte("{"+escaped+":["+escaped+"]}")), &decoded)
		if err != nil || len(decoded[blanked]) != 1 || decoded[blanked][0] != blanked {
			fail("%s became %q (%v), want %q", escaped, decoded, err, blanked)
		}
	}
}

func inRandomWrites(t *testing.T, random *rand.Rand, s *Set, text string) string {
	var out strings.Builder
	w := s.Writer(&out)
	for text != "" {
		length := min(random.IntN(6), len(text))
		_, err := io.WriteString(w, text[:length])
		must(t, err)
		text = text[length:]
	}
	must(t, w.Close())
	return out.String()
}

// escapedAtRandom returns a JSON string in which any character may be written with \u.
func escapedAtRandom(random *rand.Rand, text string) string {
	var escaped strings.Builder
	for _, character := range text {
		if random.IntN(2) == 0 {
			escaped.WriteString(marshalled(string(character)))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, character) {
			fmt.Fprintf(&escaped, `\u%04X`, unit)
		}
	}
	return `"` + escaped.String() + `"`
}
