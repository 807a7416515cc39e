package show

// This file has the blocks that make a server a shared service.

import (
	"cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

type audit struct {
	Enabled   bool     `json:"enabled"`
	Path      string   `json:"path"`
	Arguments bool     `json:"arguments"`
	Claims    []string `json:"claims"`
}

type http struct {
	Enabled        bool        `json:"enabled"`
	Listen         string      `json:"listen"`
	PublicURL      string      `json:"public_url"`
	AllowedOrigins []string    `json:"allowed_origins"`
	TokenEnv       string      `json:"token_env"`
	OIDC           oidc        `json:"oidc"`
	State          sharedState `json:"state"`
}

type oidc struct {
	Enabled      bool   `json:"enabled"`
	Issuer       string `json:"issuer"`
	Audience     string `json:"audience"`
	ScopePrefix  string `json:"scope_prefix"`
	SubjectClaim string `json:"subject_claim"`
}

type sharedState struct {
	Enabled bool   `json:"enabled"`
	Kind    string `json:"kind"`
	DSNEnv  string `json:"dsn_env"`
}

type telemetry struct {
	Enabled bool `json:"enabled"`
}

func newAudit(a *policy.Audit) audit {
	if a == nil {
		return audit{Claims: []string{}}
	}
	details := cmp.Or(a.Details, &policy.AuditDetails{})
	return audit{Enabled: true, Path: a.Path, Arguments: details.Arguments, Claims: list(details.Claims)}
}

func newHTTP(h *policy.HTTP) http {
	if h == nil {
		return http{AllowedOrigins: []string{}}
	}
	return http{
		Enabled:        true,
		Listen:         h.Listen,
		PublicURL:      h.PublicURL,
		AllowedOrigins: list(h.AllowedOrigins),
		TokenEnv:       h.TokenEnv,
		OIDC:           newOIDC(h.OIDC),
		State:          newSharedState(h.State),
	}
}

func newOIDC(o *policy.OIDC) oidc {
	if o == nil {
		return oidc{}
	}
	return oidc{
		Enabled:      true,
		Issuer:       o.Issuer,
		Audience:     o.Audience,
		ScopePrefix:  o.ScopePrefix,
		SubjectClaim: cmp.Or(o.SubjectClaim, "sub"),
	}
}

func newSharedState(s *policy.SharedState) sharedState {
	if s == nil {
		return sharedState{}
	}
	return sharedState{Enabled: true, Kind: "postgres", DSNEnv: s.PostgresDSNEnv}
}
