package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

type options struct {
	help, version, describe, http bool
	address                       string
	folders                       []string
}

// parseArgs is by hand because the value of --http is optional, which package flag cannot say.
func (s Server) parseArgs(args []string) (o options, err error) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--help" || arg == "-h":
			o.help = true
		case arg == "--version":
			o.version = true
		case arg == "--describe":
			o.describe = true
		case arg == "--http" || strings.HasPrefix(arg, "--http="):
			if s.HTTP == nil {
				return o, errors.New("--http needs an http block in the policy of this build")
			}
			o.http, o.address = true, s.Policy.HTTP.Listen
			if _, address, ok := strings.Cut(arg, "="); ok {
				o.address = address
			} else if i+1 < len(args) && isAddress(args[i+1]) {
				i++
				o.address = args[i]
			} else if i+1 < len(args) && isPort(args[i+1]) {
				return o, fmt.Errorf("--http takes a host and a port, as in 127.0.0.1:%s", args[i+1])
			}
		case strings.HasPrefix(arg, "-"):
			return o, fmt.Errorf("unknown flag %q: see --help", arg)
		default:
			o.folders = append(o.folders, arg)
		}
	}
	return o, nil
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
	usage := "[--describe] [--version]"
	if s.HTTP != nil {
		usage += " [--http [ADDR]]"
	}
	if len(p.Roots) == 1 && p.Roots[0].Env == policy.RootsEnv {
		usage += " [FOLDER...]"
	}
	modes := make([]string, len(p.Modes))
	for i, mode := range p.Modes {
		modes[i] = mode.Name
	}
	text := fmt.Sprintf("Usage: %s %s\n\nAn MCP server on stdio. --describe prints its mode, roots and tools.\n\nEnvironment:\n", p.Build, usage)
	text += fmt.Sprintf("  %-16s %s (default %s)\n", policy.ModeEnv, strings.Join(modes, " or "), p.DefaultMode)
	text += fmt.Sprintf("  %-16s 1 allows the commands that need it\n", policy.AllowExecEnv)
	for _, root := range p.Roots {
		if root.Env != "" {
			text += fmt.Sprintf("  %-16s folders of root %s, listed as in PATH (default %s)\n", root.Env, root.Name, root.Path)
		}
		if root.Store != nil && root.Store.PostgresDSNEnv != "" {
			text += fmt.Sprintf("  %-16s the PostgreSQL connection string of root %s\n", root.Store.PostgresDSNEnv, root.Name)
		}
	}
	if p.HTTP != nil && p.HTTP.TokenEnv != "" {
		text += fmt.Sprintf("  %-16s the token that callers send over HTTP\n", p.HTTP.TokenEnv)
	}
	_, err := io.WriteString(out, text)
	return err
}
