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
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// fixedSettings override the repository's. Each keeps git from running a program or from changing more than a call asks.
var fixedSettings = map[string]string{
	"core.hookspath":         "/dev/null",
	"core.fsmonitor":         "",
	"core.quotepath":         "false",
	"gc.auto":                "0",
	"maintenance.auto":       "false",
	"rerere.enabled":         "false",
	"submodule.recurse":      "false",
	"checkout.workers":       "1",
	"log.showsignature":      "false",
	"log.follow":             "false",
	"log.mailmap":            "false",
	"i18n.logoutputencoding": "UTF-8",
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
	"core.autocrlf", "core.eol", "core.safecrlf",
}

// settingsVariables tell git where the settings of the user and the system are.
var settingsVariables = []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}

// setting is the value that a key has for the user's own git.
type setting struct {
	value string
	// ofRepository is whether it comes from the repository's files, and not from the user's or the system's.
	ofRepository bool
}

// settings are a repository's, as the user's own git sees them.
type settings struct {
	// byKey has lower-case keys, except for a subsection such as a filter's name.
	byKey map[string]setting
	// files are the repository's own, with those that it includes.
	files map[string]bool
}

// readSettings asks git for all settings. The user's files may include any other, so this one
// git can read everything. It writes and runs nothing, and the model sees none of its values.
func (r *repository) readSettings(ctx context.Context) (settings, error) {
	session, err := r.command.NewSession(r.linking, sandbox.Rights{})
	if err != nil {
		return settings{}, err
	}
	defer session.Close()
	if err := session.AllowPath("/", sandbox.ReadData); err != nil {
		return settings{}, err
	}
	const marker = "fencegen.overrides"
	env := slices.Concat(r.whereabouts(), asEnvironment(map[string]string{marker: "true"}), r.variables(settingsVariables))
	lister := runner{command: r.command, session: session, dir: r.top, env: env}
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
	s := settings{byKey: map[string]setting{}, files: map[string]bool{}}
	for entry := range slices.Chunk(fields[:len(fields)-len(fields)%3], 3) {
		ofRepository := entry[0] == "local" || entry[0] == "worktree"
		if file, isFile := strings.CutPrefix(entry[1], "file:"); isFile && ofRepository {
			s.files[file] = true
		}
		key, value, hasValue := strings.Cut(entry[2], "\n")
		if !hasValue {
			value = "true"
		}
		s.byKey[key] = setting{value: value, ofRepository: ofRepository}
	}
	return s
}

// isTrue reads a setting as git reads a boolean. A value that git would reject counts as true.
func (s settings) isTrue(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(s.byKey[key].value))
}

// filterPrograms are the settings by which a filter names a program.
var filterPrograms = []string{"clean", "smudge", "process"}

// hasFilter reports whether the user's own git would run a program for the named filter.
func (s settings) hasFilter(name string) bool {
	return slices.ContainsFunc(filterPrograms, func(program string) bool { return s.byKey["filter."+name+"."+program].value != "" })
}

// overrides returns the settings that git gets in the sandbox, on top of the repository's.
func (r *repository) overrides() map[string]string {
	overrides := maps.Clone(fixedSettings)
	// Git ignores this variable under user.useConfigOnly. A setting replaces it below.
	if address := r.variable("EMAIL"); address != "" {
		overrides["user.email"] = address
	}
	for key, entry := range r.settings.byKey {
		switch {
		case strings.HasPrefix(key, "filter."):
			// An empty program is none, and an empty "required" is false.
			overrides[key] = ""
		case slices.Contains(passedSettings, key):
			overrides[key] = entry.value
		}
	}
	return overrides
}

// userFile returns the path of the user's own ignore or attributes file. The key is the
// setting that may name it, and name is the one that it otherwise has.
func (r *repository) userFile(key, name string) string {
	site := policy.Site{Home: r.setup.Site.Home, Dir: r.top}
	if entry, isSet := r.settings.byKey[key]; isSet {
		return site.Expand(entry.value)
	}
	return site.Expand(filepath.Join(cmp.Or(r.setup.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", name))
}

// variable returns the value that the policy's env gives a variable, or else the server's own.
func (r *repository) variable(name string) string {
	for _, entry := range r.setup.Tool.Abilities().Exec.Env {
		if value, isSet := strings.CutPrefix(entry, name+"="); isSet {
			return value
		}
	}
	return r.setup.Getenv(name)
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

// whereabouts returns the variables that keep git from looking for a repository. Git also
// needs HOME, though it may not read there, since it stops at a "~" that it cannot expand.
func (r *repository) whereabouts() []string {
	return []string{"GIT_DIR=" + r.gitDir, "GIT_WORK_TREE=" + r.top, "HOME=" + cmp.Or(r.setup.Site.Home, os.DevNull)}
}

// asEnvironment returns the variables that give git the settings. Unlike "-c", they can hold any key.
func asEnvironment(overrides map[string]string) []string {
	env := []string{"GIT_CONFIG_COUNT=" + strconv.Itoa(len(overrides))}
	for i, key := range slices.Sorted(maps.Keys(overrides)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, overrides[key]))
	}
	return env
}
