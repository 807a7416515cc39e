package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// changeReply returns the reply to a change. If a name on disk only looks like the one that was
// sent, the reply shows its spelling, since the client may have meant another file.
func changeReply(call *guard.Call, text string) guard.Result {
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
	return changeReply(call, "Successfully deleted "+nameOf(file.File)), err
}

// Append serves append_file.
func Append(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	err := file.AppendText(ctx, call.Arg("content").Text())
	return changeReply(call, "Successfully appended to "+nameOf(file.File)), err
}

// CreateDirectory serves create_directory.
func CreateDirectory(ctx context.Context, call *guard.Call) (guard.Result, error) {
	folder := call.Arg("path").Writable()
	reply := changeReply(call, "Successfully created directory "+nameOf(folder.File))
	return reply, folder.Mkdir(ctx)
}

// Move serves move_file.
func Move(ctx context.Context, call *guard.Call) (guard.Result, error) {
	from := call.Arg("source").Writable()
	to := call.Arg("destination").Writable()
	reply := changeReply(call, "Successfully moved "+nameOf(from.File)+" to "+nameOf(to.File))
	return reply, from.MoveTo(ctx, to)
}

// Copy serves copy_file.
func Copy(ctx context.Context, call *guard.Call) (guard.Result, error) {
	from := call.Arg("source").File()
	to := call.Arg("destination").Writable()
	reply := changeReply(call, "Successfully copied "+nameOf(from)+" to "+nameOf(to.File))
	return reply, from.CopyTo(ctx, to)
}
