package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// settings are what handlers can read of the running build. They travel in the context, since all builds share the handlers' code.
type settings struct {
	variables []policy.Variable
	secrets   *secret.Set
}

// settingsKey is the context key of the *settings.
type settingsKey struct{}

func (s *settings) addTo(ctx context.Context) context.Context {
	return context.WithValue(ctx, settingsKey{}, s)
}

// Secret returns the value of one of the policy's secrets, and whether it is set. ctx is that of a call or of the constructor.
func Secret(ctx context.Context, name string) (string, bool) {
	s, found := ctx.Value(settingsKey{}).(*settings)
	if !found {
		return "", false
	}
	return s.secrets.Value(name)
}

// ReadVariable stores the value of one of the build's variables in target. Each call gives a new copy.
// It panics if ctx has no such variable, since a zero value could pass for a real one, such as no limit.
func ReadVariable[T any](ctx context.Context, name string, target *T) {
	s, found := ctx.Value(settingsKey{}).(*settings)
	if !found {
		panic("var." + name + " can be read only with the context that New, Ready or a tool's method is given, or one made from it")
	}
	i := slices.IndexFunc(s.variables, func(v policy.Variable) bool { return v.Name == name })
	if i < 0 {
		panic("this build has no var." + name + ": generate the server again")
	}
	if err := json.Unmarshal([]byte(s.variables[i].Value), target); err != nil {
		panic(fmt.Sprintf("var.%s does not fit its Go type: %v", name, err))
	}
}
