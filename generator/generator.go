// Package generator turns a policy into the files of a server, and then writes
// them to a folder or compares them with it.
package generator

import (
	"fmt"
	"maps"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fencegen/fencegen/dsl"
)

// The generated files whose names the generator needs in more than one place.
const (
	pageFile   = "POLICY.md"
	mainFile   = "main.go"
	callsFile  = "calls.go"
	policyFile = "policy.go"
	suiteName  = "suite_test.go"
)

// Files are contents by slash-separated path from the output folder.
type Files map[string][]byte

// render returns the generated files, which depend on the policy, this generator and the output's import path alone.
func render(config *dsl.Config, importPath string) (Files, error) {
	wirings, err := wireBuilds(config)
	if err != nil {
		return nil, err
	}
	r := &renderer{
		Import:         importPath,
		Runtime:        runtimePath(config, importPath),
		importsRuntime: config.ImportsRuntime,
		files:          Files{path.Join(runtimeFolder, attributesFile): []byte(runtimeAttributes)},
	}
	lists := toolListsOf(config)
	for i, build := range config.Builds {
		r.command(build, commandData{renderer: r, wiring: wirings[i], lists: lists})
	}
	if len(config.Handlers) > 0 {
		r.work.Go(func() error { return r.types(config) })
		r.work.Go(func() error { return r.settings(config) })
		r.work.Go(func() error { return r.handlerstest(config, lists) })
	}
	if !config.ImportsRuntime {
		r.work.Go(func() error { return r.copyRuntime(config) })
	}
	r.work.Go(func() error { return r.page(config) })
	err = r.work.Wait()
	return r.files, err
}

// renderer collects the files of one output folder, which are made side by side.
type renderer struct {
	// Import is the import path of the output folder.
	Import string
	// Runtime is the import path below which the packages of the runtime are.
	Runtime string

	importsRuntime bool
	work           errgroup.Group
	mu             sync.Mutex
	files          Files
}

func (r *renderer) add(files Files) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.files, files)
}

// command starts the work on the files of a build's main package.
func (r *renderer) command(build *dsl.Build, data commandData) {
	folder := commandFolder(build)
	r.add(Files{path.Join(folder, attributesFile): []byte(commandAttributes)})
	names := []string{mainFile, policyFile}
	if len(data.Handlers) > 0 {
		names = append(names, callsFile)
	}
	for _, name := range names {
		r.work.Go(func() error {
			source, err := executeGo(name+".tmpl", data)
			r.add(Files{path.Join(folder, name): generatedGo(source)})
			return err
		})
	}
	r.work.Go(func() error { return r.suite(path.Join(folder, suiteName), build) })
}

// typesData is what the template of the handlers' types is given.
type typesData struct {
	Runtime  string
	Handlers []goTool
	// HasSecrets adds a name to the user's package. Without a secret it stays free, since the package may declare it.
	HasSecrets bool
}

func (r *renderer) types(config *dsl.Config) error {
	data := typesData{Runtime: r.Runtime, Handlers: goTools(config.Handlers), HasSecrets: len(secretNames(config)) > 0}
	source, err := executeGo("types.go.tmpl", data)
	r.add(Files{TypesFile: generatedGo(source)})
	return err
}

func (r *renderer) page(config *dsl.Config) error {
	page, err := reviewPage(config)
	r.add(Files{pageFile: fmt.Appendf(nil, "%s\n%s", markdownMarker, page)})
	return err
}
