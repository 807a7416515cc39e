package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

const (
	fileSeparator = "\n---\n"
	// leastShare is the fewest bytes of the reply that are offered to a file. A smaller piece would be of no use.
	leastShare = 4 * noticeRoom
)

// ReadMultiple serves read_multiple_files.
func ReadMultiple(ctx context.Context, call *guard.Call) (guard.Result, error) {
	paths := call.Arg("paths").Items()
	if len(paths) == 0 {
		return guard.Result{}, errors.New("paths is empty; give at least one")
	}
	room := call.MaxResult - noticeRoom
	// Each file has a share kept for it, so that a long one cannot crowd out those after it.
	shares := make([]int, len(paths))
	kept := 0
	var needed int64
	for i, path := range paths {
		if err := ctx.Err(); err != nil {
			return guard.Result{}, err
		}
		length := roomNeeded(ctx, path.File(), call.Secrets())
		needed += min(length, int64(room))
		shares[i] = int(min(length, int64(room/len(paths))))
		kept += shares[i]
	}
	if err := reserve(ctx, call, replyCopies*min(needed, int64(room))); err != nil {
		return guard.Result{}, err
	}
	var reply strings.Builder
	for i, path := range paths {
		if err := ctx.Err(); err != nil {
			return guard.Result{}, err
		}
		kept -= shares[i]
		section := readSection(ctx, path.File(), room-reply.Len()-kept, call.Secrets())
		if i > 0 {
			if reply.Len()+len(fileSeparator)+len(section) > room {
				reply.WriteString(cutNotice(fmt.Sprintf("the last %d of the paths", len(paths)-i)))
				break
			}
			reply.WriteString(fileSeparator)
		}
		reply.WriteString(section)
	}
	return guard.Text(reply.String()), nil
}

// framingSize returns how many bytes a file's section takes besides its text.
func framingSize(file confine.File) int {
	return len(fileSeparator) + len(nameOf(file)) + len(":\n\n")
}

// roomNeeded returns how many bytes a file's section would take if it were not cut.
func roomNeeded(ctx context.Context, file confine.File, secrets *secret.Set) int64 {
	if content, err := file.Open(); err == nil {
		defer content.Close()
		if content.Size >= leastShare {
			return int64(framingSize(file)) + content.Size
		}
	}
	// An error or a warning can be longer than a small file.
	return int64(len(fileSeparator) + len(readSection(ctx, file, framingSize(file)+4*leastShare, secrets)))
}

// readSection returns a file's part of the reply: its name, and then its text or its error.
func readSection(ctx context.Context, file confine.File, room int, secrets *secret.Set) string {
	text, err := readFromStart(ctx, file, max(room-framingSize(file), leastShare), secrets)
	if err != nil {
		return nameOf(file) + ": Error - " + err.Error()
	}
	return nameOf(file) + ":\n" + text + "\n"
}

// readFromStart returns as much of a file's text as fits in room bytes.
func readFromStart(ctx context.Context, file confine.File, room int, secrets *secret.Set) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	whole := span{resumeWith: "read_text_file and ", secrets: secrets}
	return whole.read(ctx, file, content, room)
}
