package lsp

import (
	"encoding/json"
	"fmt"
)

func (s *server) handleRequest(request message) {
	result, err := catchPanic(func() (any, error) { return s.answer(request) })
	if err != nil {
		s.out.fail(request.ID, err)
		return
	}
	s.out.reply(request.ID, result)
}

// answer returns the result of a request, for JSON.
func (s *server) answer(request message) (any, error) {
	switch {
	case s.phase == phaseNew && request.Method == "initialize":
		return withParams(request, s.initialize)
	case s.phase == phaseNew:
		return nil, &rpcError{Code: codeNotInitialized, Message: "the first request must be initialize"}
	case s.phase == phaseShutDown:
		return nil, &rpcError{Code: codeInvalidRequest, Message: "the server is shut down"}
	}
	switch request.Method {
	case "initialize":
		return nil, &rpcError{Code: codeInvalidRequest, Message: "the server is initialized already"}
	case "shutdown":
		s.finishAllChecks()
		s.phase = phaseShutDown
		return nil, nil
	case "textDocument/completion":
		return withParams(request, s.complete)
	case "textDocument/hover":
		return withParams(request, s.hover)
	case "textDocument/definition":
		return withParams(request, s.definition)
	case "textDocument/formatting":
		return withParams(request, s.format)
	}
	return nil, &rpcError{Code: codeMethodNotFound, Message: fmt.Sprintf("there is no method %.100q", request.Method)}
}

// withParams calls a method with the decoded parameters of a request.
func withParams[Params, Result any](request message, method func(Params) Result) (any, error) {
	var params Params
	if err := decodeParams(request, &params); err != nil {
		return nil, err
	}
	return method(params), nil
}

func decodeParams[Params any](received message, params *Params) error {
	if err := json.Unmarshal(received.Params, params); err != nil {
		return &rpcError{Code: codeInvalidParams, Message: fmt.Sprintf("invalid parameters of %s: %v", received.Method, err)}
	}
	return nil
}

func (s *server) initialize(params initializeParams) json.RawMessage {
	s.phase = phaseRunning
	s.client = params.Capabilities
	return json.RawMessage(initializeResult)
}

// handleNotification ignores one that it does not know, or that comes too early or too late, as the protocol asks.
func (s *server) handleNotification(notification message) {
	if s.phase != phaseRunning {
		return
	}
	switch notification.Method {
	case "initialized":
		if s.client.Workspace.DidChangeWatchedFiles.DynamicRegistration {
			s.out.send(message{ID: json.RawMessage(`"watch"`), Method: "client/registerCapability", Params: json.RawMessage(watchParams)})
		}
	case "textDocument/didOpen":
		s.updateDocuments(notification, s.open)
	case "textDocument/didChange":
		s.updateDocuments(notification, s.change)
	case "textDocument/didClose":
		s.updateDocuments(notification, s.close)
	case "textDocument/didSave", "workspace/didChangeWatchedFiles":
		// Each check reads the disk again.
		s.revision++
	}
}

func (s *server) updateDocuments(notification message, update func(documentParams)) {
	var params documentParams
	if err := decodeParams(notification, &params); err != nil {
		s.logError(err)
		return
	}
	update(params)
	s.revision++
}
