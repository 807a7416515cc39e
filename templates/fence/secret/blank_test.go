package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func api(value string) *Set { return New(map[string]string{"api": value}) }

func TestBlank(t *testing.T) {
	const key = "-----BEGIN-----\nMIIEvQIBADAN\nAgEAAoIBAQC7\n}"
	for _, tt := range []struct {
		name       string
		values     map[string]string
		text, want string
	}{
		{"twice in a row", map[string]string{"a": "xyz"}, "<xyzxyz>", "<[secret a][secret a]>"},
		{"one inside another", map[string]string{"a": "pass", "b": "a-password"}, "a-password pass", "[secret b] [secret a]"},
		{"one over another", map[string]string{"a": "1234", "b": "3456"}, "0123456.", "0[secret a][secret b]."},
		{"over itself", map[string]string{"a": "xyxy"}, "xyxyxy.", "[secret a]."},
		{"a part", map[string]string{"a": "hunter2"}, "hunter", "hunter"},
		{"trimmed", map[string]string{"a": " hunter2\n"}, "=hunter2;", "=[secret a];"},
		{"only white space", map[string]string{"a": "\t\t"}, "x\t\ty", "x[secret a]y"},
		{"part of a marker", map[string]string{"a": "secret"}, "[secret a] secret", "[secret a] [secret a]"},
		{"lines", map[string]string{"a": key}, "<" + key + ">", "<[secret a]>"},
		{"lines with CRLF", map[string]string{"a": key}, strings.ReplaceAll(key, "\n", "\r\n"), "[secret a]"},
		{"lines apart", map[string]string{"a": key}, "+MIIEvQIBADAN\n+AgEAAoIBAQC7\n+}", "+[secret a]\n+[secret a]\n+}"},
		{"not UTF-8", map[string]string{"a": "caf\xe9s"}, "caf\xe9s caf\uFFFDs", "[secret a] [secret a]"},
		{"missing", map[string]string{"a": ""}, "text", "text"},
	} {
		if got := New(tt.values).Blank(tt.text); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

// awkward has a character of each kind on which libraries disagree.
const awkward = "p\"a\\s/s <&>'é😀\u2028\x7f\x01\t~*!(+:@=end"

func TestBlankFindsWhatOtherLanguagesPrint(t *testing.T) {
	for program, args := range map[string][]string{
		"node": {"-e", `const v = process.argv[1], j = s => JSON.stringify(s).slice(1, -1)
			console.log([j(v), j(j(v)), encodeURIComponent(v), encodeURI(v), new URLSearchParams({v}).toString().slice(2)].join("\n"))`},
		"python3": {"-X", "utf8", "-c", "import json, sys, urllib.parse as u\nv = sys.argv[1]\nj = lambda s, **k: json.dumps(s, **k)[1:-1]\n" +
			`print(j(v), j(j(v)), j(v, ensure_ascii=False), u.quote(v), u.quote_plus(v), sep="\n")`},
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
			printed, err := exec.Command(program, append(args, awkward)...).Output()
			must(t, err)
			got := api(awkward).Blank(strings.ReplaceAll(string(printed), "\r\n", "\n"))
			if got != strings.Repeat("[secret api]\n", 5) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestBlankPartAndBlankCut(t *testing.T) {
	s := api("hunter2")
	const text = "a hunter2 b"
	for _, tt := range []struct {
		start, end int
		want       string
	}{{0, 2, "a "}, {0, 3, "a [secret api]"}, {4, 6, "[secret api]"}, {8, 11, "[secret api] b"}, {9, 11, " b"}} {
		if got := s.BlankPart(text, tt.start, tt.end); got != tt.want {
			t.Errorf("%d to %d: got %q, want %q", tt.start, tt.end, got, tt.want)
		}
	}
	if got := s.BlankCut("hunter2, hunt"); got != "[secret api], " {
		t.Errorf("got %q", got)
	}
}

func TestBlankJSON(t *testing.T) {
	s := New(map[string]string{"api": "hunter2", "pin": "734519", "odd": `a"b\é`})
	for text, want := range map[string]string{
		`{"a" : "x hunter2 <y>", "b":[1.50, "\u00e9"]}`: `{"a" : "x [secret api] <y>", "b":[1.50, "\u00e9"]}`,
		`{"hunter2":true}`:              `{"[secret api]":true}`,
		`["\u0068unt\u0065r2\n"]`:       `["[secret api]\n"]`,
		`[734519,-17345190.5,7]`:        `["[secret pin]","-1[secret pin]0.5",7]`,
		`"a\u0022b\u005C\u00E9"`:        `"[secret odd]"`,
		`"{\"k\":\"a\\\"b\\\\é\"}"`:     `"{\"k\":\"[secret odd]\"}"`,
		`["\\","\"hunter2\"","\u7345"]`: `["\\","\"[secret api]\"","\u7345"]`,
		// The bytes spell a value here, and the string does not.
		`"\u734519"`: `"\u734519"`,
	} {
		if got := string(s.BlankJSON([]byte(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// largeResult returns 64KiB of JSON, with the escapes that source code needs.
func largeResult(t testing.TB) []byte {
	line := "\tif token := get(\"key\"); a < b && ok {\n"
	encoded, err := json.Marshal(map[string]string{"text": strings.Repeat(line, 1024)})
	must(t, err)
	return encoded
}

func TestJSONWithNoSecretIsNeitherDecodedNorCopied(t *testing.T) {
	s := api("ghp_16C7e42F292c6912E7710c838347Ae178B4a")
	result := largeResult(t)
	allocations := testing.AllocsPerRun(10, func() {
		if got := s.BlankJSON(result); &got[0] != &result[0] {
			t.Error("the result was copied")
		}
	})
	if allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkBlankJSON(b *testing.B) {
	result := largeResult(b)
	for name, value := range map[string]string{"token": "ghp_16C7e42F292c6912E7710c838347Ae178B4a", "with a common word": "token/+/=="} {
		b.Run(name, func(b *testing.B) {
			s := api(value)
			b.SetBytes(int64(len(result)))
			for b.Loop() {
				s.BlankJSON(result)
			}
		})
	}
}

func TestWriterHoldsBackOnlyTheStartOfAValue(t *testing.T) {
	var out bytes.Buffer
	w := api("hunter2\n").Writer(&out)
	for _, step := range []struct{ written, shown string }{
		{"a line\n", "a line\n"},
		{"is hun", "is "},
		{"gry\n", "hungry\n"},
		{"hunt", ""},
		{"er2", "[secret api]"},
		{" hu", " "},
	} {
		n, err := io.WriteString(w, step.written)
		if n != len(step.written) || err != nil || out.String() != step.shown {
			t.Errorf("%q: wrote %d (%v) and showed %q, want %q", step.written, n, err, &out, step.shown)
		}
		out.Reset()
	}
	must(t, w.Close())
	if out.String() != "hu" {
		t.Errorf("Close showed %q", &out)
	}
}

func TestANilSetChangesNothing(t *testing.T) {
	var s *Set
	var out bytes.Buffer
	w := s.Writer(&out)
	fmt.Fprint(w, s.Blank("a"), s.BlankCut("b"), s.BlankPart("xcx", 1, 2), string(s.BlankJSON([]byte("1"))))
	must(t, w.Close())
	if _, isSet := s.Value("api"); isSet || out.String() != "abc1" || s.Files() != nil {
		t.Errorf("got %q", &out)
	}
}

func TestErrorsAndSetsPrintNoValue(t *testing.T) {
	s := api("hunter2")
	err := s.BlankError(fmt.Errorf("hunter2: %w", io.EOF))
	if got := fmt.Sprintf("%v; %+v", err, s); got != "[secret api]: EOF; secrets api" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", got)
	}
}
