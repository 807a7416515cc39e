package policy

var offsetParam = countParam("offset", "Go on from this entry, when a cut reply says so.")

var fileBuiltins = []Builtin{
	{
		Name: "read_file", Title: "Read file", Handler: "files.ReadText", Effects: looks,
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
		Name: "inspect_workspace", Title: "Inspect workspace", Handler: "files.Inspect", Effects: looks,
		Description: "List every file and folder below a folder, sorted, one on each line.",
		Params:      []Param{{Name: "subdir", Type: TypePath, Default: `"."`, Description: "The folder to list."}, offsetParam},
	},
	{
		Name: "write_file", Title: "Write file", Handler: "files.Write", Effects: overrides,
		Description: "Write a text file, and make the folders above it. Overwrites an existing file without warning.",
		Params: []Param{
			pathParam("path", Write, "The file to write."),
			{Name: "content", Description: "The whole new content.", Fills: "path"},
		},
	},
	{
		Name: "delete_file", Title: "Delete file", Handler: "files.Delete", Effects: overrides,
		Description: "Delete a file, link or folder for good. There is no way to undo it.",
		Params: []Param{
			pathParam("path", Relink, "What to delete. A link is deleted, not its target."),
			flagParam("recursive", "Delete a folder with all that it holds."),
		},
	},
}
