package generator

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file writes a policy as a Go literal. It goes by reflection, so that a new field of the model cannot be left out.

// longestLine is the most bytes of items that a composite literal keeps on one line.
const longestLine = 100

// neverOnOneLine has the parts of a policy that people change separately. Git merges
// line by line, so each gets lines of its own however short it is.
var neverOnOneLine = []reflect.Type{
	reflect.TypeFor[policy.Policy](),
	reflect.TypeFor[policy.Root](),
	reflect.TypeFor[policy.Mode](),
	reflect.TypeFor[policy.Role](),
	reflect.TypeFor[policy.Tool](),
	reflect.TypeFor[policy.Resource](),
	reflect.TypeFor[policy.Prompt](),
	reflect.TypeFor[policy.Definition](),
}

// literalWriter writes the values of one policy.
type literalWriter struct {
	shared *sharedLists
}

// policyStatements returns the body of a function that returns the policy.
func policyStatements(p *policy.Policy, lists toolLists) string {
	w := literalWriter{shared: newSharedLists(lists)}
	// Writing the policy finds the shared lists, which are declared above it.
	literal := w.value(reflect.ValueOf(*p))
	return w.shared.declarations() + "return " + literal
}

// value returns the code of a value, with its type.
func (w literalWriter) value(value reflect.Value) string {
	if code, ok := namedValue(value); ok {
		return code
	}
	switch value.Kind() {
	case reflect.String:
		return quote(value.String())
	case reflect.Bool, reflect.Int:
		return fmt.Sprint(value.Interface())
	case reflect.Pointer:
		return "&" + w.value(value.Elem())
	case reflect.Struct, reflect.Slice:
		return value.Type().String() + w.item(value)
	}
	panic("generator: no literal for " + value.Type().String())
}

// item returns the code of a value inside a slice, where a composite literal needs no type.
func (w literalWriter) item(value reflect.Value) string {
	var parts []string
	switch value.Kind() {
	case reflect.Slice:
		for _, item := range value.Seq2() {
			parts = append(parts, w.item(item))
		}
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if !isEmpty(fieldValue) {
				parts = append(parts, field.Name+": "+w.field(value, field.Name))
			}
		}
	default:
		return w.value(value)
	}
	line := strings.Join(parts, ", ")
	if len(line) > longestLine || strings.Contains(line, "\n") || slices.Contains(neverOnOneLine, value.Type()) {
		return onSeveralLines(parts)
	}
	return "{" + line + "}"
}

// field returns the code of one field of a struct.
func (w literalWriter) field(owner reflect.Value, name string) string {
	value := owner.FieldByName(name)
	if owner.Type() == reflect.TypeFor[policy.Definition]() {
		return lockedText(value)
	}
	list, isList := reflect.TypeAssert[[]string](value)
	if !isList {
		return w.value(value)
	}
	switch owner := owner.Interface().(type) {
	case policy.Root:
		// Its lists are patterns, which are added one at a time.
		return "[]string" + textsOnSeveralLines(list)
	case policy.Tool:
		if variable, ok := w.shared.variableFor(owner.Name, name, list); ok {
			return variable
		}
	}
	return w.value(value)
}

func isEmpty(value reflect.Value) bool {
	return value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
}

func textsOnSeveralLines(list []string) string {
	quoted := make([]string, len(list))
	for i, text := range list {
		quoted[i] = quote(text)
	}
	return onSeveralLines(quoted)
}

// onSeveralLines returns the braces of a composite literal, with a line for each part.
func onSeveralLines(parts []string) string {
	var code strings.Builder
	code.WriteString("{\n")
	for _, part := range parts {
		code.WriteString(part + ",\n")
	}
	code.WriteString("}")
	return code.String()
}
