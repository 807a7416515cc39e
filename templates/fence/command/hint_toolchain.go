package command

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// toolchainSigns tell which toolchain a failure concerns: by a program's name, or by a part of an error message.
var toolchainSigns = []struct {
	name               string
	programs, messages []string
}{
	{name: policy.ToolchainGo, programs: []string{"go", "gofmt"}, messages: []string{"GOROOT", "/installs/go"}},
	{name: policy.ToolchainJava, programs: []string{"java", "javac", "mvn", "gradle"}, messages: []string{"/.sdkman/", "/.jenv/", "/installs/java/"}},
	{
		name:     policy.ToolchainNode,
		programs: []string{"node", "npm", "npx", "corepack", "yarn", "pnpm"},
		messages: []string{"/.nvm/", "/.volta/", "/.nodenv/", "/installs/node"},
	},
	{
		name:     policy.ToolchainPython,
		programs: []string{"python", "python3", "pip", "pip3", "pytest", "uv", "uvx"},
		messages: []string{"/.pyenv/", "/uv/python/", "/installs/python/"},
	},
	{name: policy.ToolchainRust, programs: []string{"cargo", "rustc", "rustfmt"}, messages: []string{"rustup"}},
}

// startFailure matches the messages of a program that was not found, or that cannot find its own installation.
// It is compiled at its first use, which keeps it out of every launcher's start.
var startFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`not found$|No such file or directory|Permission denied|cannot find GOROOT|rustup could not choose`)
})

// CauseOfMissingToolchain returns the cause of a line that shows a program failing for lack of a toolchain, or else the zero one.
func (c *Command) CauseOfMissingToolchain(line string) Cause {
	for _, signs := range toolchainSigns {
		if containsAny(line, signs.messages...) && startFailure().MatchString(line) {
			return c.causeOfLacking(signs.name)
		}
	}
	return Cause{}
}

// causeOfProgram returns the cause for a program that is installed and could not be run. That is the usual one, unless a toolchain has the program.
func (c *Command) causeOfProgram(program string, usual Cause) Cause {
	for _, signs := range toolchainSigns {
		if slices.Contains(signs.programs, filepath.Base(program)) {
			return cmp.Or(c.causeOfLacking(signs.name), usual)
		}
	}
	return usual
}

// causeOfLacking returns the cause for a command that needs the named toolchain. It is the zero one if the command has that already.
func (c *Command) causeOfLacking(name string) Cause {
	if slices.Contains(c.exec.Toolchains, name) {
		return Cause{}
	}
	advice := fmt.Sprintf("add %q to the toolchains of the command's sandbox", name)
	if !c.named {
		advice = fmt.Sprintf("give the command a named sandbox with toolchains = [%q], or add the installation to read_paths", name)
	}
	return Cause{
		Text:   fmt.Sprintf("the program is probably installed outside the folders that the command is granted. The user can add %q to a sandbox's toolchains.", name),
		Advice: advice,
	}
}
