package generator

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The templates of a first policy.
const (
	TemplateFiles  = "files"
	TemplateCoding = "coding"
	TemplateMemory = "memory"
	// TemplateUpstream guards the server that [StarterOptions.Upstream] names.
	TemplateUpstream = "upstream"
)

const longestStarterName = 40

var notInStarterName = regexp.MustCompile(`[^a-z0-9]+`)

// Starter returns a safe first policy for a server that is named after its folder.
func Starter(folder string) ([]byte, error) {
	return execute("starter.hcl.tmpl", starterData{Name: starterName(folder)})
}

// StarterOptions choose a first policy.
type StarterOptions struct {
	Template string
	// Dir is the folder that the policy is for. It need not exist.
	Dir string
	// Root is the folder to serve. If it is empty, the template has a default.
	Root string
	// Site gives "~" and relative paths their meaning.
	Site policy.Site
	// Upstream is only for TemplateUpstream.
	Upstream *StarterUpstream
}

// StarterUpstream is the server that a first policy guards.
type StarterUpstream struct {
	// Words are its command line, or its URL alone.
	Words []string
}

// StarterPolicy is a first policy, and what its user should be told.
type StarterPolicy struct {
	Text []byte
	// Notes are whole sentences about what was found and chosen.
	Notes []string
}

// starterData is what a starter's template is given.
type starterData struct {
	Name string
	// Root is the root's path as an HCL string, or empty.
	Root string
	// Hidden is whether the output goes in HiddenDir.
	Hidden bool
}

// NewStarter fills in a template. It looks at the disk, and changes nothing.
func NewStarter(ctx context.Context, options StarterOptions) (*StarterPolicy, error) {
	if options.Template == TemplateCoding && options.Root == "" {
		options.Root = "."
	}
	place, err := locateStarter(options)
	if err != nil {
		return nil, err
	}
	data := starterData{Name: starterName(filepath.Base(place.namedDir)), Hidden: place.needsHiddenDir()}
	if options.Root != "" {
		data.Root = hclString(place.rootText)
	}
	var starter *StarterPolicy
	switch options.Template {
	case TemplateFiles:
		starter, err = filesStarter(place, data)
	case TemplateCoding:
		starter, err = codingStarter(ctx, place, data)
	case TemplateMemory:
		// The memory tool reaches no source, and its policy has no patterns with which to choose HiddenDir.
		data.Hidden = false
		starter, err = memoryStarter(place, data)
	case TemplateUpstream:
		starter, err = upstreamStarter(place, data, options)
	default:
		err = fmt.Errorf("there is no template %q", options.Template)
	}
	if err != nil {
		return nil, err
	}
	if err := place.checkHiddenDirIsNew(data.Hidden); err != nil {
		return nil, err
	}
	if note := place.note(data.Hidden); note != "" {
		starter.Notes = append(starter.Notes, note)
	}
	return starter, nil
}

func filesStarter(place starterPlace, data starterData) (*StarterPolicy, error) {
	text, err := execute("starter.hcl.tmpl", data)
	return &StarterPolicy{Text: text, Notes: place.missingRootNotes()}, err
}

func (p starterPlace) missingRootNotes() []string {
	// A root that holds the policy's folder is made along with that.
	if p.root == "" || policy.Contains(p.root, p.dir) || isFolder(p.root) {
		return nil
	}
	return []string{fmt.Sprintf("The folder %s is missing: create it before you start the server, or correct the root's path.", p.rootText)}
}

func memoryStarter(place starterPlace, data starterData) (*StarterPolicy, error) {
	if place.rootOverlapsDir() {
		return nil, fmt.Errorf("the notes in %s would be mixed with the server's own files: give --root a folder outside %s", place.root, place.dir)
	}
	starter := &StarterPolicy{}
	const exposed = "the memory tool could read, change and delete every file in it"
	switch {
	case place.root == "":
		data.Root = hclString("~/.local/share/" + data.Name + "/memories")
	case policy.Contains(place.root, place.home):
		return nil, fmt.Errorf("%s is or holds your home folder, and %s: give --root a new folder", place.rootText, exposed)
	case nearestRepository(place.root) == place.root:
		return nil, fmt.Errorf("%s is a git repository, and %s: give --root a new folder", place.rootText, exposed)
	case len(firstEntries(place.root)) > 0:
		starter.Notes = append(starter.Notes, fmt.Sprintf("Warning: %s is not empty, and %s. Keep only notes there.", place.rootText, exposed))
	}
	var err error
	starter.Text, err = execute("starter_memory.hcl.tmpl", data)
	return starter, err
}

// starterName returns the name of a server that is named after a folder.
func starterName(folder string) string {
	name := notInStarterName.ReplaceAllString(strings.ToLower(folder), "-")
	name = strings.Trim(name, "-")
	// The name becomes that of a folder, and Go gives two such names a meaning of its own.
	if name == "" || len(name) > longestStarterName || name == "vendor" || name == "testdata" {
		return "my-tools"
	}
	return name
}
