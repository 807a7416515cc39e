package guard

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// MaxWhole is the largest result that cannot be cut, such as an image.
const MaxWhole = 5 * policy.MiB

// Result is the reply to a call.
type Result struct {
	Text    string
	IsError bool
	// Refused is the reason, if Text is a refusal that is followed by a command's output.
	Refused policy.Reason
	// Uncut marks a text that its handler has cut to the limit already, but for lines that must arrive.
	Uncut bool
	Media *Media
	// Structured marks Text as the JSON of a typed result.
	Structured bool
	// Relayed is set for the result of an upstream.
	Relayed *Relayed
	// Offered is set for the result of a resource or a prompt.
	Offered *Offered
	// Question, if set, must be put to the user, and the call made again with the answer.
	Question *Question
}

// Media is content that is not text.
type Media struct {
	MIMEType string
	URI      string
	Data     []byte
}

// Text returns a result that is only text.
func Text(text string) Result { return Result{Text: text} }

// CheckWhole refuses a result of the given size if it is too large to send uncut.
func CheckWhole(size int64) error {
	if size <= int64(MaxWhole) {
		return nil
	}
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("the result has %d bytes and cannot be cut, and the limit is %s", size, MaxWhole),
		Next:   "Ask for something smaller.",
	}
}

// capped cuts text to the limit, and refuses media, a typed result or an offer that is over MaxWhole.
// It is a last resort: a tool that can say how to get the rest cuts its own text first.
func (r Result) capped(limit int) (Result, error) {
	if r.Media != nil {
		if err := CheckWhole(int64(len(r.Media.Data))); err != nil {
			return Result{}, err
		}
	}
	if r.Offered != nil {
		return r, CheckWhole(int64(r.Offered.Size()))
	}
	if r.Structured {
		return r, CheckWhole(int64(len(r.Text)))
	}
	if !r.Uncut {
		r.Text = cutWithNotice(r.Text, limit)
	}
	return r, nil
}

// cutWithNotice cuts text that is over the limit, and ends it with a notice that counts against the limit.
func cutWithNotice(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	notice := fmt.Sprintf("\n[Cut: the whole result has %d bytes. Ask for less at a time.]", len(text))
	return Cut(text, limit-len(notice)) + notice
}

// Cut returns at most limit bytes of text, and splits no character.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// Step back to the start of a character. Invalid text may have none, so the search is bounded.
	end := max(limit, 0)
	for end > 0 && end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// failure returns the reply for an error. A refusal is never cut: it is short,
// and the operator's advice at its end must arrive.
func (c *Call) failure(err error) Result {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return Result{Text: c.blankMessage(refusal.Error()), IsError: true}
	}
	// An error gets this much room even under a smaller limit, or it could not be understood.
	const minErrorLength = 1024
	result := Result{Text: "Error: " + c.blankMessage(err.Error()), IsError: true}
	result.Text = cutWithNotice(result.Text, max(c.MaxResult, minErrorLength))
	return result
}
