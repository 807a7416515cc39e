package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// options is the parsed command line.
type options struct {
	help     bool
	version  bool
	describe bool
	http     bool
	// address is where to listen if http is set.
	address string
	folders []string
	history HistoryCommand
	// call is nil unless --call is given.
	call *singleCall
}

// onlyLooks reports whether the server must create and change nothing.
func (o options) onlyLooks() bool { return o.describe || o.history.List }

// parseArgs is written by hand because the value of --http is optional, which package flag does not support.
func (s Server) parseArgs(args []string, site policy.Site) (options, error) {
	var parsed options
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--help" || arg == "-h":
			parsed.help = true
		case arg == "--version":
			parsed.version = true
		case arg == "--describe":
			parsed.describe = true
		case arg == "--http" || strings.HasPrefix(arg, "--http="):
			var err error
			parsed.address, args, err = s.parseAddress(arg, args)
			if err != nil {
				return options{}, err
			}
			parsed.http = true
		case arg == "--call" || strings.HasPrefix(arg, "--call="):
			if parsed.call != nil {
				return options{}, errors.New("--call makes one call at a time")
			}
			var err error
			parsed.call, args, err = s.parseCall(arg, args)
			if err != nil {
				return options{}, err
			}
		case isHistoryFlag(arg):
			var err error
			args, err = s.parseHistoryFlag(&parsed.history, arg, args, site)
			if err != nil {
				return options{}, err
			}
		case strings.HasPrefix(arg, "-"):
			return options{}, fmt.Errorf("unknown flag %q: see --help", arg)
		default:
			parsed.folders = append(parsed.folders, arg)
		}
	}
	return parsed, cmp.Or(parsed.checkCall(), parsed.checkHistory())
}

// parseAddress returns the address that an --http flag selects, and the arguments that are left to parse.
func (s Server) parseAddress(flag string, following []string) (address string, rest []string, err error) {
	if s.HTTP == nil {
		return "", nil, errors.New("--http needs an http block in the policy of this build")
	}
	if value, hasValue := strings.CutPrefix(flag, "--http="); hasValue {
		return value, following, nil
	}
	if len(following) > 0 && isAddress(following[0]) {
		return following[0], following[1:], nil
	}
	if len(following) > 0 && isPort(following[0]) {
		return "", nil, fmt.Errorf("--http takes a host and a port, as in 127.0.0.1:%s", following[0])
	}
	return s.Policy.HTTP.Listen, following, nil
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	return err == nil && isPort(port) && !strings.HasPrefix(text, "-")
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

func (s Server) printHelp(out io.Writer) error {
	p := s.Policy
	usage := "[--describe] [--version] [--call TOOL [JSON]]"
	if s.HTTP != nil {
		usage += " [--http [ADDR]]"
	}
	if s.History != nil {
		usage += " [--history[=ID]] [--undo ID|last [--force]]"
	}
	if len(p.Roots) == 1 && p.Roots[0].Env == policy.RootsEnv {
		usage += " [FOLDER...]"
	}
	modes := make([]string, len(p.Modes))
	for i, mode := range p.Modes {
		modes[i] = mode.Name
	}
	text := fmt.Sprintf("Usage: %s %s\n\nAn MCP server on stdio. --describe prints its mode, roots and tools.\n", p.Build, usage)
	text += callHelp
	if s.History != nil {
		text += historyHelp
	}
	text += "\nEnvironment:\n"
	text += fmt.Sprintf("  %-16s %s (default %s)\n", policy.ModeEnv, strings.Join(modes, " or "), p.DefaultMode)
	text += fmt.Sprintf("  %-16s 1 allows the commands that need it\n", policy.AllowExecEnv)
	for _, root := range p.Roots {
		if root.Env != "" {
			text += fmt.Sprintf("  %-16s folders of root %s, listed as in PATH (default %s)\n", root.Env, root.Name, root.Path)
		}
		if root.StoreKind() == policy.StorePostgres {
			text += fmt.Sprintf("  %-16s the PostgreSQL connection string of root %s\n", root.Store.PostgresDSNEnv, root.Name)
		}
	}
	if s.State != nil {
		text += fmt.Sprintf("  %-16s holds the state folder, fencegen (default ~/.local/state)\n", policy.StateEnv)
	}
	if p.HTTP != nil && p.HTTP.TokenEnv != "" {
		text += fmt.Sprintf("  %-16s the token that callers send over HTTP\n", p.HTTP.TokenEnv)
	}
	_, err := io.WriteString(out, text)
	return err
}
