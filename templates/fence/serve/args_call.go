package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const callHelp = `
  --call TOOL [JSON]   makes one call as a client would, and prints the reply
`

// parseCall returns the call that a --call flag asks for, and the arguments that are left to parse.
// What follows the tool's name is never taken for a folder, or a slip in the JSON would choose another root.
func (s Server) parseCall(flag string, following []string) (call *singleCall, rest []string, err error) {
	tool, hasValue := strings.CutPrefix(flag, "--call=")
	if !hasValue {
		tool, following = nextValue(following)
	}
	if tool == "" {
		return nil, nil, errors.New("--call takes the name of a tool: see --describe")
	}
	arguments, following := nextValue(following)
	isObject := strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments))
	if arguments != "" && !isObject {
		return nil, nil, fmt.Errorf(`the tool's arguments must be one JSON object, as in '{"path": "a.txt"}', and not %.80q; folders go before --call`, arguments)
	}
	if limit := s.Policy.Limits.MaxRequest; len(arguments) > int(limit) {
		return nil, nil, fmt.Errorf("the tool's arguments are longer than max_request, which is %s", limit)
	}
	return &singleCall{tool: tool, arguments: []byte(arguments)}, following, nil
}

// nextValue takes the first of the arguments, unless there is none or it is a flag.
func nextValue(args []string) (value string, rest []string) {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return "", args
	}
	return args[0], args[1:]
}

// checkCall fails if --call is given with a flag that does something else.
func (o options) checkCall() error {
	if o.call != nil && (o.describe || o.http || o.history.List || o.history.Undo != "") {
		return errors.New("--call does not go with --describe, --http, --history or --undo")
	}
	return nil
}
