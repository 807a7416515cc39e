package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Reason is the word in a refusal's prefix. Clients and tests match on it.
type Reason string

// The reasons for which a call is refused.
const (
	ReasonMode     Reason = "mode"
	ReasonExec     Reason = "exec"
	ReasonScope    Reason = "scope"
	ReasonLimit    Reason = "limit"
	ReasonArgument Reason = "argument"
	ReasonPath     Reason = "path"
	ReasonSecret   Reason = "secret"
	ReasonApproval Reason = "approval"
	ReasonUpstream Reason = "upstream"
)

// Refusal says why the policy does not allow a call. Its Error is the text that the model gets.
type Refusal struct {
	Reason Reason
	// Cause is a clause with no full stop.
	Cause string
	// Next tells the model what to do instead.
	Next string
	// Rule is the address of the part of the policy that decides, such as
	// "root.work.deny", and Pattern the entry in it. The model sees neither.
	Rule    string
	Pattern string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("Refused (%s): %s. %s", r.Reason, r.Cause, r.Next)
}

// quote shows a client's text inside a message: escaped, and short.
func quote(text string) string {
	const maxShown = 200
	if utf8.RuneCountInString(text) > maxShown {
		return fmt.Sprintf("%.*q…", maxShown, text)
	}
	return strconv.Quote(text)
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, ", ")
}
