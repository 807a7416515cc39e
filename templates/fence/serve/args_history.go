package serve

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const historyHelp = `
  --history        lists the changes that can be undone, newest first
  --history=ID     shows every path of one change
  --undo ID|last   undoes a change, unless one of its paths has changed since
  --force          undoes it even then
`

func isHistoryFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return name == "--history" || name == "--undo" || arg == "--force"
}

// parseHistoryFlag adds one flag to the command, and returns the arguments that are left to parse.
func (s Server) parseHistoryFlag(command *HistoryCommand, flag string, following []string, site policy.Site) (rest []string, err error) {
	name, value, hasValue := strings.Cut(flag, "=")
	if s.History == nil {
		return nil, fmt.Errorf("%s needs a root with a history block in the policy of this build", name)
	}
	switch name {
	case "--force":
		command.Force = true
	case "--history":
		if hasValue && value == "" {
			return nil, errors.New("--history= takes the id of a change")
		}
		if !hasValue && len(following) > 0 && namesChange(following[0], site) {
			value = following[0]
			following = following[1:]
		}
		command.List = true
		command.Show = value
	case "--undo":
		if !hasValue && len(following) > 0 {
			value = following[0]
			following = following[1:]
		}
		if value == "" || strings.HasPrefix(value, "-") {
			return nil, errors.New(`--undo takes the id of a change, or "last": see --history`)
		}
		if command.Undo != "" {
			return nil, errors.New("--undo takes one change at a time")
		}
		command.Undo = value
	}
	return following, nil
}

// namesChange reports whether the argument after --history is the id of a change, and not a folder to serve.
// A folder's name can have the form of an id, so one that exists is taken for the folder.
func namesChange(arg string, site policy.Site) bool {
	// This is the form of package state's ids. A server without history does not link that package.
	const idLength = 10
	isID := len(arg) == idLength && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyz234567") == ""
	if !isID && arg != "last" {
		return false
	}
	_, err := os.Lstat(site.Expand(arg))
	return err != nil
}

// checkHistory fails if the history's flags are given with one that does something else.
func (o options) checkHistory() error {
	undoes := o.history.Undo != ""
	switch {
	case o.history.Force && !undoes:
		return errors.New("--force goes only with --undo")
	case o.history.List && undoes:
		return errors.New("use either --history or --undo")
	case (o.history.List || undoes) && (o.describe || o.http):
		return errors.New("--history and --undo do not go with --describe or --http")
	}
	return nil
}
