package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Call returns the text of a tool's reply. A reply that is an error gives an error with that text.
// A mistake of the test's own also fails the test, so that it cannot pass for a refusal.
func (s *Server) Call(ctx context.Context, caller Caller, name string, args map[string]any) (string, error) {
	s.t.Helper()
	result, err := s.call(ctx, caller, name, args)
	if err != nil {
		s.t.Errorf("handlerstest: %v", err)
		return "", err
	}
	if result.IsError {
		return "", errors.New(result.Text)
	}
	return result.Text, nil
}

func (s *Server) call(ctx context.Context, caller Caller, name string, args map[string]any) (guard.Result, error) {
	if s.policy.Tool(name) == nil {
		return guard.Result{}, fmt.Errorf("%s has no Go tool %q", s.policy.Build, name)
	}
	request := guard.Request{CanAsk: caller.Approve != nil}
	var err error
	if args != nil {
		request.Arguments, err = json.Marshal(args)
		if err != nil {
			return guard.Result{}, fmt.Errorf("the arguments: %w", err)
		}
	}
	// A server's transport rejects such a request before the guard gets it.
	if limit := s.policy.Limits.MaxRequest; len(request.Arguments) > int(limit) {
		return guard.Result{Text: fmt.Sprintf("Error: the request is longer than max_request, which is %s", limit), IsError: true}, nil
	}
	request.Caller, err = caller.verified(s.policy)
	if err != nil {
		return guard.Result{}, err
	}
	guarded, err := s.guardFor(caller)
	if err != nil {
		return guard.Result{}, err
	}
	tools, refusal := guarded.ToolsFor(request.Caller)
	if refusal != nil {
		return guard.Result{Text: refusal.Error(), IsError: true}, nil
	}
	i := slices.IndexFunc(tools, func(tool *guard.Tool) bool { return tool.Name == name })
	if i < 0 {
		return guard.Result{Text: "Error: " + name + " is not listed for this caller", IsError: true}, nil
	}
	result := tools[i].Call(ctx, request)
	if question := result.Question; question != nil {
		request.Answer = &guard.Answer{Nonce: question.Nonce, Approved: caller.Approve(question.Text)}
		result = tools[i].Call(ctx, request)
	}
	return result, nil
}

func (s *Server) guardFor(caller Caller) (*guard.Guard, error) {
	if caller.isRemote() && s.byRole != nil {
		if caller.Mode != "" {
			return nil, errors.New("the roles of a remote caller choose its mode: leave Mode out")
		}
		return s.byRole, nil
	}
	grant, err := s.policy.Grant(caller.Mode, false)
	if err != nil {
		return nil, err
	}
	return s.byMode[grant.Mode.Name], nil
}

// Decode turns the reply of a tool with typed output into that type.
func Decode[T any](text string, err error) (T, error) {
	var output T
	if err != nil {
		return output, err
	}
	err = json.Unmarshal([]byte(text), &output)
	return output, err
}
