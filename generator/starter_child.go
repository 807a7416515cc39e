package generator

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// childSurvey is what a server's command line, and the files that it names, show of its needs. Nothing is run.
type childSurvey struct {
	place starterPlace
	site  policy.Site

	// argv has absolute paths, since the child starts in another folder.
	argv      []string
	toolchain string
	// installs is true if the program downloads the server when it starts.
	installs  bool
	readPaths []string
	// pythonPath is the folder of a module that is not installed, or empty.
	pythonPath string
	// protect has patterns for the server's own code, where that lies in the root.
	protect []string
	// names are what the server might be called, the likeliest first.
	names []string
	notes []string
}

// toolchainPrograms are the programs that a toolchain provides.
var toolchainPrograms = map[string]string{
	"cargo":  policy.ToolchainRust,
	"go":     policy.ToolchainGo,
	"java":   policy.ToolchainJava,
	"node":   policy.ToolchainNode,
	"npm":    policy.ToolchainNode,
	"npx":    policy.ToolchainNode,
	"pnpm":   policy.ToolchainNode,
	"yarn":   policy.ToolchainNode,
	"python": policy.ToolchainPython,
	"uv":     policy.ToolchainPython,
	"uvx":    policy.ToolchainPython,
}

var programSuffix = regexp.MustCompile(`[0-9.]*(\.exe|\.cmd)?$`)

// programName returns "python" for "/usr/bin/python3.12".
func programName(program string) string {
	return programSuffix.ReplaceAllString(filepath.Base(program), "")
}

func inspectChild(words []string, place starterPlace, site policy.Site) (*childSurvey, error) {
	c := &childSurvey{place: place, site: site, argv: slices.Clone(words)}
	if err := c.inspectProgram(); err != nil {
		return nil, err
	}
	runsScript := toolchainPrograms[programName(words[0])] != ""
	for i := 1; i < len(words); i++ {
		if c.inspectArgument(i, runsScript) {
			runsScript = false
		}
	}
	if !slices.Contains([]string{"node", "python"}, programName(words[0])) {
		c.names = append(c.names, programName(words[0]))
	}
	c.noteInsideRoot()
	slices.Sort(c.readPaths)
	c.readPaths = outermost(c.readPaths)
	return c, checkQuotable(slices.Concat(c.argv, c.readPaths, c.protect, []string{c.pythonPath}))
}

func (c *childSurvey) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// noteInsideRoot points out the first path in argv that will not exist for lock.
func (c *childSurvey) noteInsideRoot() {
	for _, word := range c.argv {
		if strings.HasPrefix(word, "-") {
			_, word, _ = strings.Cut(word, "=")
		}
		if filepath.IsAbs(word) && word != c.place.root && c.inRoot(word) {
			c.note("%q is inside the root, which is an empty folder for \"fencegen lock\". "+
				"If the server needs it to start, move it out or choose another --root, and run init again without this policy.", word)
			return
		}
	}
}

func (c *childSurvey) inspectProgram() error {
	program := c.argv[0]
	name := programName(program)
	c.toolchain = toolchainPrograms[name]
	c.noteLauncher(name)

	isBare := filepath.Base(program) == program
	file := c.site.Expand(program)
	if isBare {
		file, _ = exec.LookPath(program)
	}
	if !filepath.IsAbs(file) || !isRegularFile(file) {
		if len(c.argv) == 1 && strings.Contains(program, " ") {
			return fmt.Errorf("there is no program %q: give the command as separate words, without quotes around it", program)
		}
		if !isBare {
			c.argv[0] = file
		}
		c.note("The program %q was not found: install it, or correct argv.", program)
		return nil
	}
	venv := venvOf(file)
	if isBare && c.toolchain != "" && venv == "" {
		// The toolchain finds it at each start, whichever version is installed then.
		return nil
	}
	// A desktop client often starts a server with a shorter PATH than the shell has.
	c.argv[0] = file
	if c.toolchain == "" {
		c.inspectOwnProgram(file)
	}
	c.grantVenv(file)
	return nil
}

// noteLauncher points out a program that cannot start a server in a sandbox with no network.
func (c *childSurvey) noteLauncher(name string) {
	const orNetwork = "Or uncomment the sandbox's network, to let it download."
	switch name {
	case "npx":
		c.installs = true
		c.note("npx downloads the server when it starts, so the code can change under the lock, and the sandbox has no network.\n" +
			"Run \"npm install --prefix FOLDER PACKAGE\", delete the policy, and give init FOLDER/node_modules/.bin/PROGRAM. " + orNetwork)
	case "uvx":
		c.installs = true
		c.note("uvx downloads the server when it starts, so the code can change under the lock, and the sandbox has no network.\n" +
			"Run \"uv tool install PACKAGE\", delete the policy, and give init the program that it installs. " + orNetwork)
	case "docker", "podman":
		c.note("%s cannot run in a sandbox. Give init the server's own program, or the URL on which its container listens.", name)
	}
}

