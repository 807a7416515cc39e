// Package mcp holds the policy of the module's MCP server, and what is generated from it.
package mcp

//go:generate fencegen generate
