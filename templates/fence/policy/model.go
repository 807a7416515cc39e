// Package policy is the model of what a server may do, and every decision that
// follows from it. It does no I/O, so the server that enforces a policy and the
// tools that review one ask the same functions and cannot disagree.
//
// A call is decided in three steps:
//
//  1. [Tool.Refused] says whether the [Grant], with the roles in it, makes the tool live or a stub.
//  2. [Tool.ParseArguments] checks the arguments against the tool's parameters.
//  3. [Reach.Resolve] follows each path, one element at a time, and checks it against
//     the roots and their patterns. It learns of links from a [Disk] that the caller supplies.
//
// [Reach.Admit] takes the last two steps for a server. [Policy.Judge] takes all three without a disk.
package policy

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Policy is one build: a server with every variable and default resolved.
type Policy struct {
	Build        string
	Server       string
	Version      string
	Instructions string
	DefaultMode  string
	Roots        []Root
	Modes        []Mode
	// Roles are in the order in which they are written, which decides a caller's mode.
	Roles     []Role
	Tools     []Tool
	Resources []Resource
	Prompts   []Prompt
	Secrets   []Secret
	Limits    Limits
	Audit     *Audit
	HTTP      *HTTP
	// Telemetry exports traces and metrics with OpenTelemetry.
	Telemetry bool
	// Variables are set only if the policy has a tool that is written in Go. They are sorted by name.
	Variables []Variable
}

// Root is a folder that tools may reach, and the rules that hold inside it.
type Root struct {
	Name string
	// Path is absolute, starts with "~/", or is relative to where the server starts.
	Path string
	// Env names a variable that replaces Path with a list of folders.
	Env string
	// Mount is the name by which clients know the root, in place of its real path.
	Mount  string
	Create bool
	// Deny matches what cannot be read, written, listed or found.
	Deny []string
	// Protect matches what can be read but not changed.
	Protect []string
	// Ignore matches what trees and searches leave out. It is no boundary.
	Ignore []string
	// MaxFileSize is the largest file that a tool may write. Zero sets no limit.
	MaxFileSize Size
	// History is nil unless changes to the root can be undone.
	History *History
	// Roles names those of which a remote caller needs one. With none, the root is for every caller.
	Roles []string

	// The rest is for the root of the memory tool. Zero values set no limit.
	Quota         Size
	ExpireAfter   time.Duration
	RejectSecrets bool
	PerUser       bool
	// Store replaces Path.
	Store *Store
}

// Mode is a set of rights. It is chosen when the server starts, or by the roles of a remote caller.
type Mode struct {
	Name string
	// Write names the roots that tools may change.
	Write []string
	Exec  ExecGrant
	// Refusal tells the model what to do instead of what this mode forbids.
	Refusal string
}

// ExecGrant says whether a mode runs commands. Larger values grant more.
type ExecGrant uint8

// The grants of a mode's exec attribute.
const (
	ExecOff ExecGrant = iota
	ExecOptIn
	ExecOn
)

// Tool is one tool of the server.
type Tool struct {
	Name string
	// Kind says what serves the tool. To learn what a tool is or can do, call
	// [Tool.Abilities]: do not test Kind, Builtin, Exec, Handler or Upstream.
	Kind Kind
	// Builtin names the built-in that the tool is, if it is one.
	Builtin string
	// Exec and Handler are the tool's exec and handler blocks, if it has them.
	// For a built-in, Exec is the built-in's own with the block's settings added.
	Exec    *Exec
	Handler *Handler
	// Upstream is set if another MCP server serves the tool. Exec is then how that is started, if it is a child.
	Upstream *Upstream
	// Params are those of a command, a handler or an upstream's tool.
	Params []Param
	// Title and Description replace those of the built-in.
	Title       string
	Description string
	// Roots names the roots in reach. The first is the base of relative paths.
	Roots []string
	// Modes names the modes in which the tool may be live. Empty means none.
	Modes []string
	// Refusal replaces the mode's.
	Refusal string
	// Unlisted hides the tool, in place of a stub, where it is not live.
	Unlisted  bool
	Timeout   time.Duration
	MaxResult Size
	Claims    Claims
	// Approval has the user confirm each call.
	Approval bool
	// ApprovesChanges runs a staged command first, and has the user confirm what it changed.
	ApprovesChanges bool
	Rate            Rate
	// Scopes are the OAuth scopes that a remote caller needs, all of them.
	Scopes []string
	// Roles names those of which a remote caller needs one. With none, the tool is for every caller.
	Roles []string
	// IgnoreArguments are keys that a client adds to every call. They are dropped unread.
	IgnoreArguments []string
	// Resource or Prompt is set in each of [Policy.OfferTools]. Both are nil in a policy's own Tools.
	Resource *Resource
	Prompt   *Prompt
}

// Handler is a tool that the operator writes in Go.
type Handler struct {
	// Output are the fields of a typed result. With none, the result is text.
	Output []Param
}

// Rate allows each caller so many calls in any period of a given length. Zero sets no limit.
type Rate struct {
	Calls int
	Per   time.Duration
}

// Limits bounds the whole server. Each tool has its own time and result limits.
type Limits struct {
	MaxRequest  Size
	Concurrency int
}

// Audit logs every call.
type Audit struct {
	// Path is the log's file. Empty means stderr.
	Path string
	// Details is nil if a line holds only what it always does.
	Details *AuditDetails
}

// AuditDetails is what the policy adds to each line of the audit log.
type AuditDetails struct {
	Arguments bool
	// Claims names those of the caller's token, as [Token.Claim] takes them.
	Claims []string
}

// HTTP lets the server be started as a shared service.
type HTTP struct {
	Listen         string
	PublicURL      string
	AllowedOrigins []string
	// TokenEnv names the variable that holds the shared token, or two during a rotation.
	TokenEnv string
	OIDC     *OIDC
	// State is nil if each replica keeps its own rates, questions and sessions.
	State *SharedState
}

// SharedState is the database in which replicas share rates, open questions and sessions.
type SharedState struct {
	// PostgresDSNEnv names the variable that holds the connection string.
	PostgresDSNEnv string
}

// IsLoopback reports whether only this machine can reach the host.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// OIDC is the issuer whose tokens identify callers.
type OIDC struct {
	Issuer   string
	Audience string
	// ScopePrefix is what a client must put before a scope when it asks the issuer for it. Tokens hold the scope without it.
	ScopePrefix string
	// SubjectClaim names the claim that identifies a user, as [Token.Claim] takes it. Empty means "sub".
	SubjectClaim string
}

// PrivateFiles returns the server's own files, which no tool may reach.
func (p *Policy) PrivateFiles() []string {
	var files []string
	if p.Audit != nil && p.Audit.Path != "" {
		files = append(files, p.Audit.Path)
	}
	for _, root := range p.Roots {
		if root.StoreKind() == StoreSQLite {
			files = append(files, root.Store.SQLitePath)
		}
	}
	return files
}

// Root returns the named root, or nil.
func (p *Policy) Root(name string) *Root {
	return find(p.Roots, func(r Root) bool { return r.Name == name })
}

// Mode returns the mode of that name in any letter case, or nil.
func (p *Policy) Mode(name string) *Mode {
	return find(p.Modes, func(m Mode) bool { return strings.EqualFold(m.Name, name) })
}

// Tool returns the named tool, or nil.
func (p *Policy) Tool(name string) *Tool {
	return find(p.Tools, func(t Tool) bool { return t.Name == name })
}

func find[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}
