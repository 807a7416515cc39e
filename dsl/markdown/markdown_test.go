package markdown

import "testing"

func TestCode(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"plain", "*.pem", "`*.pem`"},
		{"markup", "<img> @team [a](b)", "`<img> @team [a](b)`"},
		{"letters of any script", "größe 鍵", "`größe 鍵`"},
		{"empty", "", "`  `"},
		{"a backtick at the edge", "`a", "`` `a ``"},
		{"the longest run decides", "a`b```c``", "```` a`b```c`` ````"},
		{"a space at each end", " a ", "`  a  `"},
		{"a space at one end", "a ", "`a `"},
		{"only spaces", "  ", "`  `"},
		{"line ends and tabs", "a\r\n\n# b\tc", "`a\\r\\n\\n# b\\tc`"},
		{"a terminal's escape", "\x1b[2J", "`\\u001b[2J`"},
		{"a change of direction", "a\u202eb", "`a\\u202eb`"},
		{"a space that is not the ordinary one", "a\u00a0b\u2028", "`a\\u00a0b\\u2028`"},
		{"a hidden tag", "\U000e0041", "`\\udb40\\udc41`"},
		{"invalid UTF-8", "a\x9b", "`a\ufffd`"},
		{"a command to a CI runner", "##[error]", "`##\\u005berror]`"},
		{"a bar", "a|b", "`a|b`"},
	} {
		if got := Code(tt.text); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestCell(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"a", "`a`"},
		{"a|b||", "`a\\|b\\|\\|`"},
		{"` | x |\n| y", "`` ` \\| x \\|\\n\\| y ``"},
	} {
		if got := Cell(tt.text); got != tt.want {
			t.Errorf("%q: got %s, want %s", tt.text, got, tt.want)
		}
	}
}

func TestText(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"tool read_file is new", `tool read\_file is new`},
		{"<b> *a* [b](c) @d", `\<b\> \*a\* \[b\](c) \@d`},
		{"a\n# b", `a\\u000a\# b`},
	} {
		if got := Text(tt.text); got != tt.want {
			t.Errorf("%q: got %s, want %s", tt.text, got, tt.want)
		}
	}
}
