package policy

// The git built-ins. They have the names and parameters of the official mcp-server-git.
const (
	GitStatusBuiltin       = "git_status"
	GitDiffUnstagedBuiltin = "git_diff_unstaged"
	GitDiffStagedBuiltin   = "git_diff_staged"
	GitDiffBuiltin         = "git_diff"
	GitLogBuiltin          = "git_log"
	GitShowBuiltin         = "git_show"
	GitBranchBuiltin       = "git_branch"
	GitAddBuiltin          = "git_add"
	GitResetBuiltin        = "git_reset"
	GitCommitBuiltin       = "git_commit"
	GitCreateBranchBuiltin = "git_create_branch"
	GitCheckoutBuiltin     = "git_checkout"
)

// RepoPathParam is the parameter by which every git built-in is told its repository.
const RepoPathParam = "repo_path"

var contextLinesParam = Param{
	Name: "context_lines", Type: TypeInteger, Default: "3", Min: "0", Max: "10000",
	Description: "How many unchanged lines to show around each change.",
}

// gitWord returns a parameter whose value git gets as an argument, and so must not take for an option.
func gitWord(name, description string) Param {
	return Param{Name: name, NotPattern: `^-|\x00`, MaxLength: 1024, Description: description}
}

func optionalGitWord(name, description string) Param {
	param := gitWord(name, description)
	param.Optional = true
	return param
}

var gitBuiltins = []Builtin{
	{
		Name:        GitStatusBuiltin,
		Title:       "Git status",
		Effects:     noEffects,
		Description: "Show the branch, and the files that are staged, changed or untracked.",
	},
	{
		Name:        GitDiffUnstagedBuiltin,
		Title:       "Git diff of unstaged changes",
		Effects:     noEffects,
		Description: "Show the changes to tracked files that are not yet staged.",
		Params:      []Param{contextLinesParam},
	},
	{
		Name:        GitDiffStagedBuiltin,
		Title:       "Git diff of staged changes",
		Effects:     noEffects,
		Description: "Show the changes that are staged for the next commit.",
		Params:      []Param{contextLinesParam},
	},
	{
		Name:        GitDiffBuiltin,
		Title:       "Git diff",
		Effects:     noEffects,
		Description: "Show how the tracked files differ from a branch or a commit.",
		Params:      []Param{gitWord("target", "The branch, tag or commit to compare with."), contextLinesParam},
	},
	{
		Name:        GitLogBuiltin,
		Title:       "Git log",
		Effects:     noEffects,
		Description: "List the commits of the current branch, newest first.",
		Params: []Param{
			{Name: "max_count", Type: TypeInteger, Default: "10", Min: "1", Max: "100000", Description: "The most commits to list."},
			optionalGitWord("start_timestamp", `Leave out older commits. A date such as "2024-01-15T14:30:25" or "2 weeks ago".`),
			optionalGitWord("end_timestamp", "Leave out newer commits. A date, as for start_timestamp."),
		},
	},
	{
		Name:        GitShowBuiltin,
		Title:       "Git show",
		Effects:     noEffects,
		Description: "Show a commit's message, and how it differs from its first parent.",
		Params:      []Param{gitWord("revision", "A branch, tag or commit, such as HEAD~1.")},
	},
	{
		Name:        GitBranchBuiltin,
		Title:       "Git branches",
		Effects:     noEffects,
		Description: "List branches.",
		Params: []Param{
			{Name: "branch_type", Enum: []JSON{`"local"`, `"remote"`, `"all"`}, Default: `"local"`, Description: "Which branches to list."},
			optionalGitWord("contains", "List only branches that hold this commit."),
			optionalGitWord("not_contains", "List only branches that do not hold this commit."),
		},
	},
	{
		Name:        GitAddBuiltin,
		Title:       "Git add",
		Effects:     Annotations{Idempotent: true},
		Description: "Stage new, changed and deleted files for the next commit. Ignored files, and those that the policy denies, are left out.",
		Params: []Param{
			{Name: GitFilesParam, List: true, Description: `Files or folders, relative to repo_path. "." is all of it. They are names, not patterns.`},
		},
	},
	{
		Name:        GitResetBuiltin,
		Title:       "Git reset",
		Effects:     overwrites,
		Description: "Unstage the staged changes. No file is changed.",
	},
	{
		Name:        GitCommitBuiltin,
		Title:       "Git commit",
		Description: "Commit the staged changes, under the user's name. No hook runs.",
		Params:      []Param{{Name: "message", Description: "The commit message."}},
	},
	{
		Name:        GitCreateBranchBuiltin,
		Title:       "Git create branch",
		Description: "Create a local branch, without switching to it.",
		Params: []Param{
			gitWord("branch_name", "The new branch's name."),
			optionalGitWord("base_branch", "The branch, tag or commit at which it starts. Without it, the current commit."),
		},
	},
	{
		Name:        GitCheckoutBuiltin,
		Title:       "Git checkout",
		Effects:     overwrites,
		Description: "Switch to a local branch, which replaces and deletes tracked files. It fails if uncommitted work would be lost.",
		Params:      []Param{gitWord("branch_name", "The local branch to switch to.")},
	},
}

// asGitCommands completes the git built-ins with what they all share.
func asGitCommands(declared []Builtin) []Builtin {
	commands := ofKind(KindCommand, declared)
	for i := range commands {
		command := &commands[i]
		changes := !command.Effects.ReadOnly
		repoPath := pathParam(RepoPathParam, Read, "A folder in the repository.")
		repoPath.Default = `"."`
		if changes {
			repoPath.Access = Write
		}
		command.Git = true
		command.Params = append([]Param{repoPath}, command.Params...)
		command.Exec = &Exec{Program: "git", WritesGranted: changes, OKExit: []int{0}}
	}
	return commands
}
