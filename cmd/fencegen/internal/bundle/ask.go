package bundle

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/startup"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// settingsOf returns what the user is asked for. Where a variable has two uses the first one counts, so the stricter ones come first.
func settingsOf(p *policy.Policy, target Target) settings {
	var list settings
	for _, root := range p.Roots {
		if root.StoreKind() == policy.StoreFolder && root.Env != "" {
			list.add(folderSetting(p, root, target))
		}
	}
	if len(p.Modes) > 1 {
		list.add(modeSetting(p))
	}
	list.add(execSettings(p, target)...)
	for _, root := range p.Roots {
		if root.StoreKind() == policy.StorePostgres {
			list.add(postgresSetting(root))
		}
	}
	for _, secret := range p.Secrets {
		list.add(optionalSecret(secret.Env, fmt.Sprintf("The secret %s. Without it, the tools that need it refuse every call.", secret.Name)))
	}
	if slices.ContainsFunc(p.Roots, func(root policy.Root) bool { return root.StoreKind() == policy.StoreS3 }) {
		list.add(s3Settings...)
	}
	list.add(programSettings(p, target)...)
	if p.Telemetry {
		list.add(telemetrySettings...)
	}
	return list
}

// folderSetting asks for the folders of a root. It is required, since an empty
// variable would make the server serve the policy's path, which the user has not chosen.
func folderSetting(p *policy.Policy, root policy.Root, target Target) setting {
	s := setting{variable: root.Env, Type: typeDirectory, Required: true}
	// Only such a root takes folders as arguments, and a mounted one takes one folder.
	s.Multiple = len(p.Roots) == 1 && root.Env == policy.RootsEnv && root.Mount == ""
	s.Title = "Folder for " + root.Name
	if s.Multiple {
		s.Title = "Folders for " + root.Name
	}
	s.Description = "Tools can read the files here."
	if p.EverWrites(root.Name) {
		s.Description = "Tools can read the files here, and change them if the mode allows it."
	}
	if root.ExpireAfter > 0 {
		s.Description += fmt.Sprintf(" Files that go unused for %s are deleted, so choose a folder that holds nothing else.",
			policy.FormatDuration(root.ExpireAfter))
	}
	if !s.Multiple {
		s.Description += fmt.Sprintf(" The path must not contain %q, which separates folders.", target.listSeparator())
	}
	// A folder that the server makes for itself may not be there to pick, so it is filled in.
	// The server expands "~", and a host would expand "${...}".
	if root.Create && !startup.IsRelative(root.Path, target.OS) && !strings.Contains(root.Path, "${") {
		s.Default = encoded(root.Path)
		if s.Multiple {
			s.Default = encoded([]string{root.Path})
		}
	}
	return s
}

// modeSetting is text, since a manifest has no menus.
func modeSetting(p *policy.Policy) setting {
	choices := make([]string, len(p.Modes))
	for i, mode := range p.Modes {
		choices[i] = mode.Name
		if len(mode.Write) > 0 {
			choices[i] += " (can change " + strings.Join(mode.Write, ", ") + ")"
		}
	}
	return setting{
		variable:    policy.ModeEnv,
		Type:        typeString,
		Title:       "Mode",
		Description: fmt.Sprintf("Type %s. Empty means %s.", strings.Join(choices, " or "), p.DefaultMode),
		Default:     encoded(p.DefaultMode),
	}
}

// execSettings returns the opt-in to commands, or nothing if it would allow none.
// It is a number, since a host sends a check box as "true", and the server takes only 1.
func execSettings(p *policy.Policy, target Target) []setting {
	var names []string
	for _, tool := range startup.OptInTools(p) {
		if target.canRun(&tool) {
			names = append(names, tool.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []setting{{
		variable:    policy.AllowExecEnv,
		Type:        typeNumber,
		Title:       "Allow commands",
		Description: fmt.Sprintf("1 lets %s run programs, if the mode allows it. 0 does not.", strings.Join(names, ", ")),
		Default:     encoded(0),
		Min:         "0",
		Max:         "1",
	}}
}

func postgresSetting(root policy.Root) setting {
	return setting{
		variable:    root.Store.PostgresDSNEnv,
		Type:        typeString,
		Title:       "Database for " + root.Name,
		Description: "A PostgreSQL connection string.",
		Required:    true,
		Sensitive:   true,
	}
}

var s3Settings = []setting{
	optionalText("AWS_REGION", "The bucket's region. Empty means the one in ~/.aws."),
	optionalText("AWS_ENDPOINT_URL_S3", "The URL of the object store, if it is not AWS."),
	optionalSecret("AWS_ACCESS_KEY_ID", "The access key for the bucket. Empty means this machine's own credentials, as in ~/.aws."),
	optionalSecret("AWS_SECRET_ACCESS_KEY", "The secret of that access key."),
}

var telemetrySettings = []setting{
	optionalText("OTEL_EXPORTER_OTLP_ENDPOINT", "The URL of the collector of traces and metrics. Empty means one on this machine."),
	optionalSecret("OTEL_EXPORTER_OTLP_HEADERS", "The headers that the collector needs, as name=value pairs with commas between them."),
}

// hostVariables are set by the system or the host. A setting for one would replace its value with an empty one.
var hostVariables = []string{
	"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// programSettings asks for the variables of commands and upstreams, since a host does not have those of the user's shell.
func programSettings(p *policy.Policy, target Target) []setting {
	var list []setting
	for i := range p.Tools {
		tool := &p.Tools[i]
		exec := tool.Abilities().Exec
		if exec == nil || !p.EverLive(tool) || !target.canRun(tool) {
			continue
		}
		for _, name := range variablesIn(slices.Concat(exec.ReadPaths, exec.WritePaths)) {
			list = append(list, optionalText(name, "Part of a path that programs may use. Without it, their tools refuse every call."))
		}
		// A policy does not say which of these hold a password, so all are masked.
		for _, name := range exec.PassEnv {
			list = append(list, optionalSecret(name, "A variable for the programs that tools run. Empty leaves it unset."))
		}
	}
	return slices.DeleteFunc(list, func(s setting) bool { return slices.Contains(hostVariables, strings.ToUpper(s.variable)) })
}

// variableName matches the names that are safe as a setting's key, which a host puts in a regular expression.
var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// variablesIn returns the names of the variables that the server expands in the paths.
func variablesIn(paths []string) []string {
	var names []string
	for _, path := range paths {
		os.Expand(path, func(name string) string {
			if variableName.MatchString(name) {
				names = append(names, name)
			}
			return ""
		})
	}
	return names
}
