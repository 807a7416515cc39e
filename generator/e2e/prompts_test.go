//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// getPrompt takes the arguments as pairs of a name and a value.
func (s *server) getPrompt(name string, arguments ...string) (*mcp.GetPromptResult, error) {
	params := &mcp.GetPromptParams{Name: name, Arguments: map[string]string{}}
	for i := 0; i < len(arguments); i += 2 {
		params.Arguments[arguments[i]] = arguments[i+1]
	}
	return s.GetPrompt(s.t.Context(), params)
}

// promptText returns the texts of a prompt's messages, a line for each, or the message of the error.
func (s *server) promptText(name string, arguments ...string) string {
	s.t.Helper()
	result, err := s.getPrompt(name, arguments...)
	if err != nil {
		return problemOf(s.t, err).Message
	}
	var texts []string
	for _, message := range result.Messages {
		switch content := message.Content.(type) {
		case *mcp.TextContent:
			texts = append(texts, content.Text)
		case *mcp.EmbeddedResource:
			texts = append(texts, content.Resource.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func TestPromptsAreListedAndFilledIn(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, protocol string) {
		l := offersLaunch(t, "", "docs/a.md", "first", "docs/image", pixel, "docs/other.bin", "\x00\x01", "docs/other.bmp", "BM\x00")
		l.protocol = protocol
		s := l.start(t)
		list, err := s.ListPrompts(t.Context(), nil)
		must(t, err)
		expectSame(t, "the number of prompts", len(list.Prompts), 3)
		expectSame(t, "the first", list.Prompts[0], &mcp.Prompt{
			Name:        "greet",
			Description: "Greet someone.",
			Arguments:   []*mcp.PromptArgument{{Name: "name", Description: "Whom to greet.", Required: true}, {Name: "times"}},
		})
		expectSame(t, "a default", s.promptText("greet", "name", `"${param.times}"`, "times", ""), `Greet "${param.times}" 2 times.`)
		expectSame(t, "a number", s.promptText("greet", "name", "Ann", "times", "3"), "Greet Ann 3 times.")

		result, err := s.getPrompt("compare", "uri", "notes:///a.md", "name", "image")
		must(t, err)
		expectSame(t, "the messages", result.Messages, []*mcp.PromptMessage{
			{Role: "user", Content: &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "notes:///a.md", MIMEType: "text/markdown", Text: "first"}}},
			{Role: "user", Content: &mcp.ImageContent{MIMEType: "image/png", Data: []byte(pixel)}},
			{Role: "user", Content: &mcp.TextContent{Text: "Compare them."}},
		})
		result, err = s.getPrompt("compare", "uri", "all:///other.bin", "name", "other.bmp")
		must(t, err)
		expectSame(t, "the blobs", result.Messages[:2], []*mcp.PromptMessage{
			{Role: "user", Content: &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "all:///other.bin", MIMEType: "application/octet-stream", Blob: []byte{0, 1}}}},
			{Role: "user", Content: &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "all:///other.bmp", MIMEType: "image/bmp", Blob: []byte("BM\x00")}}},
		})
	})
}

func TestAPromptIsRefusedWhole(t *testing.T) {
	t.Parallel()
	s := offersLaunch(t, "", "docs/a.md", "", "docs/sub/b.md", "", "docs/secret.md", "", "docs/half", strings.Repeat("a", 3<<20)).start(t)
	const invalid = jsonrpc.CodeInvalidParams
	for _, tt := range []struct {
		prompt    string
		arguments []string
		start     string
		code      int64
	}{
		{prompt: "other", start: "unknown prompt", code: invalid},
		{prompt: "greet", start: "Refused (argument): ", code: invalid},
		{prompt: "greet", arguments: []string{"name", "Ann", "times", "often"}, start: "Refused (argument): ", code: invalid},
		{prompt: "greet", arguments: []string{"name", "Ann", "extra", "1"}, start: "Refused (argument): ", code: invalid},
		{prompt: "compare", arguments: []string{"uri", "all:///a.md", "name", "secret.md"}, start: "Refused (path): ", code: invalid},
		{prompt: "compare", arguments: []string{"uri", "all:///a.md", "name", "sub/b.md"}, start: `Refused (path): "all:///sub%2Fb.md" has a slash`, code: invalid},
		{prompt: "compare", arguments: []string{"uri", "other:///a.md", "name", "a.md"}, start: "Refused (path): ", code: invalid},
		{prompt: "compare", arguments: []string{"uri", "all:///missing", "name", "a.md"}, start: "Error: ", code: invalid},
		{prompt: "compare", arguments: []string{"uri", "all:///half", "name", "half"}, start: "Refused (limit): ", code: jsonrpc.CodeInternalError},
	} {
		_, err := s.getPrompt(tt.prompt, tt.arguments...)
		problem := problemOf(t, err)
		expect(t, problem.Message, tt.start)
		expectSame(t, problem.Message, problem.Code, tt.code)
	}
}
