package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// fixedSettings override the repository's. Each keeps git from running a program or from changing more than a call asks.
var fixedSettings = map[string]string{
	"core.hookspath":        "/dev/null",
	"core.fsmonitor":        "",
	"core.quotepath":        "false",
	"gc.auto":               "0",
	"maintenance.auto":      "false",
	"rerere.enabled":        "false",
	"submodule.recurse":     "false",
	"checkout.workers":      "1",
	"log.showsignature":     "false",
	"log.follow":            "false",
	"log.mailmap":           "false",
	"diff.autorefreshindex": "true",
	// The model's text is UTF-8, whatever the repository expects.
	"i18n.logoutputencoding": "UTF-8",
	"i18n.commitencoding":    "UTF-8",
	// Git would otherwise make up an address from the machine's name.
	"user.useconfigonly": "true",
}

// fixedEnvironment is that of every git in the sandbox. It reads only the repository's settings.
var fixedEnvironment = []string{
	"GIT_CONFIG_GLOBAL=/dev/null",
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_NO_REPLACE_OBJECTS=1",
	// A partial clone would fetch what it lacks, with a helper that the repository names.
	"GIT_NO_LAZY_FETCH=1",
	"GIT_ALLOW_PROTOCOL=",
}

// passedSettings are those of the user and the system that decide what a commit holds.
var passedSettings = []string{
	"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.sharedrepository",
}

// The settings that name the user's own ignore and attributes files.
const (
	ignoreKey     = "core.excludesfile"
	attributesKey = "core.attributesfile"
)

// settingsVariables tell git where the settings of the user and the system are.
var settingsVariables = []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}

// settings are a repository's, as the user's own git sees them.
type settings struct {
	// byKey has lower-case keys, except for a subsection such as a filter's name.
	byKey map[string]string
	// files are those that the settings come from. The value is true for the repository's own, with those that it includes.
	files map[string]bool
}

// readSettings asks git for all settings. The user's files may include any other, so this one
// git can read everything. It writes and runs nothing, and the model sees none of its values.
func (r *repository) readSettings(ctx context.Context) (settings, error) {
	session, err := r.command.NewSession(r.tool.linking, sandbox.Rights{})
	if err != nil {
		return settings{}, err
	}
	defer session.Close()
	if err := session.AllowPath("/", sandbox.ReadData); err != nil {
		return settings{}, err
	}
	// A git that is too old to take settings from variables does not list this one.
	const marker = "fencegen.overrides"
	env := slices.Concat(r.locationEnv(), asEnvironment(map[string]string{marker: "true"}), r.variables(settingsVariables))
	lister := runner{command: r.command, session: session, dir: r.top, env: env, nearHiddenRoot: r.nearHiddenRoot}
	fields, err := lister.fields(ctx, command.Process{Args: []string{"config", "--list", "-z", "--show-scope", "--show-origin"}})
	if err != nil {
		return settings{}, err
	}
	s := parseSettings(fields)
	if !s.isTrue(marker) {
		return settings{}, refuse(policy.ReasonExec, "the git tools need git 2.32 or later, and the server's is older", "Tell the user.")
	}
	return s, nil
}

// parseSettings takes three fields for each entry: its scope, its origin, and its key and value.
func parseSettings(fields []string) settings {
	s := settings{byKey: map[string]string{}, files: map[string]bool{}}
	for entry := range slices.Chunk(fields[:len(fields)-len(fields)%3], 3) {
		scope := entry[0]
		origin := entry[1]
		keyAndValue := entry[2]
		if file, isFile := strings.CutPrefix(origin, "file:"); isFile {
			s.files[file] = s.files[file] || scope == "local" || scope == "worktree"
		}
		key, value, hasValue := strings.Cut(keyAndValue, "\n")
		if !hasValue {
			value = "true"
		}
		s.byKey[key] = value
	}
	return s
}

// checkSettingsAreGuarded refuses a repository with a file of settings that a tool could
// have written. The model could name any file there for git to read, or turn off a refusal.
func (r *repository) checkSettingsAreGuarded() error {
	for _, file := range slices.Sorted(maps.Keys(r.settings.files)) {
		resolved, _, err := confine.RealPath(file)
		if err != nil || r.tool.finder.isChangeable(resolved) || r.tool.finder.isChangeable(filepath.Clean(file)) {
			cause := fmt.Sprintf("git takes settings from %q, which the policy neither protects nor denies", filepath.Base(resolved))
			return refuse(policy.ReasonPath, cause, "Tell the user, who can add that file to the root's protect.")
		}
	}
	return nil
}

// isTrue reads a setting as git reads a boolean. A value that git would reject counts as true.
func (s settings) isTrue(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(s.byKey[key]))
}

// filterPrograms are the settings by which a filter names a program.
var filterPrograms = []string{"clean", "smudge", "process"}

// hasFilter reports whether the user's own git would run a program for the named filter.
func (s settings) hasFilter(name string) bool {
	return slices.ContainsFunc(filterPrograms, func(program string) bool { return s.byKey["filter."+name+"."+program] != "" })
}

// overrides returns the settings that git gets in the sandbox, on top of the repository's.
func (r *repository) overrides() map[string]string {
	overrides := maps.Clone(fixedSettings)
	// Git ignores EMAIL under user.useConfigOnly, so it is passed as a setting. The user's own user.email comes before it.
	if address := r.variable("EMAIL"); address != "" {
		overrides["user.email"] = address
	}
	for key, value := range r.settings.byKey {
		switch {
		case strings.HasPrefix(key, "filter."):
			// An empty program is none, and an empty "required" is false.
			overrides[key] = ""
		case strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".command"):
			// Since version 2.54 a hook can be a setting, and need not be a file.
			overrides[strings.TrimSuffix(key, "command")+"enabled"] = "false"
		case slices.Contains(passedSettings, key):
			overrides[key] = value
		}
	}
	return overrides
}

// userFile returns the path of the user's own ignore or attributes file. The key is the
// setting that may name it, and name is the one that it otherwise has.
func (r *repository) userFile(key, name string) string {
	site := policy.Site{Home: r.tool.setup.Site.Home, Dir: r.top}
	if path, isSet := r.settings.byKey[key]; isSet {
		return site.Expand(path)
	}
	return site.Expand(filepath.Join(cmp.Or(r.tool.setup.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", name))
}

// variable returns the value that the policy's env gives a variable, or else the server's own.
func (r *repository) variable(name string) string {
	for _, entry := range r.tool.setup.Tool.Abilities().Exec.Env {
		if value, isSet := strings.CutPrefix(entry, name+"="); isSet {
			return value
		}
	}
	return r.tool.setup.Getenv(name)
}

// variables returns NAME=value for each of the variables that has a value.
func (r *repository) variables(names []string) []string {
	var env []string
	for _, name := range names {
		if value := r.variable(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// locationEnv returns the variables that keep git from looking for a repository. Git also
// needs HOME, though it may not read there, since it stops at a "~" that it cannot expand.
func (r *repository) locationEnv() []string {
	return []string{"GIT_DIR=" + r.gitDir, "GIT_WORK_TREE=" + r.top, "HOME=" + cmp.Or(r.tool.setup.Site.Home, os.DevNull)}
}

// asEnvironment returns the variables that give git the settings. Unlike "-c", they can hold any key.
func asEnvironment(overrides map[string]string) []string {
	env := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(overrides))}
	for i, key := range slices.Sorted(maps.Keys(overrides)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, overrides[key]))
	}
	return env
}
