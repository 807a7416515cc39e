package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// withSessions lists the revisions that initialize can agree on.
var withSessions = []string{LastWithSessions, "2025-06-18", "2025-03-26", "2024-11-05"}

var (
	errUnknownRevision = errors.New("the revision of MCP to ask for is not one that is supported")
	errNotModern       = errors.New("the upstream does not offer revision " + Modern + " of MCP")
	errOtherRevision   = errors.New("the upstream chose a revision of MCP that is not supported")
)

// agreement is what Open has found out.
type agreement struct {
	revision string
	// announcesChanges is set if the upstream can say when its tools change.
	announcesChanges bool
}

// capabilities is the part of a server's capabilities that matters here.
type capabilities struct {
	Tools struct {
		ListChanged bool `json:"listChanged"`
	} `json:"tools"`
}

func (c *Conn) isModern() bool { return c.options.Revision == Modern }

// Open sends server/discover or initialize, as the options' revision says. It does not fall back
// from one to the other, since some old servers exit on server/discover.
func (c *Conn) Open(ctx context.Context) error {
	switch {
	case c.isModern():
		return c.discover(ctx)
	case slices.Contains(withSessions, c.options.Revision):
		return c.initialize(ctx)
	}
	return errUnknownRevision
}

// Revision returns the revision that Open agreed on, or "" before that.
func (c *Conn) Revision() string {
	agreed := c.agreed.Load()
	if agreed == nil {
		return ""
	}
	return agreed.revision
}

func (c *Conn) discover(ctx context.Context) error {
	r := c.newRequest(methodDiscover)
	r.body = c.encode(r)
	result, err := c.exchange(ctx, r)
	if err != nil {
		return err
	}
	var answer struct {
		Revisions    []string     `json:"supportedVersions"`
		Capabilities capabilities `json:"capabilities"`
	}
	if hasLongList(result) || ParseInPlace(result, &answer) != nil {
		return malformed(methodDiscover)
	}
	if !slices.Contains(answer.Revisions, Modern) {
		return errNotModern
	}
	c.agreed.Store(&agreement{revision: Modern, announcesChanges: answer.Capabilities.Tools.ListChanged})
	return nil
}

func (c *Conn) initialize(ctx context.Context) error {
	r := c.newRequest(methodInitialize)
	r.body = c.encode(r, fmt.Appendf(nil, `"protocolVersion":"%s","capabilities":{},"clientInfo":%s`, c.options.Revision, c.clientInfo))
	result, err := c.exchange(ctx, r)
	if err != nil {
		return err
	}
	var answer struct {
		Revision     string       `json:"protocolVersion"`
		Capabilities capabilities `json:"capabilities"`
	}
	if ParseInPlace(result, &answer) != nil {
		return malformed(methodInitialize)
	}
	if !slices.Contains(withSessions, answer.Revision) {
		c.log.note("the upstream chose an unknown revision", []byte(answer.Revision))
		return errOtherRevision
	}
	c.agreed.Store(&agreement{revision: answer.Revision, announcesChanges: answer.Capabilities.Tools.ListChanged})
	err = c.transport.tell(ctx, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func malformed(method string) error {
	return fmt.Errorf("the upstream's answer to %s is malformed", method)
}
