package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// changed is the reply to a change. It names each look-alike, since a change to one may not be what was meant.
func changed(call *guard.Call, text string) guard.Result {
	for _, name := range call.LookAlikes() {
		text += "\n[The name on disk is spelled " + plaintext.Printable(name) + ".]"
	}
	return guard.Text(text)
}

// Delete serves delete_file.
func Delete(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	err := file.Remove(ctx, call.Arg("recursive").Bool())
	if errors.Is(err, confine.ErrNotEmpty) {
		err = fmt.Errorf("%w; set recursive to delete all that it holds", err)
	}
	return changed(call, "Successfully deleted "+nameOf(file.File)), err
}

// Append serves append_file.
func Append(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	err := file.AppendText(ctx, call.Arg("content").Text())
	return changed(call, "Successfully appended to "+nameOf(file.File)), err
}

// CreateDirectory serves create_directory.
func CreateDirectory(ctx context.Context, call *guard.Call) (guard.Result, error) {
	folder := call.Arg("path").Writable()
	return changed(call, "Successfully created directory "+nameOf(folder.File)), folder.Mkdir(ctx)
}

// Move serves move_file.
func Move(ctx context.Context, call *guard.Call) (guard.Result, error) {
	from, to := call.Arg("source").Writable(), call.Arg("destination").Writable()
	return changed(call, "Successfully moved "+nameOf(from.File)+" to "+nameOf(to.File)), from.MoveTo(ctx, to)
}

// Copy serves copy_file.
func Copy(ctx context.Context, call *guard.Call) (guard.Result, error) {
	from, to := call.Arg("source").File(), call.Arg("destination").Writable()
	return changed(call, "Successfully copied "+nameOf(from)+" to "+nameOf(to.File)), from.CopyTo(ctx, to)
}
