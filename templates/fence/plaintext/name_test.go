package plaintext

import "testing"

func TestOrdinaryNamesStayAsTheyAre(t *testing.T) {
	for _, name := range []string{
		`a "b" \c`, `"quoted"`, "Prüfung 日本語.md", "שלום.txt", "می\u200Cخواهم", "👩\u200D👩\u200D👧.png", "❤\uFE0F", "9.41\u202FAM", "a\u00A0b",
		"🏴\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F", "ភាសា\u200Bខ្មែរ", "\uFFFD",
	} {
		if got := Printable(name); got != name {
			t.Errorf("%+q is shown as %s", name, got)
		}
	}
}

func TestMisleadingNamesAreQuoted(t *testing.T) {
	for name, want := range map[string]string{
		"a\nb":         `"a\nb"`,
		"caf\xe9":      `"caf\xe9"`,
		"é\u202Etxt":   `"é\u202etxt"`,
		"a\u2028b":     `"a\u2028b"`,
		"a\u2029b":     `"a\u2029b"`,
		"a\u0085b":     `"a\u0085b"`,
		"a\u2066b":     `"a\u2066b"`,
		"a\u200Bb":     `"a\u200bb"`,
		"\uFEFFa":      `"\ufeffa"`,
		"a\U000E0041b": `"a\U000e0041b"`,
		`"a\nb"`:       `"\"a\\nb\""`,
	} {
		if got := Printable(name); got != want {
			t.Errorf("%+q: got %s, want %s", name, got, want)
		}
	}
}
