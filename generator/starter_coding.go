package generator

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// publicRegistries are the hosts from which each toolchain installs packages, unless it is told otherwise.
var publicRegistries = map[string][]string{
	policy.ToolchainGo:     {"proxy.golang.org", "sum.golang.org"},
	policy.ToolchainJava:   {"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"},
	policy.ToolchainNode:   {"registry.npmjs.org", "registry.yarnpkg.com"},
	policy.ToolchainPython: {"pypi.org", "files.pythonhosted.org"},
	policy.ToolchainRust:   {"index.crates.io", "static.crates.io"},
}

const noToolchainNote = "No toolchain was recognised, so the agent has only the system's programs, and no run_online with which to install packages.\n" +
	"To get both, add your project's go.mod, package.json, pyproject.toml, Cargo.toml or pom.xml, delete the policy, and run init again."

// codingData is what the coding template is given.
type codingData struct {
	starterData
	// Toolchains and Hosts are HCL lists. Hosts is empty if there is no toolchain.
	Toolchains string
	Hosts      string
	// ShellReadsGit is whether the repository was checked, and holds no secret.
	ShellReadsGit bool
}

func codingStarter(ctx context.Context, place starterPlace, common starterData) (*StarterPolicy, error) {
	if info, err := os.Stat(place.root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is no folder: give --root the folder of your project", place.rootText)
	}
	if policy.Contains(place.root, place.home) {
		return nil, fmt.Errorf("%s is or holds your home folder: give --root the folder of your project", place.rootText)
	}
	data := codingData{starterData: common, ShellReadsGit: true}
	if place.dir == place.root {
		// The folder is named after the project, and not after the server.
		data.Name = starterName(data.Name[:min(len(data.Name), longestStarterName-len("-coder"))] + "-coder")
	}
	toolchains := toolchainsIn(place.root)
	data.Toolchains = hclStrings(toolchains)
	starter := &StarterPolicy{}
	if len(toolchains) == 0 {
		starter.Notes = append(starter.Notes, noToolchainNote)
	} else {
		data.Hosts = hclStrings(registriesOf(toolchains))
		starter.Notes = append(starter.Notes, "Toolchains: "+strings.Join(toolchains, ", ")+".")
	}

	denied, err := data.deniedPatterns()
	if err != nil {
		return nil, err
	}
	if doubt := checkRepository(ctx, place.root, denied); doubt != nil {
		data.ShellReadsGit = false
		starter.Notes = append(starter.Notes, fmt.Sprintf("The git tools can read .git, and the shell cannot, since %v.", doubt))
	}
	if names := harmlessNpmrcs(ctx, place.root, denied); len(names) > 0 {
		starter.Notes = append(starter.Notes, npmrcNote(names))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	starter.Text, err = data.render()
	return starter, err
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// npmrcNote takes the names of the .npmrc files that are denied although they are harmless.
func npmrcNote(names []string) string {
	var exceptions []string
	for _, name := range names {
		// A name comes from the project, and may hold what a terminal would act on.
		printable := strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return '?'
			}
			return r
		}, patternEscaper.Replace(name))
		exceptions = append(exceptions, hclString("!/"+printable))
	}
	return "Every .npmrc is denied, so npm runs without your project's settings.\n" +
		"To let it read those that are tracked and hold no token, add this at the end of deny: " + strings.Join(exceptions, ", ")
}

func registriesOf(toolchains []string) []string {
	var hosts []string
	for _, toolchain := range toolchains {
		hosts = append(hosts, publicRegistries[toolchain]...)
	}
	return hosts
}

func (d codingData) render() ([]byte, error) { return execute("starter_coding.hcl.tmpl", d) }

// deniedPatterns returns what the policy denies, so that the template is the only place that says so.
func (d codingData) deniedPatterns() (*policy.Patterns, error) {
	text, err := d.render()
	if err != nil {
		return nil, err
	}
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: text}})
	if err != nil {
		return nil, err
	}
	return policy.CompilePatterns(config.Builds[0].Policy.Roots[0].Deny)
}
