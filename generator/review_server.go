package generator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (b *buildReview) serverFacts() factList {
	p := b.policy
	var facts factList
	facts.addCode("Build", p.Build)
	facts.addCode("Version", p.Version)
	if b.importsRuntime {
		facts.add("The guard's code", "**imported** from fencegen's module, so `generate --check` does not cover it")
	}
	facts.add("Starts in mode", markdown.Code(p.DefaultMode)+", unless `"+policy.ModeEnv+"` names another")
	facts.addCode("Instructions", p.Instructions)
	facts.add("Arguments that every tool accepts and drops unread", codeSpans(b.sharedIgnoredArguments()))
	facts.add("Limits", fmt.Sprintf("%d calls at once, and requests of %s", p.Limits.Concurrency, p.Limits.MaxRequest))
	facts.add("Audit log", describeAudit(p.Audit))
	if p.HTTP == nil {
		facts.add("Transport", "only stdio")
		return facts
	}
	transport := "stdio, or with `--http` it listens on " + markdown.Code(p.HTTP.Listen)
	if p.HTTP.PublicURL != "" {
		transport += ", reached as " + markdown.Code(p.HTTP.PublicURL)
	}
	facts.add("Transport", transport)
	facts.add("Callers need", describeAuth(p.HTTP))
	facts.add("Other origins that browsers may call from", cmp.Or(codeSpans(p.HTTP.AllowedOrigins), "none"))
	return facts
}

// sharedIgnoredArguments returns the arguments that the tools ignore, or nil if the tools do not agree.
func (b *buildReview) sharedIgnoredArguments() []string {
	if len(b.policy.Tools) == 0 {
		return nil
	}
	shared := b.policy.Tools[0].IgnoreArguments
	for _, tool := range b.policy.Tools {
		if !slices.Equal(tool.IgnoreArguments, shared) {
			return nil
		}
	}
	return shared
}

func describeAudit(audit *policy.Audit) string {
	switch {
	case audit == nil:
		return "none"
	case audit.Path == "":
		return "stderr"
	}
	return markdown.Code(audit.Path)
}

func describeAuth(http *policy.HTTP) string {
	switch {
	case http.OIDC != nil:
		return "a token from " + markdown.Code(http.OIDC.Issuer) + " for the audience " + markdown.Code(http.OIDC.Audience)
	case http.TokenEnv != "":
		return "the shared token in " + markdown.Code(http.TokenEnv)
	}
	return "**no token**"
}
