// Package handler is all that a Go handler sees of the runtime. The generated handlers
// package declares aliases and wrappers of these names. Operators' code uses those, so
// they must stay compatible when the rest of the runtime changes.
package handler

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Result is the reply of a handler that has no typed output.
type Result struct{ text string }

// Text returns a result that is only text.
func Text(text string) Result { return Result{text: text} }

// String returns the result's text.
func (r Result) String() string { return r.text }

// Refuse returns an error that the model reads as "Refused (argument): cause. next".
func Refuse(cause, next string) error {
	return &policy.Refusal{Reason: policy.ReasonArgument, Cause: strings.TrimSuffix(cause, "."), Next: next}
}

// Reply turns what a handler returns into the guard's result.
func Reply(result Result, err error) (guard.Result, error) { return guard.Text(result.text), err }

// ReplyTyped is Reply for a handler with typed output.
func ReplyTyped[T any](output T, err error) (guard.Result, error) {
	if err != nil {
		return guard.Result{}, err
	}
	encoded, err := encode(output)
	return guard.Result{Text: string(encoded), Structured: true}, err
}

// encode is json.Marshal, but leaves <, > and & as they are, since a model reads the text.
func encode[T any](value T) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}

// List is a list in a typed result. Unlike a slice it is never sent as null, which its schema forbids.
type List[T any] []T

// MarshalJSON implements [json.Marshaler].
func (l List[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return encode([]T(l))
}

// Each converts the items of a list argument. It returns nil if the argument was left out.
func Each[T any](list guard.Value, convert func(guard.Value) T) []T {
	if !list.Given() {
		return nil
	}
	items := []T{}
	for _, item := range list.Items() {
		items = append(items, convert(item))
	}
	return items
}

// Optional converts an argument that may have been left out. It returns nil if it was.
func Optional[T any](value guard.Value, convert func(guard.Value) T) *T {
	if !value.Given() {
		return nil
	}
	return new(convert(value))
}
