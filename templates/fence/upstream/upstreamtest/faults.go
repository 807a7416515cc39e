package upstreamtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

func hang(e *exchange, a arguments) {
	e.report(0, 1, "hanging")
	<-e.ctx.Done()
	if errors.Is(context.Cause(e.ctx), errCancelled) {
		e.server.mu.Lock()
		defer e.server.mu.Unlock()
		e.server.cancelled = append(e.server.cancelled, a.Label)
	}
}

func cancelled(e *exchange, _ arguments) { e.answerText(encode(e.server.Cancelled())) }

// wedge runs in the goroutine that reads the input.
func wedge(e *exchange, _ arguments) {
	e.report(0, 1, "wedged")
	<-e.ctx.Done()
}

func crash(e *exchange, _ arguments) { e.out.crash() }

func flood(e *exchange, a arguments) {
	line := "junk"
	switch a.Kind {
	case "blank":
		line = ""
	case "notifications":
		line = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"flood"}}`
	case "progress":
		line = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"progressToken":` +
			cmp.Or(string(e.Params.Meta.ProgressToken), "0") + `}}`
	case "requests":
		line = `{"jsonrpc":"2.0","id":"flood","method":"ping"}`
	}
	for sent := 0; a.Count == 0 || sent < a.Count; sent++ {
		if e.out.send(line, false) != nil {
			return
		}
	}
	e.answerText("flooded")
}

func huge(e *exchange, a arguments) {
	e.answer(`"content":[{"type":"text","text":"` + strings.Repeat("x", cmp.Or(a.Bytes, 17<<20)) + `"}]`)
}

func nonsense(e *exchange, a arguments) {
	line := cmp.Or(a.Line, `{"jsonrpc":"2.0","id":$ID,"result":"nonsense"}`)
	_ = e.out.send(strings.ReplaceAll(line, "$ID", string(e.ID)), true) // A client may leave.
}

// ask asks in the way of the request's era. An older request returns the client's answers, one on a line.
func ask(e *exchange, a arguments) {
	methods := []string{"sampling/createMessage", "elicitation/create", "roots/list"}
	if a.Method != "" {
		methods = []string{a.Method}
	}
	if e.isModern() {
		e.answerRaw(`{"resultType":"input_required","inputRequests":{"question":{"method":` + encode(methods[0]) + `,"params":{}}}}`)
		return
	}
	var answers []string
	for _, method := range methods {
		id := fmt.Sprintf(`"ask-%d"`, e.session.lastAsked.Add(1))
		answered := make(chan string, 1)
		e.session.asked.Store(id, answered)
		_ = e.out.send(`{"jsonrpc":"2.0","id":`+id+`,"method":`+encode(method)+`,"params":{}}`, false)
		select {
		case answer := <-answered:
			answers = append(answers, answer)
		case <-e.ctx.Done():
			return
		}
	}
	e.answerText(strings.Join(answers, "\n"))
}
