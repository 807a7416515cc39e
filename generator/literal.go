package generator

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// quote is the only way in which a policy's text becomes a Go string. Text with
// quotes or backslashes reads better raw, where every character of it shows.
func quote(text string) string {
	if strings.ContainsAny(text, `"\`) && strconv.CanBackquote(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// comment is the only way in which a policy's text becomes a Go comment. It is one
// line and starts with a word, so that it can be no directive or build constraint.
func comment(text string) string {
	words := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	if strings.HasPrefix(words, "+") {
		words = strconv.Quote(words)
	}
	return "// " + words
}

// literal writes a policy as Go. It goes by reflection, so that a new field of the model cannot be left out.
func literal(p *policy.Policy) string {
	var code strings.Builder
	writeValue(&code, reflect.ValueOf(*p), true)
	return code.String()
}

// constants name the values of the model's enumerations.
var constants = map[reflect.Type][]string{
	reflect.TypeFor[policy.ExecGrant](): {"ExecOff", "ExecOptIn", "ExecOn"},
	reflect.TypeFor[policy.Claim]():     {"Unstated", "No", "Yes"},
	reflect.TypeFor[policy.Access]():    {"Read", "Write", "Relink"},
	reflect.TypeFor[policy.Type]():      {"TypeString", "TypeInteger", "TypeNumber", "TypeBool", "TypePath", "TypeObject"},
}

func writeValue(code *strings.Builder, value reflect.Value, typed bool) {
	switch kind := value.Kind(); {
	case constants[value.Type()] != nil:
		code.WriteString("policy." + constants[value.Type()][value.Uint()])
	case value.Type() == reflect.TypeFor[policy.Size]():
		code.WriteString(inUnits(value.Int(), unit{"policy.GiB", int64(policy.GiB)}, unit{"policy.MiB", int64(policy.MiB)}, unit{"policy.KiB", int64(policy.KiB)}))
	case value.Type() == reflect.TypeFor[time.Duration]():
		code.WriteString(inUnits(value.Int(), unit{"time.Hour", int64(time.Hour)}, unit{"time.Minute", int64(time.Minute)},
			unit{"time.Second", int64(time.Second)}, unit{"time.Millisecond", int64(time.Millisecond)}, unit{"time.Nanosecond", 1}))
	case kind == reflect.String:
		code.WriteString(quote(value.String()))
	case kind == reflect.Pointer:
		code.WriteByte('&')
		writeValue(code, value.Elem(), true)
	case kind == reflect.Struct || kind == reflect.Slice:
		if typed {
			code.WriteString(value.Type().String())
		}
		writeComposite(code, value)
	case kind == reflect.Bool || kind == reflect.Int:
		fmt.Fprint(code, value.Interface())
	default:
		panic("generator: no literal for " + value.Type().String())
	}
}

// writeComposite keeps what is short on one line, and gives the rest a line for each item, which diffs well.
func writeComposite(code *strings.Builder, value reflect.Value) {
	var items []string
	add := func(key string, item reflect.Value) {
		var text strings.Builder
		text.WriteString(key)
		writeValue(&text, item, key != "")
		items = append(items, text.String())
	}
	if value.Kind() == reflect.Slice {
		for _, item := range value.Seq2() {
			add("", item)
		}
	} else {
		for field, item := range value.Fields() {
			if !item.IsZero() && (item.Kind() != reflect.Slice || item.Len() > 0) {
				add(field.Name+": ", item)
			}
		}
	}
	const longestLine = 100
	if line := strings.Join(items, ", "); len(line) <= longestLine && !strings.Contains(line, "\n") {
		code.WriteString("{" + line + "}")
	} else {
		code.WriteString("{\n" + strings.Join(items, ",\n") + ",\n}")
	}
}

type unit struct {
	name string
	size int64
}

func inUnits(number int64, units ...unit) string {
	for _, u := range units {
		if number%u.size == 0 {
			return strconv.FormatInt(number/u.size, 10) + " * " + u.name
		}
	}
	return strconv.FormatInt(number, 10)
}
