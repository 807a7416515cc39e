package show

import (
	"cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

type root struct {
	Name string `json:"name"`
	position
	Path          string   `json:"path"`
	Env           string   `json:"env"`
	Mount         string   `json:"mount"`
	Create        bool     `json:"create"`
	Writable      bool     `json:"writable"`
	Deny          []string `json:"deny"`
	Protect       []string `json:"protect"`
	Ignore        []string `json:"ignore"`
	MaxFileSize   int64    `json:"max_file_size"`
	Roles         []string `json:"roles"`
	Quota         int64    `json:"quota"`
	ExpireAfter   float64  `json:"expire_after"`
	RejectSecrets bool     `json:"reject_secrets"`
	PerUser       bool     `json:"per_user"`
	History       history  `json:"history"`
	Store         store    `json:"store"`
	Resources     []string `json:"resources,omitzero"`
}

type history struct {
	Enabled bool    `json:"enabled"`
	Keep    float64 `json:"keep"`
	MaxSize int64   `json:"max_size"`
}

type store struct {
	Enabled bool   `json:"enabled"`
	Kind    string `json:"kind"`
	Path    string `json:"path"`
	DSNEnv  string `json:"dsn_env"`
	Bucket  string `json:"bucket"`
	Prefix  string `json:"prefix"`
}

func (b builder) root(r policy.Root) root {
	return root{
		Name:          r.Name,
		position:      b.position("root." + r.Name),
		Path:          r.Path,
		Env:           r.Env,
		Mount:         r.Mount,
		Create:        r.Create,
		Writable:      b.source.Policy.EverWrites(r.Name),
		Deny:          list(r.Deny),
		Protect:       list(r.Protect),
		Ignore:        list(r.Ignore),
		MaxFileSize:   limit(r.MaxFileSize),
		Roles:         list(r.Roles),
		Quota:         limit(r.Quota),
		ExpireAfter:   cmp.Or(r.ExpireAfter.Seconds(), unlimited),
		RejectSecrets: r.RejectSecrets,
		PerUser:       r.PerUser,
		History:       newHistory(r.History),
		Store:         storeOf(r),
		Resources:     b.resourcesIn(r.Name),
	}
}

func newHistory(h *policy.History) history {
	if h == nil {
		return history{}
	}
	return history{Enabled: true, Keep: h.Keep.Seconds(), MaxSize: int64(h.MaxSize)}
}

func storeOf(r policy.Root) store {
	if r.Store == nil {
		return store{}
	}
	return store{
		Enabled: true,
		Kind:    string(r.StoreKind()),
		Path:    r.Store.SQLitePath,
		DSNEnv:  r.Store.PostgresDSNEnv,
		Bucket:  r.Store.S3Bucket,
		Prefix:  r.Store.S3Prefix,
	}
}
