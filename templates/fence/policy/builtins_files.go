package policy

var (
	offsetParam  = countParam("offset", "Go on from this entry, when a cut reply says so.")
	excludeParam = Param{
		Name: "excludePatterns", List: true, Optional: true, MaxLength: maxSearchPattern,
		Description: "Globs on the path below the folder, such as **/node_modules. What they match is left out, with all that it holds.",
	}
	readParams = []Param{
		pathParam("path", Read, "The file to read."),
		countParam("head", "Read only this many lines from the top."),
		countParam("tail", "Read only this many lines from the end."),
		countParam("offset", "Start at this line; the first is 1."),
		countParam("limit", "Read at most this many lines."),
		{Name: "byteOffset", Type: TypeInteger, Optional: true, Min: "0", Description: "Go on from this byte, when a cut reply says so."},
	}
)

const (
	maxSearchPattern = 4096
	readDescription  = "Read a text file, whole or by lines. Long text is cut, and the reply says how to go on."
)

var fileBuiltins = []Builtin{
	{
		Name: "read_text_file", Title: "Read text file", Handler: "files.ReadText", Effects: noEffects,
		Description: readDescription, Params: readParams,
	},
	{
		Name: "read_file", Title: "Read file", Handler: "files.ReadText", Effects: noEffects,
		Description: readDescription, Params: readParams,
	},
	{
		Name: "read_media_file", Title: "Read media file", Handler: "files.ReadMedia", Effects: noEffects,
		Description: "Read an image, a sound or any other binary file, whole. A file over 5MiB is refused.",
		Params:      []Param{pathParam("path", Read, "The file to read.")},
	},
	{
		Name: "read_multiple_files", Title: "Read several files", Handler: "files.ReadMultiple", Effects: noEffects,
		Description: "Read several text files in one call. A missing file does not fail the others, but a refused path refuses the call. " +
			"The files share one result limit.",
		Params: []Param{{Name: "paths", Type: TypePath, List: true, Description: "The files to read; at least one."}},
	},
	{
		Name: "write_file", Title: "Write file", Handler: "files.Write", Effects: overwrites,
		Description: "Write a text file, and make the folders above it. Overwrites an existing file without warning.",
		Params: []Param{
			pathParam("path", Write, "The file to write."),
			{Name: "content", Description: "The whole new content.", Fills: "path"},
		},
	},
	{
		Name: "edit_file", Title: "Edit file", Handler: "files.Edit", Effects: Annotations{Destructive: true},
		Description: "Overwrite pieces of text in a file, and reply with a diff. If any edit fails, nothing is written. " +
			"The file's encoding and line endings are kept.",
		Params: []Param{
			pathParam("path", Write, "The file to change."),
			{Name: "edits", Type: TypeObject, List: true, Description: "Applied in order, each to the result of the one before.", Fields: []Param{
				{Name: "oldText", Description: "Literal text, white space included, that occurs exactly once."},
				{Name: "newText", Description: "Literal text to put in its place."},
				flagParam("replaceAll", "Replace every occurrence, however many."),
			}},
			flagParam("dryRun", "Show the diff and write nothing."),
		},
	},
	{
		Name: "create_directory", Title: "Create folder", Handler: "files.CreateDirectory", Effects: Annotations{Idempotent: true},
		Description: "Make a folder and the folders above it. One that exists is left as it is.",
		Params:      []Param{pathParam("path", Write, "The folder to make.")},
	},
	{
		Name: "list_directory", Title: "List folder", Handler: "files.List", Effects: noEffects,
		Description: "List one folder, sorted by name, with [DIR] or [FILE] before each entry.",
		Params:      []Param{pathParam("path", Read, "The folder to list."), offsetParam},
	},
	{
		Name: "list_directory_with_sizes", Title: "List folder with sizes", Handler: "files.ListWithSizes", Effects: noEffects,
		Description: "List one folder with the size of each file, and then the totals. What subfolders hold is not counted.",
		Params: []Param{
			pathParam("path", Read, "The folder to list."),
			{Name: "sortBy", Enum: []JSON{`"name"`, `"size"`}, Default: `"name"`, Description: "By name, or the largest first."},
			offsetParam,
		},
	},
	{
		Name: "directory_tree", Title: "Folder tree", Handler: "files.Tree", Effects: noEffects,
		Description: "Show all that is below a folder as a JSON array of {name, type, children}. " +
			`A long tree is cut, and ends in an entry of type "notice" that says how to go on.`,
		Params: []Param{
			pathParam("path", Read, "The top of the tree."),
			excludeParam,
			countParam("depth", "Show only this many levels."),
			offsetParam,
		},
	},
	{
		Name: "move_file", Title: "Move file", Handler: "files.Move", Effects: Annotations{Destructive: true},
		Description: "Move or rename a file, link or folder, so that its old name is gone. Never overwrites: fails if the destination exists.",
		Params: []Param{
			pathParam("source", Relink, "What to move. A link is moved, not its target."),
			pathParam("destination", Relink, "The whole new path, not the folder to move into."),
		},
	},
	{
		Name: "search_files", Title: "Search file names", Handler: "files.SearchFiles", Effects: noEffects,
		Description: "Find files and folders by a glob on their path below a folder. Replies with absolute paths.",
		Params: []Param{
			pathParam("path", Read, "The folder to search."),
			{Name: "pattern", MaxLength: maxSearchPattern, Description: "*.go matches in the folder itself, and **/*.go at any depth. Letter case counts."},
			excludeParam,
			offsetParam,
		},
	},
	{
		Name: "get_file_info", Title: "File information", Handler: "files.Info", Effects: noEffects,
		Description: "Give the size, times, type and permissions of a file or folder.",
		Params:      []Param{pathParam("path", Read, "The file or folder.")},
	},
	{
		Name: "list_allowed_directories", Title: "List allowed folders", Handler: "files.ListAllowed", Effects: noEffects,
		Description: "List the folders that are in reach. Each is writable in this mode unless it is marked (read-only).",
	},
	{
		Name: "inspect_workspace", Title: "Inspect workspace", Handler: "files.Inspect", Effects: noEffects,
		Description: "List every file and folder below a folder, sorted, one on each line.",
		Params:      []Param{{Name: "subdir", Type: TypePath, Default: `"."`, Description: "The folder to list."}, offsetParam},
	},
	{
		Name: "delete_file", Title: "Delete file", Handler: "files.Delete", Effects: overwrites,
		Description: deleteForGood,
		Params: []Param{
			pathParam("path", Relink, "What to delete. A link is deleted, not its target."),
			flagParam("recursive", "Delete a folder with all that it holds."),
		},
	},
	{
		Name: "copy_file", Title: "Copy file", Handler: "files.Copy", Effects: Annotations{Idempotent: true},
		Description: "Copy a file, or a folder with all that it holds. Never overwrites: fails if the destination exists.",
		Params: []Param{
			pathParam("source", Read, "What to copy."),
			pathParam("destination", Relink, "The whole path of the copy, not the folder to copy into."),
		},
	},
	{
		Name: "append_file", Title: "Append to file", Handler: "files.Append",
		Description: "Add text to the end of a file, or create it. No line break is put in between, and a repeated call adds the text again. " +
			"The file's encoding and line endings are kept.",
		Params: []Param{
			pathParam("path", Write, "The file to add to."),
			{Name: "content", Description: "The text to add.", Fills: "path"},
		},
	},
	{
		Name: "search_text", Title: "Search text", Handler: "files.SearchText", Effects: noEffects,
		Description: "Find the lines that hold some text, in one file or in all below a folder. Replies with path:line:text. " +
			"Binary files and links are skipped.",
		Params: []Param{
			pathParam("path", Read, "The folder or file to search."),
			{Name: "pattern", MaxLength: maxSearchPattern, Description: "The text to find within one line."},
			flagParam("regex", "Read the pattern as an RE2 regular expression."),
			flagParam("ignoreCase", "Let letter case differ."),
			{Name: "glob", Optional: true, MaxLength: maxSearchPattern, Description: "Search only the files that match: *.go at any depth, or src/**/*.go by the path below the folder."},
			{Name: "context", Type: TypeInteger, Optional: true, Min: "0", Max: "100", Description: "Also show this many lines before and after each match."},
			offsetParam,
		},
	},
}
