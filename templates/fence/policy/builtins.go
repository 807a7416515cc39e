package policy

var (
	noEffects  = Annotations{ReadOnly: true, Idempotent: true}
	overwrites = Annotations{Destructive: true, Idempotent: true}
)

func pathParam(name string, access Access, description string) Param {
	return Param{Name: name, Type: TypePath, Access: access, Description: description}
}

func countParam(name, description string) Param {
	return Param{Name: name, Type: TypeInteger, Optional: true, Min: "1", Description: description}
}

func flagParam(name, description string) Param {
	return Param{Name: name, Type: TypeBool, Default: "false", Description: description}
}

// The built-ins that need setting up.
const (
	ShellBuiltin  = "run_command"
	MemoryBuiltin = "memory"
)

var shellBuiltin = Builtin{
	Name:    ShellBuiltin,
	Kind:    KindCommand,
	Title:   "Run command",
	Shell:   true,
	Effects: Annotations{Destructive: true},
	Description: "Run a shell command line in the workspace, with no input and no network. " +
		"It can overwrite and delete files there. Replies with the exit status, stdout and stderr.",
	// The line follows "--", so sh never takes it for an option.
	Params: []Param{{Name: "command", AllowDash: true, Description: "The line to give to sh -c."}},
	Exec: &Exec{
		Program: "/bin/sh",
		Args: []Arg{
			{Words: []Word{{{Text: "-c"}}}},
			{Words: []Word{{{Text: "--"}}}},
			{Words: []Word{{{Param: "command"}}}},
		},
		WritesGranted: true,
		OKExit:        []int{0},
		OptIn:         true,
	},
}

var memoryBuiltin = Builtin{
	Name:    MemoryBuiltin,
	Kind:    KindMemory,
	Title:   "Memory",
	Effects: Annotations{Destructive: true},
	Description: "Keep notes between conversations. Before you start a task, view your memory folder for earlier work, " +
		"and record progress as you go. str_replace overwrites text, and delete removes files for good.",
	Params: []Param{
		{Name: ActionParam, Enum: []JSON{`"view"`, `"create"`, `"str_replace"`, `"insert"`, `"delete"`, `"rename"`}, Description: "What to do."},
		{Name: "path", Type: TypePath, Optional: true, Description: "The file or folder, for every command but rename."},
		{Name: "view_range", Type: TypeInteger, List: true, Optional: true, Description: "For view: the first and last line, from 1; -1 is the end."},
		{Name: "file_text", Optional: true, Fills: "path", Description: "For create: the content."},
		{Name: "old_str", Optional: true, Description: "For str_replace: text that occurs exactly once."},
		{Name: "new_str", Optional: true, Fills: "path", Description: "For str_replace: its replacement. Leave out to delete it."},
		{Name: "insert_line", Type: TypeInteger, Optional: true, Description: "For insert: the line after which to insert; 0 is the top."},
		{Name: "insert_text", Optional: true, Fills: "path", Description: "For insert: the text."},
		{Name: "old_path", Type: TypePath, Optional: true, Description: "For rename: the present name."},
		{Name: "new_path", Type: TypePath, Optional: true, Description: "For rename: the new name, which must not exist."},
	},
	Actions: []Action{
		{Name: "view", Needs: []string{"path"}, Takes: []string{"view_range"}},
		{Name: "create", Needs: []string{"path", "file_text"}, Access: Write},
		{Name: "str_replace", Needs: []string{"path", "old_str"}, Takes: []string{"new_str"}, Access: Write},
		{Name: "insert", Needs: []string{"path", "insert_line", "insert_text"}, Access: Write},
		{Name: "delete", Needs: []string{"path"}, Access: Relink},
		{Name: "rename", Needs: []string{"old_path", "new_path"}, Access: Relink},
	},
}
