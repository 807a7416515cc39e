package resources

import (
	"context"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// NewPrompt is the factory of a prompt's tool.
func NewPrompt(_ context.Context, setup guard.Setup) (guard.Handler, error) {
	prompt := setup.Tool.Prompt
	return func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		values := call.Texts()
		filled := guard.Result{Offered: &guard.Offered{Text: prompt.Render(values)}}
		return attach(ctx, call, filled, prompt.Attachments(values))
	}, nil
}

// attach adds the files to a prompt. If one cannot be read, none is sent.
func attach(ctx context.Context, call *guard.Call, filled guard.Result, uris []string) (guard.Result, error) {
	if len(uris) == 0 {
		return filled, nil
	}
	// The files so far may be at the limit when one more arrives.
	if err := call.Reserve(ctx, 2*int64(guard.MaxWhole)); err != nil {
		return guard.Result{}, err
	}
	for _, uri := range uris {
		attached, err := call.Attach(ctx, uri)
		if err != nil || attached.IsError {
			return attached, err
		}
		filled.Offered.Contents = append(filled.Offered.Contents, attached.Offered.Contents...)
		if err := guard.CheckWhole(int64(filled.Offered.Size())); err != nil {
			return guard.Result{}, err
		}
	}
	return filled, nil
}
