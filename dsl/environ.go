package dsl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// environAttribute holds an object of environment variables. Each value is a string or a reference to a secret.
type environAttribute struct{ *attribute }

func (t *blockType) environ(name, help string) environAttribute {
	declared := t.declare(Attribute{Name: name, Help: help, Type: ValueObject})
	declared.takesSecret = true
	return environAttribute{attribute: declared}
}

// read returns NAME=value for each variable with a string, and the variables with secrets. Both are sorted.
func (a environAttribute) read(b *body) (environ []string, secrets []policy.SecretVariable) {
	const wrongType = `It must be an object of strings, as in { LANG = "C" }.`
	object := b.rawValue(a)
	if !isPresent(object) {
		return nil, nil
	}
	if !object.Type().IsObjectType() && !object.Type().IsMapType() {
		b.reportInvalid(a, wrongType)
		return nil, nil
	}
	for name, value := range object.AsValueMap() {
		secret := secretNamedBy(value)
		text, err := convert.Convert(value, cty.String)
		switch {
		case secret != "" && envName.MatchString(name):
			secrets = append(secrets, policy.SecretVariable{Name: name, Secret: secret})
		case secret == "" && err != nil:
			b.reportInvalid(a, wrongType)
		case !envName.MatchString(name) || text.IsNull() || strings.Contains(text.AsString(), "\x00"):
			b.reportInvalid(a, "%s must be the name of a variable, with a string for its value.", quoted(name))
		default:
			environ = append(environ, name+"="+b.doc.standIns.restore(text.AsString()))
		}
	}
	slices.Sort(environ)
	sortSecretVariables(secrets)
	return environ, secrets
}

// secretNamedBy returns the label in a reference to a secret, and "" for any other value.
func secretNamedBy(value cty.Value) string {
	if value.IsNull() || value.Type() != referenceType {
		return ""
	}
	target := value.EncapsulatedValue().(*reference)
	if target.blockType != secretBlock.name {
		return ""
	}
	return target.name
}

func sortSecretVariables(variables []policy.SecretVariable) {
	slices.SortFunc(variables, func(a, b policy.SecretVariable) int { return cmp.Compare(a.Name, b.Name) })
}
