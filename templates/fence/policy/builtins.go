package policy

var (
	looks     = Annotations{ReadOnly: true, Idempotent: true}
	overrides = Annotations{Destructive: true, Idempotent: true}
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

var offsetParam = countParam("offset", "Go on from this entry, when a cut reply says so.")

var builtins = []Builtin{
	{
		Name: "read_file", Title: "Read file", Factory: "files.ReadText", Effects: looks,
		Description: "Read a text file, whole or by lines. Long text is cut, and the reply says how to go on.",
		Params: []Param{
			pathParam("path", Read, "The file to read."),
			countParam("head", "Read only this many lines from the top."),
			countParam("tail", "Read only this many lines from the end."),
			countParam("offset", "Start at this line; the first is 1."),
			countParam("limit", "Read at most this many lines."),
			{Name: "byteOffset", Type: TypeInteger, Optional: true, Min: "0", Description: "Go on from this byte, when a cut reply says so."},
		},
	},
	{
		Name: "inspect_workspace", Title: "Inspect workspace", Factory: "files.Inspect", Effects: looks,
		Description: "List every file and folder below a folder, sorted, one on each line.",
		Params:      []Param{{Name: "subdir", Type: TypePath, Default: `"."`, Description: "The folder to list."}, offsetParam},
	},
	{
		Name: "write_file", Title: "Write file", Factory: "files.Write", Effects: overrides,
		Description: "Write a text file, and make the folders above it. Overwrites an existing file without warning.",
		Params: []Param{
			pathParam("path", Write, "The file to write."),
			{Name: "content", Description: "The whole new content."},
		},
	},
	{
		Name: "delete_file", Title: "Delete file", Factory: "files.Delete", Effects: overrides,
		Description: "Delete a file, link or folder for good. There is no way to undo it.",
		Params: []Param{
			pathParam("path", Relink, "What to delete. A link is deleted, not its target."),
			flagParam("recursive", "Delete a folder with all that it holds."),
		},
	},
	{
		Name: "run_command", Title: "Run command", Factory: "command.Shell", Shell: true,
		Effects: Annotations{Destructive: true},
		Description: "Run a shell command line in the workspace, with no input and no network. " +
			"It can overwrite and delete files there. Replies with the exit status, stdout and stderr.",
		Params: []Param{{Name: "command", Description: "The line to give to sh -c."}},
	},
}
