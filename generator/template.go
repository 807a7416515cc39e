package generator

import (
	"bytes"
	"fmt"
	"go/format"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"unicode"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates"
	"github.com/fencegen/fencegen/templates/escape"
)

var parsedTemplates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"quote":       quote,
		"comment":     comment,
		"goName":      dsl.GoName,
		"usesPackage": usesPackage,
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(templates.Text, "*.tmpl"))
})

func execute[T any](name string, data T) ([]byte, error) {
	var text bytes.Buffer
	err := parsedTemplates().ExecuteTemplate(&text, name, data)
	// A checkout of the generator with CRLF line ends must give the same bytes.
	return toLF(text.Bytes()), err
}

// executeGo executes a template of Go code, and formats the result.
func executeGo[T any](name string, data T) ([]byte, error) {
	source, err := execute(name, data)
	if err != nil {
		return nil, err
	}
	formatted, err := format.Source(source)
	if err != nil {
		return nil, fmt.Errorf("%s gives invalid Go, which is a bug in fencegen: %w", name, err)
	}
	return formatted, nil
}

func toLF(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// quote is the only way in which a policy's text becomes a Go string. Text with
// quotes or backslashes becomes a raw string, if every character of it is visible.
func quote(text string) string {
	needsEscapes := strings.ContainsAny(text, `"\`)
	if needsEscapes && strconv.CanBackquote(text) && !strings.ContainsFunc(text, escape.Invisible) {
		return "`" + text + "`"
	}
	// strconv.Quote takes some invisible characters for printable, such as variation selectors.
	var quoted strings.Builder
	for _, r := range strconv.Quote(text) {
		if escape.Invisible(r) {
			quoted.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			quoted.WriteRune(r)
		}
	}
	return quoted.String()
}

// comment is the only way in which a policy's text becomes a Go comment. The comment is one
// line and starts with a word, so that it cannot be a directive or a build constraint.
func comment(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || escape.Invisible(r) }
	words := strings.Join(strings.FieldsFunc(text, isSeparator), " ")
	if strings.HasPrefix(words, "+") {
		words = strconv.Quote(words)
	}
	return "// " + words
}
