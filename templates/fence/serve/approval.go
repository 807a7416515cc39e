package serve

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	approvalKey = "approval"
	// confirmSchema has no default, so a client that fills in defaults approves nothing.
	confirmSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Allow this call"}},"required":["confirm"]}`
)

func form(question *guard.Question) *mcp.ElicitParams {
	return &mcp.ElicitParams{Message: question.Text, RequestedSchema: json.RawMessage(confirmSchema)}
}

// canAsk reports whether the client shows forms. One that names no kind of elicitation does.
func canAsk(call *mcp.CallToolRequest) bool {
	client := call.ClientCapabilities()
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func approves(answer *mcp.ElicitResult) bool {
	return answer != nil && answer.Action == "accept" && answer.Content["confirm"] == true
}

// answerIn takes the client's word for what the user said. Whether that was asked, the guard decides.
func answerIn(params *mcp.CallToolParamsRaw) *guard.Answer {
	if params.RequestState == "" && len(params.InputResponses) == 0 {
		return nil
	}
	answer, _ := params.InputResponses[approvalKey].(*mcp.ElicitResult)
	return &guard.Answer{Nonce: params.RequestState, Approved: approves(answer)}
}

// ask puts the question to an older client. The SDK could, but would turn a
// failure to ask into a protocol error, where the model needs a refusal.
func (b *bridge) ask(ctx context.Context, session *mcp.ServerSession, question *guard.Question) *guard.Answer {
	ctx, cancel := context.WithTimeout(ctx, guard.AnswerTime)
	defer cancel()
	defer context.AfterFunc(b.listening, cancel)()
	if b.countQuestions != nil {
		b.countQuestions(+1)
		defer b.countQuestions(-1)
	}
	answer, err := session.Elicit(ctx, form(question))
	return &guard.Answer{Nonce: question.Nonce, Approved: err == nil && approves(answer)}
}
