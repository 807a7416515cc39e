package handlers

import "example.com/style/glossary"

// WithGlossary lets the tests in package handlers_test set a field that is not exported.
func WithGlossary(g glossary.Glossary) *Handlers { return &Handlers{glossary: g} }
