// Package files implements the built-in file tools. They see only guarded handles, so
// nothing here decides what may be touched.
package files

import (
	"context"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// nameOf returns the path as a reply shows it.
func nameOf(file confine.File) string { return plaintext.Printable(file.Name()) }

// readable replaces bytes that are not UTF-8, since a reply cannot carry them.
func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// unreserved is the memory that any call may use without waiting for it.
const unreserved = 1 << 20

// reserve waits until the call may use that many bytes. A small call never waits behind a large one.
func reserve(ctx context.Context, call *guard.Call, bytes int64) error {
	if bytes <= unreserved {
		return nil
	}
	return call.Reserve(ctx, bytes)
}
