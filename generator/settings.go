package generator

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// settingsData is what the template of package settings is given.
type settingsData struct {
	Runtime   string
	Variables []setting
	Secrets   []setting
	UsesJSON  bool
}

// setting is a variable or a secret, and the function that returns it.
type setting struct {
	Name     string
	Function string
	// Type is the Go type of a variable.
	Type string
}

func (r *renderer) settings(config *dsl.Config) error {
	data := settingsData{
		Runtime:   r.Runtime,
		Variables: namedSettings("Var", config.Variables),
		Secrets:   namedSettings("Secret", secretNames(config)),
	}
	for i := range data.Variables {
		// Every build has the same variables, sorted by name as these are.
		var inEachBuild []policy.Variable
		for _, build := range config.Builds {
			inEachBuild = append(inEachBuild, build.Policy.Variables[i])
		}
		goType, err := variableType(inEachBuild)
		if err != nil {
			return fmt.Errorf("variable %q: %w", data.Variables[i].Name, err)
		}
		data.Variables[i].Type = goType
		data.UsesJSON = data.UsesJSON || usesPackage(goType, "json")
	}
	source, err := executeGo("settings.go.tmpl", data)
	r.add(Files{settingsFile: generatedGo(source)})
	return err
}

// secretNames returns the secrets that some build has, sorted.
func secretNames(config *dsl.Config) []string {
	var names []string
	for _, build := range config.Builds {
		for _, secret := range build.Policy.Secrets {
			names = append(names, secret.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namedSettings sorts the names, and gives each a function. Names that would be one in Go are numbered,
// the first too, so that adding such a name stops old code from compiling and cannot change what it reads.
func namedSettings(prefix string, names []string) []setting {
	total := map[string]int{}
	for _, name := range names {
		total[dsl.GoName(name)]++
	}
	seen := map[string]int{}
	var settings []setting
	for _, name := range slices.Sorted(slices.Values(names)) {
		goName := dsl.GoName(name)
		seen[goName]++
		function := prefix + goName
		if total[goName] > 1 {
			// No other function has an underscore.
			function += fmt.Sprintf("_%d", seen[goName])
		}
		settings = append(settings, setting{Name: name, Function: function})
	}
	return settings
}
