package command

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// wildcards are the characters that make git read a path as a pattern.
	wildcards = `*?[\`
	// literalPathspecs turns off every pattern, also those that the policy itself wrote.
	literalPathspecs = "GIT_LITERAL_PATHSPECS=1"
)

var (
	escapeWildcards = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	// optionsWithValue are those of git itself that take the next argument.
	optionsWithValue = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
	// plainNameCommands read a path as a name already, and some of them refuse to be told so.
	plainNameCommands = []string{"am", "annotate", "apply", "blame", "check-attr", "check-ignore", "config", "hash-object", "mv"}
)

// withLiteralPaths returns a declared command's arguments, such that git takes a path
// like app/[id].tsx for the one file that the guard checked. A call whose paths hold
// no wildcard is left as it is.
func (c *Command) withLiteralPaths(call *guard.Call) invocation {
	args := call.Argv()
	if c.setup.Tool.Abilities().Upstream != nil {
		// An upstream's paths are not in its argv.
		return invocation{args: args}
	}
	files := c.filesWithWildcards(call)
	switch {
	case len(files) == 0:
		return invocation{args: args}
	case strings.TrimSuffix(filepath.Base(c.program.name), ".exe") == "git":
		return literalForGit(args, c.env, files)
	case c.argvHasPattern():
		return invocation{args: args}
	}
	// The program may be a script that hands the path to git.
	return invocation{args: args, env: []string{literalPathspecs}}
}

func (c *Command) filesWithWildcards(call *guard.Call) []confine.File {
	var files []confine.File
	for _, param := range c.setup.Tool.Parameters() {
		value := call.Arg(param.Name)
		if param.Type != policy.TypePath || !value.Given() {
			continue
		}
		// The folder in which git starts is no pattern, unless it is an argument too.
		if param.Name == c.exec.DirParam && !c.argvHasParam(param.Name) {
			continue
		}
		values := []guard.Value{value}
		if param.List {
			values = value.Items()
		}
		for _, value := range values {
			if file := value.File(); strings.ContainsAny(file.Key(), wildcards) {
				files = append(files, file)
			}
		}
	}
	return files
}

func (c *Command) argvHasParam(name string) bool {
	return slices.ContainsFunc(c.exec.Args, func(arg policy.Arg) bool {
		return slices.ContainsFunc(slices.Concat(arg.Words...), func(piece policy.Piece) bool { return piece.Param == name })
	})
}

// argvHasPattern reports whether the policy's own text, such as a line for sh, may hold a pattern for git.
func (c *Command) argvHasPattern() bool {
	for _, arg := range c.exec.Args {
		for _, piece := range slices.Concat(arg.Words...) {
			if containsAny(piece.Text, "*", ":!", ":^", ":(") {
				return true
			}
		}
	}
	return false
}

// literalForGit turns patterns off if the arguments hold no other. Otherwise it marks or escapes each path by itself.
func literalForGit(args, env []string, files []confine.File) invocation {
	subcommand := subcommandIndex(args)
	if subcommand == len(args) || slices.Contains(plainNameCommands, args[subcommand]) || slices.Contains(args, "--no-index") {
		return invocation{args: args}
	}
	if slices.Contains(args[:subcommand], "--literal-pathspecs") || slices.Contains(env, literalPathspecs) {
		return invocation{args: args}
	}
	// Git refuses to combine the variable with another setting for all patterns.
	hasPattern := slices.ContainsFunc(slices.Concat(args[:subcommand], env), func(text string) bool {
		return containsAny(text, "-pathspecs", "_PATHSPECS=")
	})
	isCheckedPath := make(map[string]bool, len(files))
	for _, file := range files {
		isCheckedPath[file.HostPath()] = true
	}
	escaper := newPathEscaper(files)
	separator := slices.Index(args[subcommand:], "--")
	marked := slices.Clone(args)
	for i := subcommand + 1 + max(separator, 0); i < len(args); i++ {
		arg := args[i]
		switch {
		case isCheckedPath[arg]:
			marked[i] = ":(literal)" + arg
		case separator < 0 && strings.HasPrefix(arg, "-"):
			// An option is not a path.
			continue
		case strings.HasPrefix(arg, ":") || strings.ContainsAny(arg, wildcards):
			hasPattern = true
			marked[i] = escaper.Replace(arg)
		}
	}
	if hasPattern {
		return invocation{args: marked}
	}
	return invocation{args: args, env: []string{literalPathspecs}}
}

// subcommandIndex returns len(args) if there is no subcommand.
func subcommandIndex(args []string) int {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(optionsWithValue, args[i]):
			i++
		case !strings.HasPrefix(args[i], "-"):
			return i
		}
	}
	return len(args)
}

// newPathEscaper escapes the files' names inside a longer pattern, such as "${param.dir}/*.go".
// The root's own folder stays as it is, since git compares that with its work tree as plain text.
func newPathEscaper(files []confine.File) *strings.Replacer {
	// A replacer tries its pairs in order, and one path may be the start of another.
	files = slices.Clone(files)
	slices.SortFunc(files, func(a, b confine.File) int { return len(b.HostPath()) - len(a.HostPath()) })
	var pairs []string
	for _, file := range files {
		path := file.HostPath()
		root := path[:len(path)-len(file.Key())]
		pairs = append(pairs, path, root+escapeWildcards.Replace(file.Key()))
	}
	return strings.NewReplacer(pairs...)
}
