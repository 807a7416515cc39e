package show

import (
	"reflect"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// leftOut has the fields of the model that the format does not show, each with the reason.
var leftOut = map[string]string{
	"Param.Fills":   "it is how a built-in works inside, and no policy can set it",
	"Tool.Resource": "only the hidden tool of a resource has it, and the resource is shown",
	"Tool.Prompt":   "only the hidden tool of a prompt has it, and the prompt is shown",
}

// marker is the text that a changed string gets. It is also valid where the model holds JSON.
const marker = "1234567"

// TestEveryFieldOfTheModelIsShown changes each field wherever the fixture has it, until the output changes.
// A changed text must also be in the output, since a field can change what is derived from it and still not be shown.
func TestEveryFieldOfTheModelIsShown(t *testing.T) {
	config := loadFixture(t)
	before := output(t, config)
	shown := map[string]bool{}
	changeEach(t, reflect.ValueOf(config.Builds[0].Policy).Elem(), "", func(field, text string) {
		if shown[field] {
			return
		}
		var after strings.Builder
		// A change that makes the model invalid proves nothing.
		err := Write(&after, config, "")
		shown[field] = err == nil && after.String() != before && strings.Contains(after.String(), text)
	})

	fields := map[string]bool{}
	addFields(reflect.TypeFor[policy.Policy](), fields)
	for field := range fields {
		_, isLeftOut := leftOut[field]
		switch {
		case isLeftOut && shown[field]:
			t.Errorf("%s changes the output, so remove it from leftOut", field)
		case !isLeftOut && !shown[field]:
			t.Errorf("%s does not change the output: show it and use it in testdata/team, or add it to leftOut", field)
		}
	}
	for field := range leftOut {
		if !fields[field] {
			t.Errorf("leftOut has %s, and the model does not", field)
		}
	}
}

// addFields adds each field that can be reached from a type, as in "Root.Deny".
func addFields(typ reflect.Type, fields map[string]bool) {
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice:
		addFields(typ.Elem(), fields)
	case reflect.Struct:
		for field := range typ.Fields() {
			name := typ.Name() + "." + field.Name
			if !fields[name] {
				fields[name] = true
				addFields(field.Type, fields)
			}
		}
	}
}

// changeEach makes one change at a time in or below the value of a field.
// It calls observe with the name of the changed field and any new text, and then takes the change back.
func changeEach(t *testing.T, value reflect.Value, field string, observe func(field, text string)) {
	if !value.CanSet() {
		t.Fatalf("%s is not exported, so this test cannot change it", field)
	}
	original := reflect.New(value.Type()).Elem()
	original.Set(value)
	text := ""
	switch value.Kind() {
	case reflect.Struct:
		for inner, innerValue := range value.Fields() {
			changeEach(t, innerValue, value.Type().Name()+"."+inner.Name, observe)
		}
		value.SetZero()
	case reflect.Pointer:
		if !value.IsNil() {
			changeEach(t, value.Elem(), field, observe)
		}
		value.SetZero()
	case reflect.Slice:
		for i := range value.Len() {
			changeEach(t, value.Index(i), field, observe)
		}
		if value.Type().Elem().Kind() == reflect.String {
			return
		}
		value.SetZero()
	case reflect.String:
		value.SetString(marker)
		// A string of any other type is an enumeration, which shows only its known values.
		if value.Type() == reflect.TypeFor[string]() || value.Type() == reflect.TypeFor[policy.JSON]() {
			text = marker
		}
	case reflect.Bool:
		value.SetBool(!value.Bool())
	case reflect.Int, reflect.Int64:
		value.SetInt(value.Int() + 1)
	case reflect.Uint8:
		value.SetUint(value.Uint() ^ 1)
	default:
		t.Fatalf("%s is a %s, which this test cannot change", field, value.Kind())
	}
	// The whole policy is the only value that is no field.
	if field != "" {
		observe(field, text)
	}
	value.Set(original)
}
