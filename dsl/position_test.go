package dsl

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// awkwardTexts fit in a quoted string. Each has the number of columns that it takes.
var awkwardTexts = map[string]struct {
	text    string
	columns int
}{
	"emoji":           {text: "😀", columns: 1},
	"joined emoji":    {text: "👩\u200d👩\u200d👧e\u0301", columns: 2},
	"combining marks": {text: "e\u0301q\u0307\u0323", columns: 2},
	"Hangul jamo":     {text: "\u1112\u1161\u11ab", columns: 1},
	"four bytes":      {text: "\U0002F800", columns: 1},
	"escapes":         {text: `e\u0301\U00000301\\u0301`, columns: 24},
	"tab":             {text: "\te\u0301", columns: 2},
	"long stand-ins":  {text: everyShortStandIn() + `e\u0301` + "o\u0308", columns: lastShortStandIn - firstStandIn + 9},
}

func everyShortStandIn() string {
	var text strings.Builder
	for r := rune(firstStandIn); r <= lastShortStandIn; r++ {
		text.WriteRune(r)
	}
	return text.String()
}

func TestAProblemIsAtItsTypedPlace(t *testing.T) {
	mistakes := map[string]string{"evaluation": "local.nope", "syntax": "?", "tokens": "<<"}
	for name, awkward := range awkwardTexts {
		for stage, mistake := range mistakes {
			t.Run(name+"/"+stage, func(t *testing.T) {
				before := fmt.Sprintf("# %[1]s\nserver \"s\" {}\nlocals { a = [\"%[1]s\", ", awkward.text)
				text := before + mistake + "] }\n"
				want := hcl.Pos{Line: 3, Column: len(`locals { a = ["", `) + awkward.columns + 1, Byte: len(before)}
				for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
					if got := problemsOf(t, saved)[0].At.Start; got != want {
						t.Errorf("got %+v, want %+v", got, want)
					}
				}
			})
		}
	}
}

func TestTheRangeOfAnAddressHoldsItsTypedText(t *testing.T) {
	for name, awkward := range awkwardTexts {
		attribute := `instructions = "` + awkward.text + `"`
		source := Source{Name: "policy.hcl", Data: []byte("\uFEFF# " + awkward.text + "\r\nserver \"s\" { " + attribute + " }\r\n")}
		config, err := Parse([]Source{source})
		if err != nil {
			t.Errorf("%s: %.300v", name, err)
			continue
		}
		text, _ := source.Text()
		if got := string(config.Builds[0].Range("server.instructions").SliceBytes(text)); got != attribute {
			t.Errorf("%s: got %+.100q", name, got)
		}
	}
}

// The expected ranges are those that HCL gives for the typed text.
func TestEveryRangeOfTheSyntaxIsThatOfTheTypedText(t *testing.T) {
	const everyNode = `# TEXT
block "TEXT" label {
  a = ["TEXT", local.a["TEXT"].b, f("TEXT", x...), (-y.0 + !z), { k = "TEXT", (k) = 1, "TEXT" = 2 }]
  b = "TEXT" == c ? d[*].e["TEXT"].f : g.*.h[i].j
  c = "TEXT ${[for k, v in "TEXT" : v if k]} %{if a}TEXT%{else}b%{endif} %{for v in l}TEXT${v}%{endfor}"
  d = <<-END
    TEXT ${"${a}"}
  END
  inner { e = "TEXT" }
}
`
	for name, awkward := range awkwardTexts {
		source := Source{Name: "policy.hcl", Data: []byte(strings.ReplaceAll(everyNode, "TEXT", awkward.text))}
		want, diagnostics := hclsyntax.ParseConfig(source.Data, source.Name, hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatal(diagnostics)
		}
		doc := &document{standIns: newStandIns([]Source{source})}
		got := doc.parseSyntax(source)
		// Names and values have stand-ins, so only positions are compared.
		isNoPosition := func(path cmp.Path) bool {
			t := path.Last().Type()
			return t.Kind() == reflect.String || t.String() == "cty.Value" || t.String() == "*hclsyntax.Operation"
		}
		all := cmp.Exporter(func(reflect.Type) bool { return true })
		if diff := cmp.Diff(want.Body, hcl.Body(got), all, cmp.FilterPath(isNoPosition, cmp.Ignore())); diff != "" {
			t.Errorf("%s: %.2000s", name, diff)
		}
	}
}

// BenchmarkParseWithStandIns shows that positions are corrected in linear time, also on one long line.
func BenchmarkParseWithStandIns(b *testing.B) {
	for _, items := range []int{1000, 10_000, 100_000} {
		text := "server \"s\" {}\nlocals { a = [" + strings.Repeat("\"e\u0301\",", items) + "] }"
		b.Run(fmt.Sprint("items=", items), func(b *testing.B) {
			for b.Loop() {
				if _, err := Format([]Source{{Name: "policy.hcl", Data: []byte(text)}}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
}
