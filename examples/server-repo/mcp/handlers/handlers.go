// Package handlers holds the tools that are written in Go.
package handlers

import (
	"context"

	"example.com/style/glossary"
)

// Handlers holds what the tools share.
type Handlers struct {
	glossary glossary.Glossary
}

// New runs once at start-up.
func New(_ context.Context) (*Handlers, error) {
	return &Handlers{glossary: glossary.House()}, nil
}
