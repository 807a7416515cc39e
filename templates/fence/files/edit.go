package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

var (
	// errUnchanged cancels the write if the edits change nothing, so the file keeps its modification time.
	errUnchanged = errors.New("unchanged")
	// errNeedsMemory ends an attempt and so releases the file's lock. The call then waits for more memory and tries again.
	errNeedsMemory = errors.New("the file needs more memory than was reserved")
)

// editing is one call of edit_file.
type editing struct {
	file      confine.Writable
	edits     []plaintext.Edit
	maxResult int
	secrets   *secret.Set
	// needed is the memory that the file was last found to need.
	needed int64
	reply  string
}

// Edit serves edit_file.
func Edit(ctx context.Context, call *guard.Call) (guard.Result, error) {
	e := &editing{file: call.Arg("path").Writable(), maxResult: call.MaxResult, secrets: call.Secrets()}
	for _, item := range call.Arg("edits").Items() {
		e.edits = append(e.edits, plaintext.Edit{
			Old: item.Field("oldText").Text(),
			New: item.Field("newText").Text(),
			All: item.Field("replaceAll").Bool(),
		})
	}
	e.needed = e.expectedMemory()
	for {
		if err := reserve(ctx, call, e.needed); err != nil {
			return guard.Result{}, err
		}
		err := e.run(ctx, call.Arg("dryRun").Bool())
		if err == nil || errors.Is(err, errUnchanged) {
			return guard.Text(e.reply), nil
		}
		if !errors.Is(err, errNeedsMemory) {
			return guard.Result{}, err
		}
	}
}

// expectedMemory estimates the memory that the edit needs. It returns zero for a file that cannot
// be loaded, and leaves it to the edit to report why.
func (e *editing) expectedMemory() int64 {
	content, err := e.file.Open()
	if err != nil {
		return 0
	}
	defer content.Close()
	if content.Size > int64(confine.MaxLoad) {
		return 0
	}
	return e.memoryFor(content.Size, encodingOf(content))
}

func (e *editing) run(ctx context.Context, dryRun bool) error {
	if !dryRun {
		return e.file.Edit(ctx, func(old []byte) ([]byte, error) { return e.rewrite(ctx, old) })
	}
	old, err := e.file.ReadAll()
	if err != nil {
		return err
	}
	_, err = e.rewrite(ctx, old)
	return err
}

// rewrite returns the file's new bytes. It also makes the reply, so that no
// time limit can fail the call once the file has been written.
func (e *editing) rewrite(ctx context.Context, old []byte) ([]byte, error) {
	encoding := plaintext.EncodingOf(old)
	if needed := e.memoryFor(int64(len(old)), encoding); needed > e.needed+unreserved {
		e.needed = needed
		return nil, errNeedsMemory
	}
	before, err := encoding.DecodeExactly(ctx, old)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", e.file.Name(), err)
	}
	after, err := e.apply(ctx, before)
	if err != nil {
		return nil, err
	}
	if err := e.check(ctx, after, encoding); err != nil {
		return nil, err
	}
	diff, isCut := unifiedDiff(ctx, plaintext.Printable(e.file.Absolute()), before, after, e.maxResult)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.reply = fenced(diff, isCut, e.maxResult, e.secrets)
	if bytes.Equal(before, after) {
		return nil, errUnchanged
	}
	return encoding.Encode(ctx, after)
}

// check refuses a result that is too large for the tool or the file's root, or that contains a secret.
func (e *editing) check(ctx context.Context, after []byte, encoding plaintext.Encoding) error {
	size := encoding.FileSize(after)
	if refusal := e.file.Rules().CheckSize(size); refusal != nil {
		return refusal
	}
	if size > int64(confine.MaxLoad) {
		return e.tooLarge(int64(confine.MaxLoad))
	}
	return e.file.CheckSecrets(ctx, after)
}

// memoryFor returns the most memory that editing a file of the given size takes, apart from the call's arguments.
func (e *editing) memoryFor(size int64, encoding plaintext.Encoding) int64 {
	if encoding == plaintext.UTF8 {
		return size + e.largestResult(size) + diffMemory(size)
	}
	// Two bytes of UTF-16 can be three of UTF-8, and one of UTF-8 two of UTF-16.
	decoded := size * 3 / 2
	return size + decoded + 3*e.largestResult(decoded) + diffMemory(size)
}
