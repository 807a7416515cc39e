package guard

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// Secrets returns the server's secrets. The guard blanks them in whatever a handler
// returns, so a handler needs them only to blank a text before it cuts that itself.
func (c *Call) Secrets() *secret.Set { return c.tool.guard.config.Secrets }

// refuseMissingSecret returns the refusal of a tool that needs a secret which is not set, or nil.
func (t *Tool) refuseMissingSecret() *policy.Refusal {
	c := t.guard.config
	for _, name := range t.rules.Secrets() {
		if _, isSet := c.Secrets.Value(name); isSet {
			continue
		}
		refusal := &policy.Refusal{
			Reason: policy.ReasonSecret,
			Cause:  fmt.Sprintf("%s needs the secret %q, which the policy does not declare", t.Name, name),
			Next:   "Do not retry or look for another way: tell the user.",
			Rule:   "secret." + name,
		}
		if declared := c.Policy.Secret(name); declared != nil {
			refusal.Cause = fmt.Sprintf("%s needs the secret %q (%s), which is not set", t.Name, name, declared.Env)
			refusal.Next = fmt.Sprintf("Do not retry or look for another way: tell the user, who can start the server with %s or %s.",
				declared.Env, declared.FileEnv())
		}
		c.Log.Warn("the tool is disabled", "tool", t.Name, "cause", refusal.Cause)
		return refusal
	}
	return nil
}

var errSecretInMedia = &policy.Refusal{
	Reason: policy.ReasonSecret,
	Cause:  "the content holds one of the server's secrets, which can be blanked only in text",
	Next:   "Read it as text, or tell the user.",
}

// blanked returns the result with no secret in it. Media that holds one is refused, since a marker would damage it.
func (r Result) blanked(secrets *secret.Set) (Result, error) {
	if secrets.IsEmpty() {
		return r, nil
	}
	if r.Structured {
		r.Text = string(secrets.BlankJSON([]byte(r.Text)))
	} else {
		r.Text = secrets.Blank(r.Text)
	}
	if r.Relayed != nil {
		r = r.WithTrailer(secrets.Blank(r.Relayed.Trailer))
	}
	if r.Offered != nil {
		return r, r.Offered.blank(secrets)
	}
	if r.Media == nil {
		return r, nil
	}
	if secrets.Holds(string(r.Media.Data)) {
		return Result{}, errSecretInMedia
	}
	media := *r.Media
	media.URI = secrets.Blank(media.URI)
	r.Media = &media
	return r, nil
}

// cutQuote ends a client's text of which a message shows only the start.
const cutQuote = `"…`

// blankMessage blanks the text of an error or a refusal. That may quote the start
// of an argument, so a value that the arguments hold may have been cut already.
func (c *Call) blankMessage(text string) string {
	secrets := c.Secrets()
	if secrets.IsEmpty() || !strings.Contains(text, cutQuote) || !c.argumentsHoldSecret() {
		return secrets.Blank(text)
	}
	pieces := strings.Split(secrets.Blank(text), cutQuote)
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] = secrets.BlankCut(piece)
	}
	return strings.Join(pieces, cutQuote)
}

func (c *Call) argumentsHoldSecret() bool {
	arguments := c.request.Arguments
	return string(c.Secrets().BlankJSON(arguments)) != string(arguments)
}

// blankingProgress returns a function that blanks each message before it reports that.
func blankingProgress(secrets *secret.Set, report func(done int, message string)) func(done int, message string) {
	if secrets.IsEmpty() || report == nil {
		return report
	}
	return func(done int, message string) { report(done, secrets.Blank(message)) }
}
