package generator

// This file chooses the Go type of a variable. It must hold the value of every build exactly.

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// rawJSON is the type of values that have no other in common.
const rawJSON = "json.RawMessage"

// fieldName matches a key that can name a struct's field, and stand in its tag.
var fieldName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// variableType returns the Go type of a variable, given that variable of each build.
func variableType(inEachBuild []policy.Variable) (string, error) {
	var values []any
	for _, variable := range inEachBuild {
		decoder := json.NewDecoder(strings.NewReader(string(variable.Value)))
		decoder.UseNumber()
		var value any
		if err := decoder.Decode(&value); err != nil {
			return "", err
		}
		values = append(values, value)
	}
	return typeHolding(declaredType(inEachBuild[0].Type), values), nil
}

// declaredType parses a type. If it cannot, the values alone decide, as they do for "any".
func declaredType(text string) cty.Type {
	expression, problems := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if problems.HasErrors() {
		return cty.DynamicPseudoType
	}
	declared, _ := typeexpr.TypeConstraint(expression) // After a mistake it returns "any".
	return declared
}

// typeHolding returns a Go type for decoded JSON values. The declared type decides what they leave open.
func typeHolding(declared cty.Type, values []any) string {
	present := slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
	pointer := ""
	if len(present) < len(values) {
		pointer = "*"
	}
	if _, ok := allOf[string](present, declared == cty.String); ok {
		return pointer + "string"
	}
	if _, ok := allOf[bool](present, declared == cty.Bool); ok {
		return pointer + "bool"
	}
	if numbers, ok := allOf[json.Number](present, declared == cty.Number); ok {
		return pointer + numberType(numbers)
	}
	if lists, ok := allOf[[]any](present, declared.IsListType() || declared.IsSetType()); ok {
		return "[]" + typeHolding(itemsOf(declared), slices.Concat(lists...))
	}
	objects, ok := allOf[map[string]any](present, declared.IsMapType() || declared.IsObjectType())
	if !ok {
		return rawJSON
	}
	if keys := fieldsOf(declared, objects); len(keys) > 0 {
		return pointer + structType(declared, keys, objects)
	}
	var items []any
	for _, object := range objects {
		items = slices.AppendSeq(items, maps.Values(object))
	}
	return "map[string]" + typeHolding(itemsOf(declared), items)
}

// allOf returns the values as T, and whether all are. With no values, that is whether T is the declared type.
func allOf[T any](values []any, isDeclared bool) ([]T, bool) {
	var typed []T
	for _, value := range values {
		item, ok := value.(T)
		if !ok {
			return nil, false
		}
		typed = append(typed, item)
	}
	return typed, len(values) > 0 || isDeclared
}

func itemsOf(declared cty.Type) cty.Type {
	if declared.IsCollectionType() {
		return declared.ElementType()
	}
	return cty.DynamicPseudoType
}

// numberType returns the first of int64, float64 and json.Number that rounds none of the numbers.
func numberType(numbers []json.Number) string {
	fitsInt, fitsFloat := len(numbers) > 0, true
	for _, number := range numbers {
		_, err := number.Int64()
		fitsInt = fitsInt && err == nil
		float, err := number.Float64()
		fitsFloat = fitsFloat && err == nil && strconv.FormatFloat(float, 'f', -1, 64) == number.String()
	}
	switch {
	case fitsInt:
		return "int64"
	case fitsFloat:
		return "float64"
	}
	return "json.Number"
}

// fieldsOf returns the sorted keys of objects that can be one struct, and otherwise nil.
func fieldsOf(declared cty.Type, objects []map[string]any) []string {
	var keys []string
	switch {
	case declared.IsMapType():
		return nil
	case len(objects) > 0:
		keys = slices.Sorted(maps.Keys(objects[0]))
	default:
		keys = slices.Sorted(maps.Keys(declared.AttributeTypes()))
	}
	for _, object := range objects {
		if !slices.Equal(keys, slices.Sorted(maps.Keys(object))) {
			return nil
		}
	}
	taken := map[string]bool{}
	for _, key := range keys {
		if !fieldName.MatchString(key) || taken[dsl.GoName(key)] {
			return nil
		}
		taken[dsl.GoName(key)] = true
	}
	return keys
}

func structType(declared cty.Type, keys []string, objects []map[string]any) string {
	var code strings.Builder
	code.WriteString("struct {\n")
	for _, key := range keys {
		declaredField := cty.DynamicPseudoType
		if declared.IsObjectType() && declared.HasAttribute(key) {
			declaredField = declared.AttributeType(key)
		}
		var values []any
		for _, object := range objects {
			values = append(values, object[key])
		}
		fmt.Fprintf(&code, "%s %s `json:%q`\n", dsl.GoName(key), typeHolding(declaredField, values), key)
	}
	code.WriteString("}")
	return code.String()
}
