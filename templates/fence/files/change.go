package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Write serves write_file.
func Write(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	err := file.Write(ctx, []byte(call.Arg("content").Text()))
	return guard.Text("Successfully wrote to " + printable(file.Name())), err
}

// Delete serves delete_file.
func Delete(ctx context.Context, call *guard.Call) (guard.Result, error) {
	file := call.Arg("path").Writable()
	err := file.Remove(ctx, call.Arg("recursive").Bool())
	if errors.Is(err, confine.ErrNotEmpty) {
		err = fmt.Errorf("%w; set recursive to delete all that it holds", err)
	}
	return guard.Text("Successfully deleted " + printable(file.Name())), err
}