// inspectOwnProgram takes a program that is the server, and no interpreter.
func (c *childSurvey) inspectOwnProgram(file string) {
	if programName(file) == "gopls" {
		c.toolchain = policy.ToolchainGo
	}
	script := realPathOf(file)
	interpreter := interpreterOf(script)
	if interpreter == "" {
		return
	}
	c.toolchain = toolchainPrograms[programName(interpreter)]
	c.names = append(c.names, namesIn(file)[0])
	// A script finds its neighbours by its real path, which a link in a bin folder would hide in the sandbox.
	c.argv[0] = script
	if c.grantVenv(interpreter) || c.grantVenv(script) {
		return
	}
	// Such a folder holds other programs, and nothing of this one's.
	if filepath.Base(filepath.Dir(script)) != "bin" || enclosingModules(script) != "" {
		c.grantScript(script)
	}
}

// interpreterOf returns the program that a script's first line names, or "".
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	command, isScript := strings.CutPrefix(string(line), "#!")
	for _, word := range strings.Fields(command) {
		if isScript && filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") {
			return word
		}
	}
	return ""
}

var (
	scriptExtensions = []string{".cjs", ".go", ".jar", ".js", ".mjs", ".mts", ".py", ".pyz", ".ts"}
	// codeOptions are followed by a folder of code.
	codeOptions = []string{"--directory", "--project", "--prefix", "run"}
	packageName = regexp.MustCompile(`^(?:@[\w.-]+/)?([\w.-]+)(?:[@=].*)?$`)
)

// inspectArgument makes an argument absolute if it names a file, and reports whether it names the server's code.
func (c *childSurvey) inspectArgument(i int, wantsScript bool) bool {
	word := c.argv[i]
	option := ""
	if strings.HasPrefix(word, "-") {
		name, value, _ := strings.Cut(word, "=")
		option = name + "="
		word = value
	}
	if word == "" {
		return false
	}
	if match := packageName.FindStringSubmatch(word); match != nil && wantsScript && option == "" && (c.installs || c.argv[i-1] == "-m") {
		c.names = append(c.names, match[1])
		if !c.installs {
			c.inspectModule(word)
		}
		return true
	}
	path := c.site.Expand(word)
	followsCodeOption := slices.Contains(codeOptions, cmp.Or(strings.TrimSuffix(option, "="), c.argv[i-1]))
	isScript := option == "" && (slices.Contains(scriptExtensions, filepath.Ext(word)) || i == 1 && c.toolchain == policy.ToolchainNode)
	isCode := wantsScript && (isScript || followsCodeOption)
	// A plain word such as "mcp" or "stdio" is a subcommand, even if a file here has that name.
	looksLikePath := strings.ContainsAny(word, `./\`) || word == "~"
	switch {
	case realPathOf(path) == c.place.root && !isCode:
		// The child starts in the root, so this also holds when the root's path is changed.
		c.argv[i] = option + "."
	case !isRegularFile(path) && !isFolder(path):
		if isCode && filepath.Ext(word) != "" {
			c.argv[i] = option + path
			c.note("The script %q was not found: correct argv and read_paths.", path)
		}
		return false
	case isCode:
		c.argv[i] = option + realPathOf(path)
		c.names = append(c.names, namesIn(realPathOf(path))...)
		c.grantScript(realPathOf(path))
		return true
	case word == "." && c.place.root != "":
		// The child starts in the root.
	case looksLikePath:
		c.argv[i] = option + c.inspectData(path)
	}
	return false
}

// inspectModule takes the name after Python's -m, which Python also looks for in the current folder.
func (c *childSurvey) inspectModule(name string) {
	top, _, _ := strings.Cut(name, ".")
	folder := realPathOf(c.site.Dir)
	for _, code := range []string{filepath.Join(folder, top), filepath.Join(folder, top+".py")} {
		if isFolder(code) || isRegularFile(code) {
			c.pythonPath = folder
			c.grantBeside(code, folder)
			return
		}
	}
}

// inspectData takes a file or a folder that is not code, and returns its path for argv.
func (c *childSurvey) inspectData(path string) string {
	resolved := realPathOf(path)
	switch {
	case c.inRoot(resolved):
	case isRegularFile(resolved):
		c.grant(resolved)
	case c.place.root == "":
		c.note("The server will not see the folder %q. To have it work there under the guard, delete the policy, and run init again with --root.", path)
	default:
		c.note("The server will not see the folder %q, which is outside the root. Add a root for it, or take it out of argv.", path)
	}
	return resolved
}

func (c *childSurvey) inRoot(path string) bool {
	return c.place.root != "" && policy.Contains(c.place.root, path)
}
